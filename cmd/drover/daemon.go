package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/sandbox"
)

// openDaemon starts the workers of `serve`, `worker` or the demo.
func openDaemon(ctx context.Context, cfg *config.Config, options sessionOptions) (*session, error) {
	if err := git.CheckVersion(ctx); err != nil {
		return nil, err
	}
	s, err := openSession(ctx, cfg, options)
	if err == nil {
		s.warnOfSandboxes(ctx)
	}
	return s, err
}

func parseQueues(names []string) ([]protocol.Queue, error) {
	var queues []protocol.Queue
	for _, name := range names {
		queue := protocol.Queue("drover-" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "drover-"))
		if !slices.Contains(protocol.Queues(), queue) {
			return nil, usagef("--queues: %q is no queue; choose from control, agents and gates", name)
		}
		if !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	if len(queues) == 0 {
		return nil, usagef("--queues is empty; choose from control, agents and gates")
	}
	return queues, nil
}

// warnOfSandboxes says now what an operator would else learn from the first blocked issue.
func (s *session) warnOfSandboxes(ctx context.Context) {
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
