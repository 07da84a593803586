package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/sandbox"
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
			return serveQueues(command.Context(), cfg, sessionOptions{command: "serve", queues: queues}, func(ctx context.Context, s *session) error {
				s.stayUp(ctx, hangups)
				return nil
			})
		},
	}
	command.Flags().StringSliceVar(&names, "queues", []string{"control", "agents", "gates"}, "the task queues to serve; control must be among them")
	return command
}

// serve runs everything for as long as the function does, which finds the dashboard at s.host.DashboardURL.
func serve(ctx context.Context, cfg *config.Config, command string, while func(context.Context, *session) error) error {
	return serveQueues(ctx, cfg, sessionOptions{command: command, queues: protocol.Queues()}, while)
}

func serveQueues(ctx context.Context, cfg *config.Config, options sessionOptions, while func(context.Context, *session) error) error {
	token, err := web.Token(cfg)
	if err != nil {
		return usageError{err}
	}
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	s, err := openSession(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer s.close()
	warnOfSandboxes(ctx, s)

	pages, hooks := http.NewServeMux(), http.NewServeMux()
	pages.HandleFunc("GET /healthz", s.health)
	pages.Handle("/", web.New(web.Options{
		Site: s.site, Client: s.client, Status: s.status, TemporalUI: s.temporalUI(), Token: token, Operator: whoAmI(), Metrics: s.telemetry.Handler(),
	}))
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
	s.host.DashboardURL = "http://" + address
	slog.Info("ready", "listen", "http://"+address, "temporal", s.host.TemporalAddress, "temporal_ui", s.host.UIURL, "repos", len(cfg.Repos))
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

// health is open to anyone, so the cause of a failure goes to the log alone.
func (s *session) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	if _, err := s.client.Temporal.CheckHealth(ctx, &temporalclient.CheckHealthRequest{}); err != nil {
		slog.Warn("Temporal failed its health check", "error", err)
		http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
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
	// The demo runs only its own script, and says so itself.
	if s.options.command == "demo" || slices.Equal(s.options.queues, []protocol.Queue{protocol.ControlQueue}) {
		return
	}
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
