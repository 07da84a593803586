package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

func newPause(a *app) *cobra.Command {
	return newRepoDecision(a, protocol.PauseDecision, "Start no more paid work in a repository, or in all; running steps finish")
}

func newResume(a *app) *cobra.Command {
	return newRepoDecision(a, protocol.ResumeDecision, "Resume a paused repository, or all, and unblock the issues that paused it")
}

func newRepoDecision(a *app, kind pipeline.DecisionKind, help string) *cobra.Command {
	decision := pipeline.Decision{Kind: kind, By: whoAmI()}
	command := &cobra.Command{Use: string(kind) + " [REPO]", Short: help, Args: cobra.MaximumNArgs(1)}
	out := newPrinter(command)
	command.Flags().StringVarP(&decision.Note, "message", "m", "", "a `NOTE` on why")
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.look(command, func(ctx context.Context, s *session) error {
			repos, err := chooseRepos(s.site.Config(), args)
			if err != nil {
				return err
			}
			decision.Note = s.site.Redactor().String(decision.Note)
			return decideRepos(ctx, s.client, repos, decision, out)
		})
	}
	return command
}

// repoDecided is one entry in the JSON of `drover pause` and `drover resume`.
type repoDecided struct {
	Repo string `json:"repo"`
	pipeline.Decided
}

// decideRepos says what was decided even if a later repository could not be reached.
func decideRepos(ctx context.Context, c *client.Client, repos []string, decision pipeline.Decision, out *printer) error {
	answers, text := []repoDecided{}, ""
	var refusals []error
	for _, repo := range repos {
		decided, err := c.DecideRepo(ctx, repo, decision)
		if err != nil {
			return errors.Join(out.print(answers, text), err)
		}
		accepted, refusal := verdictOn(repo, decided)
		answers, text = append(answers, repoDecided{repo, decided}), text+accepted
		if refusal != nil {
			refusals = append(refusals, refusal)
		}
	}
	if err := out.print(answers, text); err != nil || len(refusals) == len(repos) {
		return errors.Join(append(refusals, err)...)
	}
	// Among many, those that were already so are no failure.
	for _, refusal := range refusals {
		fmt.Fprintln(os.Stderr, refusal)
	}
	return nil
}
