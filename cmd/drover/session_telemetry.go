package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/drover/drover/internal/telemetry"
)

func (s *session) startTelemetry(ctx context.Context) (err error) {
	switch s.options.command {
	case "serve", "worker":
		if err := telemetry.SetUpLogs(os.Stderr, s.site.Redact); err != nil {
			return err
		}
		s.logger = slog.Default()
	default:
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
		s.logger = slog.New(slog.DiscardHandler)
	}
	options := telemetry.Options{Version: buildVersion(), Redact: s.site.Redact, Logger: s.logger}
	for _, repo := range s.site.Config().Repos {
		options.Repos = append(options.Repos, repo.Name)
	}
	if s.telemetry, err = telemetry.Start(ctx, options); err != nil {
		return err
	}
	s.site.Transport = s.telemetry.Transport
	return nil
}
