package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/sandbox"
)

func init() { commands = append(commands, newServe) }

func newServe(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run Temporal, its Web UI, all workers, polling, webhooks and the dashboard",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := a.requireConfig()
			if err != nil {
				return err
			}
			return serve(command.Context(), cfg, "serve", func(ctx context.Context, _ *session) error {
				<-ctx.Done()
				slog.Info("draining")
				return nil
			})
		},
	}
}

// serve runs everything for as long as the function does.
func serve(ctx context.Context, cfg *config.Config, command string, while func(context.Context, *session) error) error {
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	s, err := openSession(ctx, cfg, sessionOptions{command: command, queues: protocol.Queues()})
	if err != nil {
		return err
	}
	defer s.close()
	warnOfSandboxes(ctx, s)

	pages, hooks := http.NewServeMux(), http.NewServeMux()
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	s.pollers.Webhooks(ctx, hooks)
	if cfg.WebhookListen == "" {
		pages.Handle("/webhook/", hooks)
	} else {
		server, _, err := listen(ctx, "webhook_listen", cfg.WebhookListen, hooks)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }()
	}
	server, address, err := listen(ctx, "listen", cfg.Listen, pages)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	slog.Info("ready", "listen", "http://"+address, "temporal", cmp.Or(s.host.TemporalAddress, cfg.Temporal.Address), "temporal_ui", s.host.UIURL, "repos", len(cfg.Repos))
	return while(ctx, s)
}

func listen(ctx context.Context, key, address string, handler http.Handler) (*http.Server, string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; set %s to a free address", err, key)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("no longer serving", key, address, "error", err)
		}
	}()
	return server, listener.Addr().String(), nil
}

// warnOfSandboxes says now what an operator would else learn from the first blocked issue.
func warnOfSandboxes(ctx context.Context, s *session) {
	for _, repo := range s.site.Config().Repos {
		project, err := s.site.Project(repo.Name, "")
		var kind sandbox.Kind
		if err == nil {
			kind, err = project.SandboxKind(ctx)
		}
		if err != nil {
			slog.Warn("issues will block until the sandbox works", "repo", repo.Name, "error", err)
		} else if kind.Name() == sandbox.Host {
			slog.Warn(sandbox.HostWarning, "repo", repo.Name)
		}
	}
}
