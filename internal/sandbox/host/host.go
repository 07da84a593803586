// Package host runs agents and gates directly on the worker's machine. It keeps
// the environment clean and ends whole process trees, but contains nothing.
package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/keeper"
	"github.com/drover/drover/internal/sandbox/internal/scratch"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

type kind struct {
	area     scratch.Area
	self     string
	realHome string
}

// New returns the host kind. Of the options it uses only DataDir, and refuses
// services and limits, which it can't provide.
func New(options sandbox.Options) (sandbox.Kind, error) {
	if len(options.Services) > 0 || options.Memory > 0 || options.CPUs > 0 || options.Pids > 0 {
		return nil, &sandbox.UnavailableError{
			Kind:  sandbox.Host,
			Cause: errors.New("it has no loopback of its own for services, and no limits"),
			Next:  "choose another kind, or remove services, memory, cpus and pids from sandbox",
		}
	}
	area, err := scratch.NewArea(options.DataDir, sandbox.Host)
	if err != nil {
		return nil, err
	}
	self := "/proc/self/exe" // still this build after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("finding drover's own binary: %w", err)
		}
	}
	return &kind{area: area, self: self, realHome: toolchain.Home()}, nil
}

func (k *kind) Name() sandbox.KindName { return sandbox.Host }

func (k *kind) Paths(layout sandbox.Layout) sandbox.Paths {
	paths := sandbox.Paths{Workspace: layout.Workspace, Home: layout.Home, Exchange: layout.Exchange}
	if layout.RealHome {
		paths.Home = k.realHome
	}
	return paths
}

func (k *kind) MountPath(mount sandbox.Mount) string { return mount.Host }

func (k *kind) Open(_ context.Context, layout sandbox.Layout) (sandbox.Sandbox, error) {
	if err := scratch.MakeFolders(layout); err != nil {
		return nil, err
	}
	folder, err := k.area.Claim()
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(tempDir(folder.ID), 0o700); err != nil {
		return nil, errors.Join(err, folder.Release(clean))
	}
	b := &box{self: k.self, folder: folder, paths: k.Paths(layout)}
	b.env = append(operatorEnv(k.realHome), "HOME="+b.paths.Home, "TMPDIR="+tempDir(folder.ID), inside.MarkerEnv+"="+folder.ID)
	if layout.Model != nil {
		b.model = sandbox.Endpoint{BaseURL: layout.Model.BaseURL, Credential: layout.Model.Credential}
	}
	return b, nil
}

func (k *kind) Reap(context.Context) error { return k.area.Reap(clean) }

// tempDir is outside the data directory, to leave room for socket paths below it.
func tempDir(id string) string { return filepath.Join(os.TempDir(), "drover-"+id) }

func clean(id string) error {
	if !inside.KillMarked(id) {
		return fmt.Errorf("processes with %s=%s could not be killed", inside.MarkerEnv, id)
	}
	return scratch.RemoveAll(tempDir(id))
}

type box struct {
	self   string
	folder *scratch.Folder
	paths  sandbox.Paths
	model  sandbox.Endpoint
	env    []string

	mu        sync.Mutex
	closed    bool
	processes []sandbox.Process
}

func (b *box) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	request, err := keeper.NewRequest(spec, b.paths.Workspace, b.env)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, sandbox.ErrLost
	}
	process, err := keeper.Start(ctx, b.spawn, request, spec)
	if err != nil {
		return nil, err
	}
	b.processes = append(b.processes, process)
	return process, nil
}

func (b *box) spawn(files []*os.File) error {
	cmd := &exec.Cmd{
		Path: b.self, Args: []string{"drover", inside.KeeperArg}, Env: []string{},
		Stdin: files[0], Stdout: files[1], Stderr: files[2], ExtraFiles: files[3:],
		// A KILL for the worker's process group must leave the keeper to clean up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // the keeper reports over its connection
	return nil
}

func (b *box) Paths() sandbox.Paths { return b.paths }

func (b *box) Model() sandbox.Endpoint { return b.model }

func (b *box) Refused() []sandbox.Refusal { return nil }

func (b *box) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	for _, process := range b.processes {
		process.Kill()
		_, _ = process.Wait() // how it ended is for whoever started it
	}
	return b.folder.Release(clean)
}
