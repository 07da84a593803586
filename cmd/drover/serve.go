package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/web"
)

func newServe(a *app) *cobra.Command {
	var names []string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run Temporal, its Web UI, all workers, polling, webhooks and the dashboard",
		Long:  "Run Temporal, its Web UI, all workers, polling, webhooks and the dashboard.\nSIGHUP reloads the configuration.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			hangups := catchHangups()
			queues, err := parseQueues(names)
			if err != nil {
				return err
			}
			if !slices.Contains(queues, protocol.ControlQueue) {
				return usagef("--queues: serve needs control; use `drover worker` for the others")
			}
			cfg, err := a.requireConfig()
			if err != nil {
				return err
			}
			return serve(command.Context(), cfg, sessionOptions{command: "serve", queues: queues}, func(ctx context.Context, s *session) error {
				s.stayUp(ctx, hangups)
				return nil
			})
		},
	}
	command.Flags().StringSliceVar(&names, "queues", []string{"control", "agents", "gates"}, "the task `QUEUES` to serve; control must be among them")
	return command
}

// serve runs Temporal, the workers and the pages for as long as the function does, which finds the dashboard at s.host.DashboardURL.
func serve(ctx context.Context, cfg *config.Config, options sessionOptions, while func(context.Context, *session) error) error {
	token, err := web.Token(cfg)
	if err != nil {
		return usageError{err}
	}
	pages, err := listen(ctx, "listen", cfg.Listen)
	if err != nil {
		if host, ok := currentHost(cfg); ok && host.AllWorkers {
			return alreadyServed(cfg, host)
		}
		return err
	}
	defer pages.close()
	hooks := pages
	if cfg.WebhookListen != "" {
		if hooks, err = listen(ctx, "webhook_listen", cfg.WebhookListen); err != nil {
			return err
		}
		defer hooks.close()
	}
	s, err := openDaemon(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer s.close()

	webhooks := http.NewServeMux()
	s.pollers.Webhooks(ctx, webhooks)
	hooks.routes.Handle("/webhook/", webhooks)
	pages.routes.HandleFunc("GET /healthz", s.health)
	pages.routes.Handle("/", web.New(web.Options{
		Site: s.site, Client: s.client, Status: s.status, TemporalUI: s.temporalUI(), Token: token, Operator: whoAmI(), Metrics: s.telemetry.Handler(),
	}))
	defer pages.serve()()
	if hooks != pages {
		defer hooks.serve()()
	}
	s.host.DashboardURL = pages.url()
	slog.Info("ready", "listen", pages.url(), "temporal", s.host.TemporalAddress, "temporal_ui", s.host.UIURL, "repos", len(cfg.Repos))
	return while(ctx, s)
}

// temporalUI is the namespace's address in the Web UI, if there is one.
func (s *session) temporalUI() string {
	root := strings.TrimRight(s.host.UIURL, "/")
	if root == "" {
		return ""
	}
	return root + "/namespaces/" + url.PathEscape(s.namespace)
}
