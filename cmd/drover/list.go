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
	flags.StringVar(&filter.Repo, "repo", "", "only this `REPO`")
	state := flags.String("state", "", "only runs in this `STATE`")
	flags.BoolVar(&filter.Open, "open", false, "leave out those that have ended")
	flags.IntVar(&filter.Limit, "limit", 0, "read only the newest `N` runs, open ones first (default all)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		filter.State = pipeline.Stage(strings.ToLower(*state))
		if filter.State != "" && !slices.Contains(pipeline.Stages(), filter.State) {
			return usagef("--state: %q is no state; choose from %v", *state, pipeline.Stages())
		}
		if filter.Limit < 0 {
			return usagef("--limit is a number of runs, such as 20")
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
