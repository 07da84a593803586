package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config"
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
			var refusals []error
			for _, repo := range repos {
				decided, err := s.client.DecideRepo(ctx, repo, decision)
				if err != nil {
					return err
				}
				if err := reportDecision(out, repo, decided); err != nil {
					refusals = append(refusals, err)
				}
			}
			// Among many, those that were already so are no failure.
			if len(refusals) == len(repos) {
				return errors.Join(refusals...)
			}
			for _, refusal := range refusals {
				fmt.Fprintln(os.Stderr, refusal)
			}
			return nil
		})
	}
	return command
}

// chooseRepos is the repository that was named, or all that are configured.
func chooseRepos(cfg *config.Config, args []string) ([]string, error) {
	if len(args) == 1 {
		repo, err := cfg.Repo(args[0])
		switch {
		case err == nil:
			return []string{repo.Name}, nil
		case strings.HasPrefix(args[0], "local/"): // a task file's repository is in no config
			return args, nil
		}
		return nil, usageError{err}
	}
	var names []string
	for _, repo := range cfg.Repos {
		names = append(names, repo.Name)
	}
	if len(names) == 0 {
		return nil, usagef("no repository is configured; name one, or give --config")
	}
	return names, nil
}
