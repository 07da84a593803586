package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/workers"
)

// catchHangups comes first in a daemon, since a SIGHUP that nothing catches ends the process.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// stayUp reloads the configuration at each hangup, until it is time to drain.
func (s *session) stayUp(ctx context.Context, hangups <-chan os.Signal) {
	for {
		select {
		case <-hangups:
			s.reload(ctx)
		case <-ctx.Done():
			slog.Info("draining")
			return
		}
	}
}

func (s *session) reload(ctx context.Context) {
	old := s.site.Config()
	cfg, err := config.Load(old.Path)
	if err != nil {
		slog.Error("the configuration was not reloaded, and the old one stays in force", "error", err)
		return
	}
	if keys := keepUntilRestart(old, cfg); len(keys) > 0 {
		slog.Warn("these keys keep their old values until a restart", "keys", keys)
	}
	s.site.Reload(cfg)
	if slices.Contains(s.options.queues, protocol.ControlQueue) {
		// The next poll then nudges every issue, so that one that only waits reads its new settings too.
		s.pollers.Forget()
		if err := workers.Watch(ctx, s.site, s.client); err != nil {
			slog.Error("a repository that is new may not be polled; reload again", "error", err)
		}
	}
	s.warnOfSandboxes(ctx)
	slog.Info("configuration reloaded", "file", cfg.Path, "repos", len(cfg.Repos))
}

// keepUntilRestart undoes, and names, the changes to keys that are read only at the start.
func keepUntilRestart(old, cfg *config.Config) []string {
	return slices.Concat(
		keepKey("data_dir", old.DataDir, &cfg.DataDir),
		keepKey("listen", old.Listen, &cfg.Listen),
		keepKey("webhook_listen", old.WebhookListen, &cfg.WebhookListen),
		keepKey("dashboard_token_env", old.DashboardTokenEnv, &cfg.DashboardTokenEnv),
		keepKey("temporal", old.Temporal, &cfg.Temporal),
		keepKey("artifacts", old.Artifacts, &cfg.Artifacts),
		keepKey("slots", old.Slots, &cfg.Slots),
	)
}

func keepKey[T comparable](key string, old T, value *T) []string {
	if *value == old {
		return nil
	}
	*value = old
	return []string{key}
}
