package contained

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drover/drover/internal/sandbox"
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

// cacheBind makes the cache's folders and says how to mount them.
func (k *Kind) cacheBind(cache sandbox.Cache, plan Plan) (Bind, error) {
	repo := filepath.Join(k.options.DataDir, "caches", strings.ReplaceAll(url.QueryEscape(cache.Repo), ".", "%2E"))
	bind := Bind{Host: filepath.Join(repo, "gates"), Inside: cachePath, Access: Writable}
	switch {
	case cache.Repo == "":
		bind.Host = plan.Upper()
	case cache.Role == sandbox.CacheAgent:
		bind.Host = filepath.Join(repo, "agents")
	case cache.Role != sandbox.CacheBase:
		bind.Access = Overlay
	}
	for _, dir := range []string{bind.Host, plan.Upper(), plan.Work()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return Bind{}, fmt.Errorf("making the cache: %w", err)
		}
	}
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
