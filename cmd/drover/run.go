package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

func newRun(a *app) *cobra.Command {
	var task config.Local
	command := &cobra.Command{
		Use:   "run ISSUE|TASK.md",
		Short: "Work on one issue or task file in the foreground",
		Long: "Work on one issue in the foreground; it needs no label. Given a task file, work on a local repository,\n" +
			"with no config or forge, and leave the result on a new branch. Run it again after Ctrl-C, and it carries on.",
		Example: "  drover run acme/api#42\n  drover run TASK.md --gate 'go test ./...'",
		Args:    cobra.ExactArgs(1),
	}
	flags, out := command.Flags(), newPrinter(command)
	flags.StringVar(&task.Dir, "repo", ".", "the repository `DIR` of a task file")
	flags.StringArrayVar(&task.Gates, "gate", nil, "a `CMD` that a task's change must pass; may be repeated")
	flags.StringVar(&task.Agent, "agent", "", "the `AGENT` for a task: claude, codex, or the name of a configured one")
	flags.StringVar(&task.Sandbox, "sandbox", "", "the sandbox `KIND`: auto, docker, bwrap or host")

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := git.CheckVersion(ctx); err != nil {
			return err
		}
		var cfg *config.Config
		var in protocol.IssueInput
		var err error
		switch {
		case isTaskFile(args[0]):
			cfg, in, err = a.prepareTask(ctx, args[0], task)
		case flags.Changed("repo") || flags.Changed("gate") || flags.Changed("agent"):
			err = usagef("--repo, --gate and --agent are for a task file; an issue takes its settings from drover.yaml")
		default:
			cfg, in, err = a.prepareIssue(args[0], task.Sandbox)
		}
		if err != nil {
			return err
		}
		return run(ctx, cfg, in, out)
	}
	return command
}

func isTaskFile(arg string) bool {
	_, err := os.Stat(arg)
	return err == nil || !looksLikeIssue(arg)
}

func (a *app) prepareIssue(arg, sandboxKind string) (*config.Config, protocol.IssueInput, error) {
	cfg, err := a.requireConfig()
	if err != nil {
		return nil, protocol.IssueInput{}, err
	}
	issue, err := parseIssue(cfg, arg)
	if err != nil {
		return nil, protocol.IssueInput{}, err
	}
	repo, err := cfg.Repo(issue.Repo)
	if err == nil {
		_, err = cfg.WithSandbox(repo, sandboxKind)
	}
	if err != nil {
		return nil, protocol.IssueInput{}, usageError{err}
	}
	return cfg, protocol.IssueInput{Repo: issue.Repo, Number: issue.Number, Sandbox: sandboxKind}, nil
}

func run(ctx context.Context, cfg *config.Config, in protocol.IssueInput, out *printer) error {
	issue := in.ID()
	s, err := openSession(ctx, cfg, sessionOptions{command: "run", queues: protocol.Queues(), only: issue, private: in.Private})
	if err != nil {
		return err
	}
	defer s.close()

	progress := newProgress(out.json)
	status, err := s.start(ctx, in)
	if err == nil {
		status, err = progress.follow(ctx, s.client, issue, status)
	}
	if err == nil && status.State.Ended() {
		err = s.client.AwaitClose(ctx, issue) // the last comment and the record are still to be written
	}
	if ctx.Err() != nil {
		return errors.New("interrupted; the work so far is kept, and the same command carries on with it")
	}
	if err != nil {
		return err
	}
	if err := out.print(status, "\n"+render.Status(status)); err != nil {
		return err
	}
	switch {
	case status.State.Stopped():
		return exitStatus(exitStopped)
	case status.State == pipeline.StageMerged, status.State == pipeline.StageDelivered:
		return nil
	}
	return exitStatus(exitFailed)
}

// start begins a run of the issue, or joins the one that is open.
func (s *session) start(ctx context.Context, in protocol.IssueInput) (pipeline.Status, error) {
	c, issue := s.client, in.ID()
	status, err := c.Status(ctx, issue)
	switch {
	case errors.Is(err, client.ErrNoWorkflow):
	case err != nil:
		return status, err
	case status.State.Ended():
		if err := c.AwaitClose(ctx, issue); err != nil {
			return status, err
		}
		if status.State != pipeline.StageMerged {
			break
		}
		// A new run would end at once as closed, and take the merge's place in `status`, `list` and `report`.
		if open, err := s.isOpen(ctx, issue); err != nil {
			return status, fmt.Errorf("%s is merged already, and the forge did not say whether it was reopened: %w", issue, err)
		} else if !open {
			fmt.Fprintln(os.Stderr, "drover: it is merged already; reopen the issue to start another run")
			return status, nil
		}
	default:
		if in.Sandbox != "" {
			fmt.Fprintln(os.Stderr, "drover: joining the open run, which keeps the --sandbox that it was started with")
		}
		return status, c.Sync(ctx, issue)
	}
	if err := c.Start(ctx, in); err != nil {
		return status, err
	}
	return c.Status(ctx, issue)
}

func (s *session) isOpen(ctx context.Context, issue pipeline.IssueID) (bool, error) {
	project, err := s.site.Project(issue.Repo, "")
	if err != nil {
		return false, err
	}
	api, err := project.API()
	if err != nil {
		return false, err
	}
	found, err := api.Issue(ctx, issue.Number)
	return found.Open, err
}
