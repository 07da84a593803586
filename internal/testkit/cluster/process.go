// Package cluster starts, on loopback, the servers that workers on many machines share:
// Temporal on PostgreSQL, a TLS front for it, and S3.
package cluster

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is far above what a start needs, so that a loaded machine fails no test.
const patience = 5 * time.Minute

// freePorts returns ports that differ from each other. They are below the range that
// kernels give to clients, since Temporal keeps a port in a signed 16-bit column.
func freePorts(t *testing.T, count int) []string {
	t.Helper()
	var ports []string
	for len(ports) < count {
		port := strconv.Itoa(12000 + rand.IntN(20000))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
			defer func() { require.NoError(t, listener.Close()) }()
			ports = append(ports, port)
		}
	}
	return ports
}

// daemon starts a command that ends with the test's context. What it printed is shown if the test fails.
// The function that it returns waits for a sign of readiness.
func daemon(t *testing.T, command *exec.Cmd) (await func(ready func() error)) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	command.Stdout, command.Stderr = output, output
	require.NoError(t, command.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait()
	}()
	t.Cleanup(func() {
		<-exited
		require.NoError(t, output.Close())
		if said, err := os.ReadFile(output.Name()); err == nil && t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(command.Path), said[max(0, len(said)-2000):])
		}
	})
	return func(ready func() error) {
		t.Helper()
		giveUp := time.After(patience)
		for err := ready(); err != nil; err = ready() {
			select {
			case <-exited:
				t.Fatalf("%s exited: %v", command.Path, command.ProcessState)
			case <-giveUp:
				t.Fatalf("%s is not ready: %v", command.Path, err)
			case <-time.After(250 * time.Millisecond):
			}
		}
	}
}

func run(t *testing.T, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", command, output)
}
