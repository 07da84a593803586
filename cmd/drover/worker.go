package main

import (
	"log/slog"

	"github.com/spf13/cobra"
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
			var probes *endpoint
			if address != "" {
				if probes, err = listen(ctx, "--listen", address); err != nil {
					return err
				}
				defer probes.close()
			}
			s, err := openDaemon(ctx, cfg, sessionOptions{command: "worker", queues: queues})
			if err != nil {
				return err
			}
			defer s.close()
			ready := slog.With("queues", queues)
			if probes != nil {
				probes.routes.HandleFunc("GET /healthz", s.health)
				probes.routes.Handle("GET /metrics", s.telemetry.Handler())
				defer probes.serve()()
				ready = ready.With("listen", probes.url())
			}
			ready.Info("ready")
			s.stayUp(ctx, hangups)
			return nil
		},
	}
	command.Flags().StringSliceVar(&names, "queues", []string{"control", "agents", "gates"}, "the task `QUEUES` to serve")
	command.Flags().StringVar(&address, "listen", "", "serve /healthz and /metrics at this `ADDRESS`, such as 127.0.0.1:8421")
	return command
}
