package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// branch reads what drover has published.
func (l *look) branch(ctx context.Context, issue forge.Issue, pr *forge.PullRequest) error {
	if l.Head == "" {
		return nil
	}
	tips, err := l.tips(ctx)
	head := string(tips[l.Branch])
	l.seen.Facts.Head = head
	if err != nil || pr == nil {
		return err
	}
	pull := &pipeline.Pull{Base: pr.Base, BaseHead: string(tips[l.Base]), Draft: pr.Draft, Queued: pr.Queued}
	if i := slices.IndexFunc(l.project.HoldLabels, slices.Concat(pr.Labels, issue.Labels).Has); i >= 0 {
		pull.HoldLabel = l.project.HoldLabels[i]
	}
	protection, err := l.api.Protection(ctx, l.Base)
	if err != nil {
		return err
	}
	pull.MustBeUpToDate, pull.MergeQueue = protection.UpToDate && !protection.MergeQueue, protection.MergeQueue
	pull.Blocked = pr.Blocked && !protection.MergeQueue // a queue applies the rules itself
	if head == "" {
		// The forge closes a pull request whose branch is deleted, but may not have said so yet.
		l.seen.Facts.Head, head = pr.Head, pr.Head
	}
	if pull.CI, err = l.ci(ctx, head, pull.BaseHead, protection); err != nil {
		return err
	}
	if err := l.reviews(ctx, pull, pr, protection); err != nil {
		return err
	}
	comments, err := l.api.Comments(ctx, pr.Number)
	if err != nil {
		return err
	}
	l.seen.Facts.Pull = pull
	l.seen.PullComment, err = l.hear(ctx, pr.Number, comments, l.Heard.PullComment)
	return err
}

// tips asks git, since a forge's API lags behind a push.
func (l *look) tips(ctx context.Context) (map[string]git.Hash, error) {
	mirror, err := l.project.Mirror()
	if err != nil {
		return nil, err
	}
	return mirror.RemoteBranches(ctx, "")
}

// Summary is what the rules know of one attempt of a check.
func Summary(check forge.Check) pipeline.Check {
	return pipeline.Check{ID: fmt.Sprintf("%s/%d", check.Source, check.ID), Name: check.Name, State: pipeline.CheckState(check.State)}
}

func (l *look) ci(ctx context.Context, head, base string, protection forge.Protection) (pipeline.CI, error) {
	required := protection.RequiredChecks
	switch l.project.CI.Checks.Mode {
	case config.ChecksNone:
		return pipeline.CI{State: pipeline.CIAbsent, Reason: "ci.checks is none"}, nil
	case config.ChecksNamed:
		required = l.project.CI.Checks.Names
	}
	onHead, err := l.api.Checks(ctx, head)
	red := slices.ContainsFunc(onHead, func(c forge.Check) bool { return c.State == forge.Failed })
	mayHaveNone := len(onHead) == 0 && len(required) == 0 && !l.HasCI
	var onBase, onFork []forge.Check
	if err == nil && (red || mayHaveNone) {
		onBase, err = l.api.Checks(ctx, base)
	}
	if err == nil && red && l.Fork != base {
		onFork, err = l.api.Checks(ctx, l.Fork)
	}
	if errors.Is(err, forge.ErrForbidden) {
		return pipeline.CI{State: pipeline.CIUnreadable, Reason: "CI cannot be read: " + err.Error()}, nil
	}
	checks := pipeline.Checks{Head: summarise(onHead), Base: summarise(onBase), Fork: summarise(onFork), Defined: l.HasCI, Reran: l.Reran}
	for _, pattern := range required {
		before := len(checks.Required)
		for _, check := range onHead {
			if check.Matches(pattern) {
				checks.Required = append(checks.Required, check.Name)
			}
		}
		if len(checks.Required) == before {
			checks.Required = append(checks.Required, pattern)
		}
	}
	return checks.Judge(), err
}

func summarise(checks []forge.Check) []pipeline.Check {
	summary := make([]pipeline.Check, len(checks))
	for i, check := range checks {
		summary[i] = Summary(check)
	}
	return summary
}
