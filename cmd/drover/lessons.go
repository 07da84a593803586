package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

func newLessons(a *app) *cobra.Command {
	command := newLessonsList(a, "lessons", "List, add and remove the tips that agents are given")
	command.AddCommand(newLessonsList(a, "list", "List what a repository has learned, or all"), newLessonsAdd(a), newLessonsRemove(a))
	return command
}

func newLessonsList(a *app, name, help string) *cobra.Command {
	command := &cobra.Command{Use: name + " [REPO]", Short: help, Args: cobra.MaximumNArgs(1)}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.lookAtLessons(command, args, func(ctx context.Context, s *session, repos []string) error {
			var listings []lessons.Listing
			for _, repo := range repos {
				book, err := s.client.Lessons(ctx, repo)
				if err != nil {
					return err
				}
				listings = append(listings, book.Listing(repo, s.learns(repo)))
			}
			return out.print(listings, render.Lessons(listings))
		})
	}
	return command
}

func newLessonsAdd(a *app) *cobra.Command {
	draft := lessons.Tip{Source: whoAmI()}
	command := &cobra.Command{Use: "add REPO TEXT", Short: "Add a tip", Args: cobra.ExactArgs(2)}
	out := newPrinter(command)
	command.Flags().StringArrayVar(&draft.Paths, "path", nil, "only for work on this file, folder or `GLOB`; may be repeated")
	command.Flags().StringVar(&draft.Category, "category", "", "only for issues with this `LABEL`")
	command.RunE = func(command *cobra.Command, args []string) error {
		draft.Text = args[1]
		// An empty book refuses what the real one would, with no server to start.
		if _, err := new(lessons.Book).Add(draft, time.Now()); err != nil {
			return usageError{err}
		}
		return a.lookAtLessons(command, args[:1], func(ctx context.Context, s *session, repos []string) error {
			if !s.learns(repos[0]) {
				return usagef("%s has `lessons: false`, so no agent would be given the tip; turn that on first", repos[0])
			}
			draft.Text = s.site.Redactor().String(draft.Text)
			tip, err := s.editLessons(ctx, repos[0], protocol.Edit{Add: &draft})
			if err != nil {
				return err
			}
			return out.print(tip, fmt.Sprintf("%s has the tip as %s.\n", repos[0], tip.ID))
		})
	}
	return command
}

// removedLesson is the JSON of `drover lessons remove`.
type removedLesson struct {
	Removed string `json:"removed"`
}

func newLessonsRemove(a *app) *cobra.Command {
	command := &cobra.Command{Use: "remove REPO ID|INPUT", Short: "Remove a tip, or stop giving an input up front", Args: cobra.ExactArgs(2)}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.lookAtLessons(command, args[:1], func(ctx context.Context, s *session, repos []string) error {
			if _, err := s.editLessons(ctx, repos[0], protocol.Edit{Remove: args[1]}); err != nil {
				return err
			}
			return out.print(removedLesson{args[1]}, fmt.Sprintf("Removed %s from %s.\n", args[1], repos[0]))
		})
	}
	return command
}

// lookAtLessons is look for the repository that was named, or for all.
func (a *app) lookAtLessons(command *cobra.Command, args []string, do func(context.Context, *session, []string) error) error {
	return a.look(command, func(ctx context.Context, s *session) error {
		repos, err := chooseRepos(s.site.Config(), args)
		if err != nil {
			return err
		}
		return do(ctx, s, repos)
	})
}

// learns is true of a task file's repository, which is in no config.
func (s *session) learns(name string) bool {
	repo, err := s.site.Config().Repo(name)
	return err != nil || repo.Lessons
}

func (s *session) editLessons(ctx context.Context, repo string, edit protocol.Edit) (lessons.Tip, error) {
	tip, err := s.client.EditLessons(ctx, repo, edit)
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return tip, fmt.Errorf("%s; `drover lessons %s` shows what there is", refusal.Message(), repo)
	}
	return tip, err
}
