package workers

import (
	"context"
	"log/slog"
	"time"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/site"
)

const upkeepEvery = 10 * time.Minute

// startUpkeep clears away, now and then, what killed workers have left on this machine.
func startUpkeep(ctx context.Context, options Options) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			reap(ctx, options.Site)
			select {
			case <-time.After(upkeepEvery):
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() {
		cancel()
		<-done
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
}
