package contained

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/cache"
	"github.com/drover/drover/internal/sandbox/gateway"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/keeper"
	"github.com/drover/drover/internal/sandbox/internal/scratch"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

type box struct {
	kind    *Kind
	layout  sandbox.Layout
	folder  *scratch.Folder
	loan    *cache.Loan
	machine Machine
	gateway *gateway.Gateway
	// fallback is where the worker's copy of the layout's program is inside.
	fallback string

	closing  sync.Once
	closeErr error
}

func (b *box) open(ctx context.Context) error {
	plan := Plan{ID: b.folder.ID, Owner: b.layout.Owner, Scratch: b.folder.Path}
	cache, err := b.cacheBind(plan)
	if err != nil {
		return err
	}
	var program []Bind
	program, b.fallback = b.kind.program(b.layout.Program)
	plan.Shared = b.kind.sharedBinds()
	boot := func(cache Bind) (err error) {
		plan.Own = slices.Concat(ownBinds(b.layout), program, []Bind{cache})
		b.machine, err = b.kind.backend.Boot(ctx, plan)
		return err
	}
	// Whether overlays work depends on the backend's version, the kernel and the file system.
	if err = boot(cache); err != nil && cache.Access == Overlay && ctx.Err() == nil {
		if cache, err = copyOf(ctx, cache, plan); err == nil {
			err = boot(cache)
		}
	}
	if err != nil {
		return fmt.Errorf("starting the %s sandbox: %w", b.kind.Name(), err)
	}
	if b.gateway, err = gateway.Serve(b.machine.Init().listener, b.kind.policy, b.layout.Model); err != nil {
		return err
	}
	return b.startServices(ctx)
}

func (b *box) env() []string {
	const local = "localhost,127.0.0.1,::1"
	proxy := b.gateway.URL()
	return slices.Concat(toolchain.Locale(), b.kind.base.Env, []string{
		"TMPDIR=/tmp", inside.MarkerEnv + "=" + b.folder.ID,
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=" + local,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=" + local,
	})
}

func (b *box) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	env := slices.Concat(b.env(), cacheEnv, []string{"HOME=" + HomePath, "USER=drover", "LOGNAME=drover"})
	request, err := keeper.NewRequest(spec, WorkspacePath, env)
	if err != nil {
		return nil, err
	}
	request.OwnCgroup = b.kind.base.OwnCgroup
	if spec.Argv[0] == b.layout.Program {
		request.Fallback = b.fallback
	}
	started, err := keeper.Start(ctx, b.machine.Init().spawn, request, spec)
	if err != nil {
		return nil, err
	}
	return process{started, b.machine}, nil
}

type process struct {
	*keeper.Process
	machine Machine
}

// Wait covers the case in which the kernel's victim was the keeper or init.
func (p process) Wait() (int, error) {
	code, err := p.Process.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if errors.Is(err, sandbox.ErrLost) && p.machine.OutOfMemory(ctx) {
		return code, sandbox.ErrOutOfMemory
	}
	return code, err
}

func (b *box) Paths() sandbox.Paths { return b.kind.Paths(b.layout) }

func (b *box) Model() sandbox.Endpoint { return b.gateway.Model() }

func (b *box) Refused() []sandbox.Refusal { return b.gateway.Refused() }

func (b *box) Close() error {
	b.closing.Do(func() {
		if b.gateway != nil {
			b.closeErr = b.gateway.Close()
		}
		if b.machine != nil {
			b.machine.Stop()
		}
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		b.closeErr = errors.Join(b.closeErr, b.folder.Release(func(id string) error { return b.kind.backend.Remove(ctx, id) }), b.loan.Close())
	})
	return b.closeErr
}
