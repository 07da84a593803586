package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

var decisionHelp = map[pipeline.DecisionKind]string{
	pipeline.Unblock: "Reset a blocked issue's breaker, and carry on where it stopped",
	pipeline.Retry:   "Give a stopped issue new rounds",
	pipeline.Approve: "Approve the request with this id",
	pipeline.Reject:  "Reject the request with this id; the note becomes a finding",
	pipeline.Steer:   "Give guidance to the issue's next agent runs",
	pipeline.Cancel:  "End an issue's run; its work is kept, and nothing is undone",
}

func newDecide(a *app, kind pipeline.DecisionKind) *cobra.Command {
	decision := pipeline.Decision{Kind: kind, By: whoAmI()}
	command := &cobra.Command{Use: string(kind) + " ISSUE", Short: decisionHelp[kind], Args: cobra.ExactArgs(1)}
	flags, out := command.Flags(), newPrinter(command)
	flags.StringVarP(&decision.Note, "message", "m", "", "a `NOTE` on why, which agents are shown")
	switch kind {
	case pipeline.Approve, pipeline.Reject:
		flags.StringVar(&decision.ID, "id", "", "the request's `ID`, from drover status")
		_ = command.MarkFlagRequired("id")
	case pipeline.Retry:
		flags.BoolVar(&decision.Fresh, "fresh", false, "start again from the survey")
		flags.Float64Var(&decision.BudgetUSD, "budget", 0, "the issue's new total, in `USD`")
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if math.IsNaN(decision.BudgetUSD) || math.IsInf(decision.BudgetUSD, 0) || command.Flags().Changed("budget") && decision.BudgetUSD <= 0 {
			return usagef("--budget is the issue's new total in US dollars, such as 40")
		}
		if kind == pipeline.Steer && strings.TrimSpace(decision.Note) == "" {
			return usagef("steer needs the guidance, as -m NOTE")
		}
		return a.lookAt(command, args[0], func(ctx context.Context, s *session, issue pipeline.IssueID) error {
			decision.Note = s.site.Redactor().String(decision.Note)
			decided, err := s.client.Decide(ctx, issue, decision)
			if errors.Is(err, client.ErrNoWorkflow) {
				var status pipeline.Status
				status, err = s.status(ctx, issue)
				decided = pipeline.Decided{Decision: decision, At: time.Now(), Refused: "the issue has ended as " + string(status.State)}
			}
			if err != nil {
				return err
			}
			accepted, refusal := verdictOn(issue.String(), decided)
			if err := errors.Join(out.print(decided, accepted), refusal); err != nil {
				return err
			}
			switch {
			case s.workers == nil && kind == pipeline.Cancel:
				awaitWindingUp(ctx, s, issue)
			case s.workers != nil && kind != pipeline.Cancel:
				fmt.Fprintln(os.Stderr, "No worker is running, so it takes effect with the next `drover serve` or `drover run`.")
			}
			return nil
		})
	}
	return command
}

// awaitWindingUp lets a running agent save its work, so that `drover diff` shows it as soon as `cancel` returns.
func awaitWindingUp(ctx context.Context, s *session, issue pipeline.IssueID) {
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.client.AwaitClose(ctx, issue); err != nil {
		fmt.Fprintln(os.Stderr, "The run is still winding up, so `drover diff` may not show its last work yet.")
	}
}

// verdictOn words a decision: as a line if it was accepted, and else as an error.
func verdictOn(subject string, decided pipeline.Decided) (accepted string, refusal error) {
	if decided.Refused != "" {
		return "", fmt.Errorf("%s: %s refused: %s", subject, decided.Kind, render.Plain(decided.Refused))
	}
	return fmt.Sprintf("%s: %s accepted\n", subject, decided.Kind), nil
}
