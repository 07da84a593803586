package workers

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/sandbox/cache"
	"github.com/drover/drover/internal/site"
)

const (
	reapEvery    = 10 * time.Minute
	collectEvery = 6 * time.Hour
)

// startUpkeep clears away, now and then, what killed workers have left on this machine and, if asked, old artifacts.
func startUpkeep(ctx context.Context, options Options, artifacts bool) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	chores.Go(func() { repeat(ctx, reapEvery, func() { reap(ctx, options.Site) }) })
	if artifacts {
		chores.Go(func() { repeat(ctx, collectEvery, func() { collect(ctx, options) }) })
	}
	return func() {
		cancel()
		chores.Wait()
	}
}

func repeat(ctx context.Context, pause time.Duration, chore func()) {
	for {
		chore()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func collect(ctx context.Context, options Options) {
	before := time.Now().Add(-options.Site.Config().ArtifactRetention)
	if err := options.Site.Collect(ctx, before, options.Client.OpenSince); err == nil {
		slog.Debug("old artifacts were collected", "before", before)
	} else if ctx.Err() == nil {
		slog.Warn("some old artifacts were not collected", "error", err)
	}
}

func reap(ctx context.Context, s *site.Site) {
	reaped := map[string]bool{}
	for _, repo := range s.Config().Repos {
		project, err := s.Project(repo.Name, "")
		if err != nil {
			continue
		}
		// A sandbox that does not work here has left nothing, and the issue that needs it says so.
		kind, err := project.SandboxKind(ctx)
		if err != nil {
			continue
		}
		engine := string(kind.Name()) + project.Sandbox.DockerHost
		if reaped[engine] {
			continue
		}
		reaped[engine] = true
		if err := kind.Reap(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("a dead worker's sandboxes were not removed", "error", err)
		}
	}
	if err := git.Sweep(s.Dir.Work()); err != nil {
		slog.Warn("a dead worker's workspaces were not removed", "error", err)
	}
	if err := cache.Trim(ctx, s.Dir.Caches(), cache.Limit); err != nil && ctx.Err() == nil {
		slog.Warn("the sandboxes' caches were not trimmed", "error", err)
	}
}
