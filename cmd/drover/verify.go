package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/receipt"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

// newVerify needs no Temporal: a receipt outlives the history of its run.
func newVerify(a *app) *cobra.Command {
	command := &cobra.Command{Use: "verify ISSUE", Short: "Recompute from git that what landed is what was checked", Args: cobra.ExactArgs(1)}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := a.requireConfig()
		if err != nil {
			return err
		}
		issue, err := parseIssue(cfg, args[0])
		if err != nil {
			return err
		}
		s, err := site.Open(command.Context(), cfg)
		if err != nil {
			return err
		}
		defer func() { _ = s.Close() }()
		project, err := s.Project(issue.Repo, "")
		if err != nil {
			return usageError{err}
		}
		report, err := receipt.Verify(command.Context(), project, issue)
		if err != nil {
			return err
		}
		if err := out.print(report, verificationText(report)); err != nil || report.Verified {
			return err
		}
		return exitStatus(exitFailed)
	}
	return command
}

func verificationText(report receipt.Report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, pull request #%d, commit %s\nreceipt %s\n\n", report.Issue, report.PullRequest, report.Commit, report.Digest)
	for _, check := range report.Checks {
		if check.Passed {
			fmt.Fprintf(&text, "ok      %s\n", check.Claim)
		} else {
			fmt.Fprintf(&text, "FAILED  %s: %s\n", check.Claim, render.OneLine(check.Reason, 600))
		}
	}
	switch {
	case !report.Verified:
		text.WriteString("\nNot verified.\n")
	case report.Receipt.Predicate.GatedAfterMerge:
		text.WriteString("\nVerified, but the gates ran on this tree only after the merge.\n")
	default:
		text.WriteString("\nVerified: what landed is what was checked.\n")
	}
	return render.Plain(text.String())
}
