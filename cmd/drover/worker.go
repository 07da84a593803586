package main

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
)

func init() { commands = append(commands, newWorker) }

func newWorker(a *app) *cobra.Command {
	var names []string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run workers only",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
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
			if !slices.Equal(queues, []protocol.Queue{protocol.ControlQueue}) {
				warnOfSandboxes(ctx, s)
			}
			slog.Info("ready", "queues", queues)
			<-ctx.Done()
			slog.Info("draining")
			return nil
		},
	}
	command.Flags().StringSliceVar(&names, "queues", []string{"control", "agents", "gates"}, "the task queues to serve")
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
