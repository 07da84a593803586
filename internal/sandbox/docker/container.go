package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/contained"
)

const (
	socketPath  = "/drover/init.sock"
	defaultPids = 4096
	// sharedMemory replaces the engine's 64 MB, in which browsers and databases crash.
	sharedMemory = 1 << 30
	startTimeout = 2 * time.Minute
)

// blueprint is what differs between the attempt's container and a service's.
type blueprint struct {
	name, image string
	uid, gid    int
	network     container.NetworkMode
	readOnly    bool
	binds       []contained.Bind
	// volumes are the image's data folders, which must belong to the container's user.
	volumes map[string]struct{}
}

type started struct {
	id   string
	init *contained.Init
}

// start runs init in a new container, and waits for it to call.
func (b *backend) start(ctx context.Context, plan contained.Plan, design blueprint) (started, error) {
	socket := filepath.Join(plan.Scratch, design.name+".sock")
	listener, err := listen(socket)
	if err != nil {
		return started{}, fmt.Errorf("making the sandbox's socket: %w", err)
	}
	// Once init has called, nothing else in the container can.
	defer func() { _, _ = listener.Close(), os.Remove(socket) }()
	design.binds = append(design.binds, contained.Bind{Host: socket, Inside: socketPath})
	host, err := b.hostConfig(ctx, plan, design)
	if err != nil {
		return started{}, err
	}
	// A creation that is abandoned half-way could finish after the clean-up.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	created, err := b.engine.ContainerCreate(steady, &container.Config{
		Image:       design.image,
		User:        fmt.Sprintf("%d:%d", design.uid, design.gid),
		Entrypoint:  []string{contained.SelfPath},
		Cmd:         []string{inside.InitArg, socketPath},
		WorkingDir:  "/",
		Labels:      map[string]string{IDLabel: plan.ID, OwnerLabel: plan.Owner},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}, host, nil, nil, "drover-"+plan.ID+"-"+design.name)
	if err != nil {
		return started{}, err
	}
	if err := b.engine.ContainerStart(steady, created.ID, container.StartOptions{}); err != nil {
		return started{}, err
	}
	conn, err := b.awaitCall(ctx, listener, created.ID)
	if err != nil {
		return started{}, err
	}
	init, err := contained.Greet(ctx, conn)
	return started{id: created.ID, init: init}, err
}

// listen goes through the folder's descriptor, since a socket's path may have only 107 bytes.
func listen(path string) (*net.UnixListener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	// A service is another user. The folder keeps the machine's other users out.
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (b *backend) awaitCall(ctx context.Context, listener *net.UnixListener, id string) (*net.UnixConn, error) {
	waiting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	go func() {
		exited, failed := b.engine.ContainerWait(waiting, id, container.WaitConditionNotRunning)
		select {
		case <-exited:
		case <-failed:
		}
		_ = listener.Close()
	}()
	if conn, err := listener.AcceptUnix(); err == nil {
		return conn, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var output sandbox.Tail
	if logs, err := b.engine.ContainerLogs(ctx, id, container.LogsOptions{ShowStderr: true, ShowStdout: true}); err == nil {
		_, _ = stdcopy.StdCopy(&output, &output, logs) // any part of it helps
		_ = logs.Close()
	}
	return nil, unavailable(fmt.Errorf("drover did not start in the container: %s", strings.TrimSpace(output.String())),
		"use a drover built with CGO_ENABLED=0, and an engine on this machine")
}

func (b *backend) hostConfig(ctx context.Context, plan contained.Plan, design blueprint) (*container.HostConfig, error) {
	host := &container.HostConfig{
		NetworkMode:    design.network,
		ReadonlyRootfs: design.readOnly,
		CapDrop:        []string{"ALL"},
		// SELinux would need the worker's files relabelled, and would still refuse the socket.
		SecurityOpt: []string{"no-new-privileges", "label=disable"},
		// With remapped ids, files would come back owned by a stranger.
		UsernsMode: "host",
		Init:       new(false),
		ShmSize:    sharedMemory,
		Tmpfs:      map[string]string{},
		Mounts:     []mount.Mount{{Type: mount.TypeVolume, Target: "/tmp"}},
		Resources: container.Resources{
			Memory: b.options.Memory, MemorySwap: b.options.Memory,
			NanoCPUs:  int64(b.options.CPUs * 1e9),
			PidsLimit: new(cmp.Or(b.options.Pids, defaultPids)),
		},
	}
	for path := range design.volumes {
		if path != "/tmp" {
			host.Tmpfs[path] = fmt.Sprintf("uid=%d,gid=%d", design.uid, design.gid)
		}
	}
	for _, bind := range design.binds {
		m, err := b.view.mount(ctx, plan, bind)
		if err != nil {
			return nil, err
		}
		host.Mounts = append(host.Mounts, m)
	}
	return host, nil
}
