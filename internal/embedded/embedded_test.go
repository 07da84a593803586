package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.temporal.io/server/schema/sqlite"

	"github.com/drover/drover/internal/datadir"
)

const (
	childEnv = "EMBEDDED_TEST_DATABASE"
	anyPort  = "127.0.0.1:0"
	patience = time.Minute
)

var colour = temporal.NewSearchAttributeKeyKeyword("Colour")

// TestMain doubles as a server in another process, for tests to kill.
func TestMain(m *testing.M) {
	path := os.Getenv(childEnv)
	if path == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), options(path))
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Address)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func options(path string) Options {
	return Options{DatabasePath: path, Listen: anyPort, SearchAttributes: map[string]enumspb.IndexedValueType{"Colour": enumspb.INDEXED_VALUE_TYPE_KEYWORD}}
}

func start(t testing.TB, opts Options) *Server {
	s, err := Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Stop()) })
	return s
}

func dial(t testing.TB, address string) client.Client {
	c, err := client.DialContext(t.Context(), client.Options{HostPort: address, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// waiter doubles numbers by update until it is signalled, and returns the signal's text.
func waiter(ctx workflow.Context) (string, error) {
	err := workflow.SetUpdateHandler(ctx, "double", func(_ workflow.Context, n int) (int, error) { return 2 * n, nil })
	var text string
	workflow.GetSignalChannel(ctx, "end").Receive(ctx, &text)
	return text, err
}

func runWaiters(t testing.TB, c client.Client) worker.Worker {
	w := worker.New(c, "waiters", worker.Options{})
	w.RegisterWorkflow(waiter)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return w
}

func requireListed(t *testing.T, c client.Client, query string) {
	require.Eventually(t, func() bool {
		found, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		return err == nil && found.Count == 1
	}, patience, 20*time.Millisecond, query)
}

type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func TestDataDirectoryStampsThisSchema(t *testing.T) {
	require.Equal(t, sqlite.Version+"/"+sqlite.VisibilityVersion, datadir.TemporalSchema)
}

func TestStartAndStopAreSilent(t *testing.T) {
	var logged transcript
	opts := options(filepath.Join(t.TempDir(), "t.db"))
	opts.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	require.NoError(t, start(t, opts).Stop())
	logged.Lock()
	defer logged.Unlock()
	require.Empty(t, logged.text.String())
}

func TestUnusableAddressesAreNamed(t *testing.T) {
	busy, err := new(net.ListenConfig).Listen(t.Context(), "tcp", anyPort)
	require.NoError(t, err)
	defer func() { _ = busy.Close() }()
	for _, c := range []struct {
		listen, ui, key string
		want            error
	}{
		{busy.Addr().String(), "", "temporal.listen", ErrPortBusy},
		{anyPort, busy.Addr().String(), "temporal.ui_listen", ErrPortBusy},
		{"0.0.0.0:0", "", "temporal.listen", ErrNotLoopback},
		{anyPort, ":0", "temporal.ui_listen", ErrNotLoopback},
	} {
		_, err := Start(t.Context(), Options{DatabasePath: filepath.Join(t.TempDir(), "t.db"), Listen: c.listen, UIListen: c.ui})
		require.ErrorIs(t, err, c.want)
		require.ErrorContains(t, err, c.key)
	}
}

func startChild(t *testing.T, path string) (output io.Reader, kill func()) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childEnv+"="+path)
	child.Stderr = os.Stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err = child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	return output, func() {
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
	}
}

func TestWorkSurvivesKillsAndAMove(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#%41 é")
	require.NoError(t, os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "t.db")

	// The write-ahead log appears just before the tables are created.
	_, kill := startChild(t, path)
	require.Eventually(t, func() bool { _, err := os.Stat(path + "-wal"); return err == nil }, patience, time.Millisecond)
	kill()

	output, kill := startChild(t, path)
	address, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	c := dial(t, strings.TrimSpace(address))
	w := runWaiters(t, c)
	_, err = c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: "acme/api#42", TaskQueue: "waiters", TypedSearchAttributes: temporal.NewSearchAttributes(colour.ValueSet("red")),
	}, waiter)
	require.NoError(t, err)
	_, err = c.UpdateWorkflow(t.Context(), client.UpdateWorkflowOptions{
		WorkflowID: "acme/api#42", UpdateName: "double", Args: []any{1}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	require.NoError(t, err)
	w.Stop()
	require.NoError(t, c.SignalWorkflow(t.Context(), "acme/api#42", "", "end", "kept"))
	kill()

	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(dir, moved))
	opts := options(filepath.Join(moved, "t.db"))
	opts.Retention = 48 * time.Hour
	opts.SearchAttributes["Added"] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
	c = dial(t, start(t, opts).Address)
	began := time.Now()
	runWaiters(t, c)
	var result string
	require.NoError(t, c.GetWorkflow(t.Context(), "acme/api#42", "").Get(t.Context(), &result))
	t.Logf("pending work finished %s after the restart", time.Since(began))
	require.Equal(t, "kept", result)
	requireListed(t, c, `Colour="red" AND Added IS NULL`)
	namespace, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	require.NoError(t, err)
	require.Equal(t, opts.Retention, namespace.Config.WorkflowExecutionRetentionTtl.AsDuration())
}

func TestSearchAttributeKeepsItsType(t *testing.T) {
	_, err := assignColumns(map[string]string{"Double01": "Colour"}, options("").SearchAttributes)
	require.ErrorContains(t, err, "Colour exists as Double")
}

// BenchmarkStartStop times a first start, and a stop with a worker still polling.
func BenchmarkStartStop(b *testing.B) {
	var starting, stopping time.Duration
	for b.Loop() {
		opts := options(filepath.Join(b.TempDir(), "t.db"))
		opts.UIListen = anyPort
		began := time.Now()
		s := start(b, opts)
		starting += time.Since(began)
		runWaiters(b, dial(b, s.Address))
		began = time.Now()
		require.NoError(b, s.Stop())
		stopping += time.Since(began)
	}
	b.ReportMetric(starting.Seconds()/float64(b.N), "s/start")
	b.ReportMetric(stopping.Seconds()/float64(b.N), "s/stop")
}
