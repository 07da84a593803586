package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/report"
	"github.com/drover/drover/internal/site"
)

func newReport(a *app) *cobra.Command {
	command := &cobra.Command{Use: "report", Short: "Show outcomes, cost, time and what keeps failing", Args: cobra.NoArgs}
	flags, out := command.Flags(), newPrinter(command)
	repo := flags.String("repo", "", "only this `REPO`")
	when := flags.String("since", "", "only runs started since `WHEN`: an age such as 30d, or a date such as 2026-01-31")
	asCSV := flags.Bool("csv", false, "print CSV")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if *asCSV && out.json {
			return usagef("choose one of --csv and --json")
		}
		var since time.Time
		if *when != "" {
			if since, err = report.ParseSince(*when, time.Now()); err != nil {
				return usagef("--since: %w", err)
			}
		}
		return a.look(command, func(ctx context.Context, s *session) error {
			runs, err := allRuns(ctx, s, *repo)
			if err != nil {
				return err
			}
			measures := report.New(runs, since)
			if measures.Runs == 0 {
				fmt.Fprintf(os.Stderr, "No such runs in %s.\n", s.where())
			}
			if *asCSV {
				return measures.WriteCSV(os.Stdout)
			}
			return out.print(measures, measures.Table())
		})
	}
	return command
}

// allRuns wakes no workflow. Records come first: each is a run's last word, and outlives Temporal's retention.
func allRuns(ctx context.Context, s *session, repo string) ([]pipeline.Summary, error) {
	// One that is no longer configured still has its history.
	if configured, err := s.site.Config().Repo(repo); err == nil {
		repo = configured.Name
	}
	folder := site.RecordsFolder
	if repo != "" {
		folder = folder.Join(url.PathEscape(repo))
	}
	listed, err := s.client.List(ctx, client.Filter{Repo: repo})
	if err != nil {
		return nil, err
	}
	records, err := s.site.Records(ctx, folder)
	if err != nil {
		return nil, fmt.Errorf("reading the records of ended runs: %w", err)
	}
	var runs []pipeline.Summary
	for _, record := range records {
		runs = append(runs, record.Summary)
	}
	return append(runs, listed...), nil
}
