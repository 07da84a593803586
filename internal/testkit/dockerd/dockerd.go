// Package dockerd starts a private Docker engine for tests.
package dockerd

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

// Image is in every engine. It holds sh and a few small programs, laid out like
// Debian. Mount /usr (see SystemMounts) or a toolchain's folder to add more.
const Image = "drover-test:latest"

// SystemMounts, as sandbox.mounts, give Image the machine's own programs, such as git, node and PostgreSQL.
var SystemMounts = []string{"/usr", "/etc/alternatives"}

const (
	patience = 2 * time.Minute
	// script runs its arguments until they exit or its input closes.
	script = `mount --make-rshared / && mount -t tmpfs tmpfs /run || exit
[ ! -d /etc/docker ] || mount -t tmpfs tmpfs /etc/docker
trap exit TERM
{ "$@"; kill 1; } &
read -r _`
)

// Engine is a running engine with its own socket and storage, and no network.
type Engine struct {
	// Host is the value for sandbox.docker_host, and Socket the path in it.
	Host, Socket string
	Client       *client.Client
}

// Start runs an engine until the test ends. It takes a few seconds, so share one among subtests.
func Start(t testing.TB) *Engine {
	t.Helper()
	dockerd, unshare := parts.Program(t, "dockerd"), parts.Program(t, "unshare")
	if os.Getuid() != 0 {
		parts.Missing(t, "root, to start a Docker engine")
	}
	// t.TempDir would be too long for the engine's sockets.
	dir, err := os.MkdirTemp("", "dockerd")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	in := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(t, os.WriteFile(in("daemon.json"), []byte("{}"), 0o600))
	log, err := os.Create(in("log"))
	require.NoError(t, err)
	defer func() { _ = log.Close() }()

	e := &Engine{Host: "unix://" + in("sock"), Socket: in("sock")}
	// In namespaces of its own, the engine's mounts and processes all go when it
	// does. The empty /run keeps it from finding the machine's containerd.
	cmd := exec.CommandContext(context.Background(), unshare, "--net", "--mount", "--pid", "--mount-proc", "--kill-child",
		"sh", "-c", script, "sh",
		dockerd, "--host", e.Host, "--config-file", in("daemon.json"), "--data-root", in("data"), "--exec-root", in("exec"),
		"--pidfile", in("pid"), "--iptables=false", "--bridge=none", "--exec-opt", "native.cgroupdriver=cgroupfs")
	cmd.Stdout, cmd.Stderr = log, log
	// The shell is process 1 there, and exits when its input closes: also when the test is killed.
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // an early exit shows in awaitReady
		close(exited)
	}()
	t.Cleanup(func() {
		_ = input.Close()
		<-exited
	})

	e.Client, err = client.NewClientWithOpts(client.WithHost(e.Host), client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	e.awaitReady(t, exited, in("log"))
	t.Cleanup(func() { e.removeContainers(t) })
	e.Import(t, Image)
	return e
}

func (e *Engine) awaitReady(t testing.TB, exited <-chan struct{}, logPath string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		if _, err := e.Client.Ping(ctx); err == nil {
			return
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(logPath)
		t.Fatalf("dockerd did not start:\n%s", log)
	}
}

// Containers lists the engine's containers, running or not.
func (e *Engine) Containers(t testing.TB) []container.Summary {
	t.Helper()
	found, err := e.Client.ContainerList(context.Background(), container.ListOptions{All: true})
	require.NoError(t, err)
	return found
}

// removeContainers has the engine remove their cgroups, which would outlive it.
func (e *Engine) removeContainers(t testing.TB) {
	for _, c := range e.Containers(t) {
		_ = e.Client.ContainerRemove(context.Background(), c.ID, container.RemoveOptions{Force: true}) // it may be going already
	}
}
