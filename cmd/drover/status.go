package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

func newStatus(a *app) *cobra.Command {
	command := &cobra.Command{Use: "status ISSUE", Short: "Show an issue's state, the reason for it, and what a person can do", Args: cobra.ExactArgs(1)}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.lookAt(command, args[0], func(ctx context.Context, s *session, issue pipeline.IssueID) error {
			status, err := s.status(ctx, issue)
			if err != nil {
				return err
			}
			return out.print(status, render.Status(status))
		})
	}
	return command
}

// status asks the workflow or, once Temporal has forgotten it, reads the run's record.
func (s *session) status(ctx context.Context, issue pipeline.IssueID) (pipeline.Status, error) {
	status, err := s.client.Status(ctx, issue)
	if !errors.Is(err, client.ErrNoWorkflow) {
		return status, err
	}
	records, readErr := s.site.Records(ctx, site.IssueFolder(site.RecordsFolder, issue))
	if readErr != nil || len(records) == 0 {
		return status, cmp.Or(readErr, err)
	}
	return records[len(records)-1].Status, nil
}
