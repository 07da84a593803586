package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
)

// diffJSON is the output of `drover diff --json`.
type diffJSON struct {
	Change *pipeline.ChangeStatus `json:"change"`
	Diff   string                 `json:"diff"`
}

func newDiff(a *app) *cobra.Command {
	command := &cobra.Command{Use: "diff ISSUE", Short: "Show an issue's latest work, pushed or not, against its base", Args: cobra.ExactArgs(1)}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.lookAt(command, args[0], func(ctx context.Context, s *session, issue pipeline.IssueID) error {
			status, err := s.status(ctx, issue)
			if err != nil {
				return err
			}
			if status.Change == nil {
				return fmt.Errorf("%s has no change yet: it is in %s", issue, status.State)
			}
			if err = printDiff(ctx, s.site.Store, status.Change, out); errors.Is(err, artifact.ErrNotFound) {
				return fmt.Errorf("the diff of %s is not in the artifact store: it is past artifact_retention, or `artifacts` names another store", issue)
			}
			return err
		})
	}
	return command
}

func printDiff(ctx context.Context, store *artifact.Store, change *pipeline.ChangeStatus, out *printer) error {
	if out.json {
		diff, err := store.GetBytes(ctx, artifact.Key(change.Diff))
		if err != nil {
			return err
		}
		return out.print(diffJSON{change, string(diff)}, "")
	}
	w := rawOutput()
	_, err := store.CopyTo(ctx, artifact.Key(change.Diff), w)
	return errors.Join(err, w.Close())
}
