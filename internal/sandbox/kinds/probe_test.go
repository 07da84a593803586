package kinds_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/kinds"
)

// probes are what the test binary does when run as "BINARY probe NAME ARGS...", inside a sandbox or as a worker.
var probes = map[string]func(ctx context.Context, args []string) error{
	"dial": func(ctx context.Context, args []string) error {
		conn, err := new(net.Dialer).DialContext(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		_, err = io.Copy(os.Stdout, conn)
		return err
	},
	"greet": func(ctx context.Context, args []string) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+args[0])
		for err == nil {
			var conn net.Conn
			if conn, err = listener.Accept(); err == nil {
				_, _ = io.WriteString(conn, os.Getenv("GREETING"))
				_ = conn.Close()
			}
		}
		return err
	},
	"fetch": func(ctx context.Context, args []string) error {
		// Go would not use the proxy for a loopback address by itself.
		proxy := func(*http.Request) (*url.URL, error) { return url.Parse(os.Getenv("HTTP_PROXY")) }
		return call(ctx, &http.Transport{Proxy: proxy}, http.MethodGet, args[0], "")
	},
	"model": func(ctx context.Context, args []string) error {
		return call(ctx, http.DefaultTransport, http.MethodPost, args[0]+"/v1/messages", args[1])
	},
	"hog": func(context.Context, []string) error {
		_, err := fmt.Println(strings.Count(strings.Repeat("x", 512<<20), "y"))
		return err
	},
	"worker": work,
}

func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "probe" {
		os.Exit(m.Run())
	}
	if err := probes[os.Args[2]](context.Background(), os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func call(ctx context.Context, transport http.RoundTripper, method, target, key string) error {
	request, err := http.NewRequestWithContext(ctx, method, target, nil)
	if err != nil {
		return err
	}
	request.Header.Set(sandbox.HeaderAPIKey, key)
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	fmt.Print(reply.StatusCode, " ")
	_, err = io.Copy(os.Stdout, reply.Body)
	return err
}

// job is what a worker probe runs.
type job struct {
	Options sandbox.Options
	Layout  sandbox.Layout
	Argv    []string
}

func work(ctx context.Context, args []string) error {
	var j job
	if err := json.Unmarshal([]byte(args[0]), &j); err != nil {
		return err
	}
	kind, err := kinds.Select(ctx, j.Options)
	if err != nil {
		return err
	}
	box, err := kind.Open(ctx, j.Layout)
	if err != nil {
		return err
	}
	result, err := sandbox.Supervise(ctx, box, sandbox.Spec{Argv: j.Argv}, sandbox.Watch{Log: os.Stdout, WallClock: 5 * time.Minute})
	if err != nil || result.ExitCode != 0 {
		return fmt.Errorf("status %d, error %w", result.ExitCode, err)
	}
	return box.Close()
}

func layoutIn(dir string) sandbox.Layout {
	return sandbox.Layout{Workspace: filepath.Join(dir, "work"), Home: filepath.Join(dir, "home"), Exchange: filepath.Join(dir, "exchange")}
}
