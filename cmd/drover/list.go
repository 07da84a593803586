package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

func newList(a *app) *cobra.Command {
	var filter client.Filter
	command := &cobra.Command{Use: "list", Short: "List issues, those that need a person first", Args: cobra.NoArgs}
	flags, out := command.Flags(), newPrinter(command)
	flags.StringVar(&filter.Repo, "repo", "", "only this repository")
	state := flags.String("state", "", "only issues in this state")
	flags.BoolVar(&filter.Open, "open", false, "leave out those that have ended")
	flags.IntVar(&filter.Limit, "limit", 0, "at most this many (default all)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		filter.State = pipeline.Stage(strings.ToLower(*state))
		if filter.State != "" && !slices.Contains(pipeline.Stages(), filter.State) {
			return usagef("--state: %q is no state; choose from %v", *state, pipeline.Stages())
		}
		return a.look(command, func(ctx context.Context, s *session) error {
			if repo, err := s.site.Config().Repo(filter.Repo); err == nil {
				filter.Repo = repo.Name
			}
			runs, err := s.client.List(ctx, filter)
			if err != nil {
				return err
			}
			issues := client.Latest(runs)
			if len(issues) == 0 && !out.json {
				fmt.Fprintf(os.Stderr, "No such issues in %s.\n", s.where())
				return nil
			}
			return out.print(issues, render.List(issues))
		})
	}
	return command
}
