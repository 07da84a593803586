package main

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
)

func newWorker(a *app) *cobra.Command {
	var names []string
	var address string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run workers only",
		Long:  "Run workers only. SIGHUP reloads the configuration.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, hangups := command.Context(), catchHangups()
			queues, err := parseQueues(names)
			if err != nil {
				return err
			}
			cfg, err := a.requireConfig()
			if err != nil {
				return err
			}
			if err := git.CheckVersion(ctx); err != nil {
				return err
			}
			s, err := openSession(ctx, cfg, sessionOptions{command: "worker", queues: queues})
			if err != nil {
				return err
			}
			defer s.close()
			warnOfSandboxes(ctx, s)
			ready := slog.With("queues", queues)
			if address != "" {
				probes := http.NewServeMux()
				probes.HandleFunc("GET /healthz", s.health)
				probes.Handle("GET /metrics", s.telemetry.Handler())
				server, bound, err := listen(ctx, "--listen", address, probes)
				if err != nil {
					return err
				}
				defer func() { _ = server.Close() }()
				ready = ready.With("listen", "http://"+bound)
			}
			ready.Info("ready")
			s.stayUp(ctx, hangups)
			return nil
		},
	}
	command.Flags().StringSliceVar(&names, "queues", []string{"control", "agents", "gates"}, "the task queues to serve")
	command.Flags().StringVar(&address, "listen", "", "serve /healthz and /metrics at this `ADDRESS`, such as 127.0.0.1:8421")
	return command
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
