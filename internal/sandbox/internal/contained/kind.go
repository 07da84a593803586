// Package contained is all that bubblewrap and Docker sandboxes have in common:
// the folders inside, caches, the gateway and services. A Backend supplies the walls.
package contained

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/gateway"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/scratch"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

// The fixed paths inside. They are the same on every worker, so a conversation can resume on any.
const (
	WorkspacePath = "/workspace"
	HomePath      = "/home/drover"
	ExchangePath  = "/drover/exchange"
	// SelfPath is drover's own binary.
	SelfPath    = "/drover/init"
	cachePath   = "/drover/cache"
	programPath = "/drover/agent"
)

// cleanupTimeout bounds work that must happen even after the caller has given up.
const cleanupTimeout = time.Minute

// Backend builds the walls of a sandbox.
type Backend interface {
	Name() sandbox.KindName
	// Boot starts init with the plan's binds and no network. If it fails, it leaves nothing running.
	Boot(context.Context, Plan) (Machine, error)
	// Remove removes whatever the backend still has of the sandbox with this id.
	Remove(ctx context.Context, id string) error
}

// Machine is a booted sandbox. Closing its Init ends it.
type Machine interface {
	Init() *Init
	// Place says under which init a service runs, and may amend its request.
	Place(context.Context, sandbox.Service, *inside.Request) (*Init, error)
	// OutOfMemory reports whether the machine has run out of memory.
	OutOfMemory(context.Context) bool
	// Stop returns once nothing runs in the machine, or leaves that to Backend.Remove.
	Stop()
}

// Base is what a backend adds to every sandbox.
type Base struct {
	// Shown are the worker's paths that are visible read-only, at the same place.
	Shown []string
	Env   []string
	// OwnCgroup says that each sandbox has a memory cgroup to itself.
	OwnCgroup bool
}

// Kind implements sandbox.Kind over a backend.
type Kind struct {
	backend Backend
	base    Base
	options sandbox.Options
	policy  *gateway.Policy
	area    scratch.Area
	self    string
	home    string
}

// New checks the options that every contained kind shares.
func New(backend Backend, base Base, options sandbox.Options) (*Kind, error) {
	k := &Kind{backend: backend, base: base, options: options, home: toolchain.Home()}
	var err error
	if k.area, err = scratch.NewArea(options.DataDir, backend.Name()); err != nil {
		return nil, err
	}
	if k.self, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("finding drover's own binary: %w", err)
	}
	k.policy, err = gateway.NewPolicy(options.AllowHosts, options.AllowAddresses)
	if err = errors.Join(err, k.checkMounts(), checkServices(options.Services)); err != nil {
		return nil, &sandbox.UnavailableError{Kind: backend.Name(), Cause: err, Next: "correct the configuration"}
	}
	return k, nil
}

func (k *Kind) checkMounts() error {
	for _, path := range k.options.Mounts {
		info, err := os.Stat(path)
		switch {
		case !filepath.IsAbs(path):
			return fmt.Errorf("sandbox.mounts: %q is not an absolute path", path)
		case err != nil:
			return fmt.Errorf("sandbox.mounts: %w", err)
		case !info.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("sandbox.mounts: %s is a socket or device, which a read-only mount doesn't restrain", path)
		case slices.Contains([]string{"/", resolved(k.home), resolved(k.options.DataDir)}, resolved(path)):
			return fmt.Errorf("sandbox.mounts: %s would show your home or drover's data; name the folders that are needed", path)
		}
	}
	return nil
}

// Name implements sandbox.Kind.
func (k *Kind) Name() sandbox.KindName { return k.backend.Name() }

// Paths implements sandbox.Kind.
func (k *Kind) Paths(sandbox.Layout) sandbox.Paths {
	return sandbox.Paths{Workspace: WorkspacePath, Home: HomePath, Exchange: ExchangePath}
}

// MountPath implements sandbox.Kind.
func (k *Kind) MountPath(mount sandbox.Mount) string { return mount.Inside }

// Reap implements sandbox.Kind.
func (k *Kind) Reap(ctx context.Context) error {
	return k.area.Reap(func(id string) error { return k.backend.Remove(ctx, id) })
}

// Open implements sandbox.Kind.
func (k *Kind) Open(ctx context.Context, layout sandbox.Layout) (sandbox.Sandbox, error) {
	if layout.RealHome {
		return nil, &sandbox.UnavailableError{
			Kind:  k.Name(),
			Cause: errors.New("an agent's own login is in your home, which the sandbox hides"),
			Next:  "set the agent's auth to key or token, or sandbox.kind to host",
		}
	}
	if err := scratch.MakeFolders(layout); err != nil {
		return nil, err
	}
	folder, err := k.area.Claim()
	if err != nil {
		return nil, err
	}
	b := &box{kind: k, layout: layout, folder: folder}
	if err := b.open(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// resolved follows a path's links, as far as it exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}
