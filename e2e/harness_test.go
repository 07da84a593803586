// Package e2e tests the built binary against real parts, as its users would.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// binary is the drover under test.
var binary = os.Getenv("DROVER_TEST_BINARY")

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	if binary == "" {
		dir, err := os.MkdirTemp("", "drover-e2e-")
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		defer func() { _ = os.RemoveAll(dir) }()
		binary = filepath.Join(dir, "drover")
		build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", binary, "../cmd/drover")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "building drover: %v\n%s", err, output)
			return 1
		}
	}
	defer printFigures(os.Stdout)
	return m.Run()
}

// patience bounds every wait. It is far above what a test needs, so that a loaded machine fails none.
const patience = 5 * time.Minute

// eventually waits for a condition, and fails with what describe says if it never holds.
func eventually(t testing.TB, condition func() bool, describe func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", describe())
		}
	}
}

// drover is an operator's folder: a drover.yaml, its data directory and an environment.
type drover struct {
	t   testing.TB
	dir string
	env []string
	temporalAccess
}

// newDrover writes a drover.yaml from the settings, with free ports and a data directory of its own.
func newDrover(t testing.TB, settings string, env ...string) *drover {
	t.Helper()
	d := &drover{t: t, dir: t.TempDir()}
	d.env = append(append(toolchainEnv(t), "HOME="+d.dir), env...)
	d.configure(settings)
	return d
}

// configure replaces drover.yaml. The settings may bring their own listen and temporal keys.
func (d *drover) configure(settings string) {
	text := "version: 1\ndata_dir: data\n"
	if !strings.Contains("\n"+settings, "\nlisten:") {
		text += "listen: 127.0.0.1:0\n"
	}
	if !strings.Contains("\n"+settings, "\ntemporal:") {
		text += "temporal: {listen: '127.0.0.1:0', ui_listen: ''}\n"
	}
	d.write("drover.yaml", text+settings)
}

func (d *drover) dataDir() string { return filepath.Join(d.dir, "data") }

func (d *drover) write(name, text string) string {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	require.NoError(d.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var goEnv = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "go", "env", "GOCACHE", "GOMODCACHE").Output()
})

// toolchainEnv is all that drover inherits: the programs, and Go's warm caches.
func toolchainEnv(t testing.TB) []string {
	output, err := goEnv()
	require.NoError(t, err)
	caches := strings.Split(strings.TrimSpace(string(output)), "\n")
	return []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "GOCACHE=" + caches[0], "GOMODCACHE=" + caches[1], "CGO_ENABLED=0"}
}

// output is text that a process writes while a test reads it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// linesFrom returns the whole lines after an offset.
func (o *output) linesFrom(offset int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	rest := o.buffer.Bytes()[offset:]
	return string(rest[:bytes.LastIndexByte(rest, '\n')+1])
}

// process is a running drover.
type process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// start runs drover in the background, until the test ends at the latest.
func (d *drover) start(args ...string) *process {
	d.t.Helper()
	p := &process{t: d.t, command: exec.CommandContext(context.Background(), binary, args...), done: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = d.dir, d.env, &p.stdout, &p.stderr
	p.command.WaitDelay = time.Second
	require.NoError(d.t, p.command.Start())
	go func() {
		defer close(p.done)
		_ = p.command.Wait()
	}()
	d.t.Cleanup(func() {
		running := !p.exited()
		p.stop()
		if d.t.Failed() && (running || args[0] == "serve" || args[0] == "worker") {
			text := p.stdout.String() + p.stderr.String()
			d.t.Logf("drover %s said:\n%s", strings.Join(args, " "), text[max(0, len(text)-6000):])
		}
	})
	return p
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		_ = p.command.Process.Signal(syscall.SIGQUIT)
		<-p.done
		p.t.Fatalf("drover %v did not exit:\n%s%s", p.command.Args[1:], &p.stdout, &p.stderr)
	}
	return p.command.ProcessState.ExitCode()
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(p.t, err)
	}
}

// stop drains the process, and returns its exit status.
func (p *process) stop() int {
	p.signal(syscall.SIGTERM)
	return p.wait()
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	p.wait()
}

// awaitOutput waits until the process has printed some text, on either stream.
func (p *process) awaitOutput(text string) {
	p.t.Helper()
	said := func() string { return p.stdout.String() + p.stderr.String() }
	eventually(p.t, func() bool { return p.exited() || strings.Contains(said(), text) }, said)
	require.Contains(p.t, said(), text)
}

// serve starts `drover serve`, and waits until it is ready.
func (d *drover) serve() *process {
	d.t.Helper()
	p := d.start("serve")
	p.awaitOutput(" ready ")
	return p
}

// dashboardURL is where a serve that is ready listens.
func (p *process) dashboardURL() string {
	p.t.Helper()
	listen := regexp.MustCompile(` ready listen=(\S+)`).FindStringSubmatch(p.stderr.String())
	require.NotNil(p.t, listen)
	return listen[1]
}

// result is how a command ended.
type result struct {
	exit           int
	stdout, stderr string
}

// try runs a command to its end.
func (d *drover) try(args ...string) result {
	d.t.Helper()
	p := d.start(args...)
	return result{p.wait(), p.stdout.String(), p.stderr.String()}
}

// run runs a command that must succeed, and returns what it printed.
func (d *drover) run(args ...string) string {
	d.t.Helper()
	r := d.try(args...)
	require.Zero(d.t, r.exit, "drover %s:\n%s%s", strings.Join(args, " "), r.stdout, r.stderr)
	return r.stdout
}

func decode[T any](t testing.TB, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// quoted writes a value as JSON, which is YAML too.
func quoted[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
