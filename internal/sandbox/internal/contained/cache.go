package contained

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/cache"
)

// cacheEnv points tools at the cache. XDG_CACHE_HOME serves pip, uv, Yarn and many more.
var cacheEnv = []string{
	"XDG_CACHE_HOME=" + cachePath + "/xdg",
	"GOPATH=" + cachePath + "/go",
	"GOMODCACHE=" + cachePath + "/go/pkg/mod",
	"GOCACHE=" + cachePath + "/go-build",
	"npm_config_cache=" + cachePath + "/npm",
	"CARGO_HOME=" + cachePath + "/cargo",
	"GRADLE_USER_HOME=" + cachePath + "/gradle",
}

// cacheBind borrows the cache, makes the overlay's folders, and says how to mount them.
func (b *box) cacheBind(plan Plan) (Bind, error) {
	if err := errors.Join(os.MkdirAll(plan.Upper(), 0o700), os.MkdirAll(plan.Work(), 0o700)); err != nil {
		return Bind{}, fmt.Errorf("making the cache: %w", err)
	}
	wanted, users := b.layout.Cache, "gates"
	bind := Bind{Host: plan.Upper(), Inside: cachePath, Access: Writable}
	switch {
	case wanted.Repo == "":
		return bind, nil
	case wanted.Role == sandbox.CacheAgent:
		users = "agents"
	case wanted.Role != sandbox.CacheBase:
		bind.Access = Overlay
	}
	var err error
	if b.loan, err = cache.Borrow(filepath.Join(b.kind.options.DataDir, "caches"), wanted.Repo+" "+users); err != nil {
		return Bind{}, err
	}
	bind.Host = b.loan.Dir
	return bind, nil
}

// copyOf gives what an overlay gives, more slowly, where there can be none.
func copyOf(ctx context.Context, overlay Bind, plan Plan) (Bind, error) {
	bind := Bind{Host: filepath.Join(plan.Scratch, "cache"), Inside: overlay.Inside, Access: Writable}
	return bind, Copy(ctx, overlay.Host, bind.Host)
}

// Copy copies a file or folder with its modes and times, and follows no link within it.
func Copy(ctx context.Context, from, to string) error {
	if output, err := exec.CommandContext(ctx, "cp", "-RPp", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("copying %s: %w: %.500s", from, err, output)
	}
	return nil
}
