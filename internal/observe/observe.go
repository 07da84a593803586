// Package observe reads the forge, and reports what is true of an issue now.
// Only trusted people's words get through it.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// Request is what the workflow already knows.
type Request struct {
	// Policy is the digest of the whole policy, limits included.
	Policy  string              `json:"policy,omitempty"`
	Base    string              `json:"base,omitempty"`
	Deliver bool                `json:"deliver,omitempty"`
	Text    *pipeline.IssueText `json:"text,omitempty"`
	Heard   pipeline.Heard      `json:"heard"`
	// Unstarted says that no work has begun, so dependencies and edits still count.
	Unstarted bool  `json:"unstarted,omitempty"`
	Needs     []int `json:"needs,omitempty"`

	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	// Fork is the commit at which the branch left the base.
	Fork        string           `json:"fork,omitempty"`
	PullRequest int              `json:"pull_request,omitempty"`
	HasCI       bool             `json:"has_ci,omitempty"`
	Reran       []pipeline.Check `json:"reran,omitempty"`
}

// NewRequest takes from a state what a look needs.
func NewRequest(s *pipeline.State) Request {
	pub := &s.Publication
	return Request{
		Policy: pipeline.Digest(s.Policy), Base: s.Policy.Base, Deliver: s.Policy.Deliver, Text: s.Text, Heard: s.Heard,
		Unstarted: s.Survey == nil, Needs: s.Needs,
		Branch: pub.Branch, Head: pub.Head, Fork: pub.Base, PullRequest: pub.PullRequest, HasCI: s.Survey != nil && s.Survey.HasCI, Reran: pub.Reran,
	}
}

type look struct {
	Request
	*Trust
	project *site.Project
	api     forge.Forge
	shelf   site.Shelf
	number  int
	seen    pipeline.Observed
}

// Look reads the issue and its pull request.
func Look(ctx context.Context, project *site.Project, shelf site.Shelf, request Request) (pipeline.Observed, error) {
	api, err := project.API()
	if err != nil {
		return pipeline.Observed{}, err
	}
	l := &look{Request: request, Trust: NewTrust(project, api), project: project, api: api, shelf: shelf, number: shelf.Issue.Number}
	l.seen.Reread = request.Heard.Reread
	ctx = forge.OneLook(ctx)
	if err = l.policy(ctx); err == nil {
		err = l.everything(ctx)
	}
	return l.seen, err
}

// policy fixes the base for the whole run: a change cannot follow a default branch that is switched.
func (l *look) policy(ctx context.Context) error {
	if l.Base == "" {
		repository, err := l.api.Repository(ctx)
		if err != nil {
			return err
		}
		l.Base, l.Deliver = cmp.Or(l.project.Base, repository.DefaultBranch), repository.Delivers
	}
	if policy := l.project.Policy(l.Base, l.Deliver); pipeline.Digest(policy) != l.Policy {
		l.seen.Policy = &policy
	}
	return nil
}

func (l *look) everything(ctx context.Context) error {
	issue, err := l.api.Issue(ctx, l.number)
	switch {
	case errors.Is(err, forge.ErrGone):
		return l.end(pipeline.StageClosed, forge.ErrGone.Error())
	case errors.Is(err, forge.ErrNotFound):
		return l.end(pipeline.StageClosed, fmt.Sprintf("%d is not the number of an issue", l.number))
	case err != nil:
		return err
	}
	pull, err := l.pullRequest(ctx, issue)
	switch {
	case err != nil:
		return err
	case pull != nil && pull.Merged:
		l.seen.Merge = &pipeline.Merge{Commit: pull.MergeCommit, By: cmp.Or(pull.MergedBy, "someone"), Head: pull.Head}
		return nil
	case pull != nil && !pull.Open:
		return l.end(pipeline.StageClosed, fmt.Sprintf("pull request %d was closed without merging", pull.Number))
	case !issue.Open:
		return l.end(pipeline.StageClosed, "the issue was closed")
	}

	label, err := l.label(ctx)
	if err != nil || l.seen.End != nil {
		return err
	}
	l.readLabels(issue.Labels)
	if l.Text != nil && l.Text.URL != "" && l.Text.URL != issue.URL {
		l.seen.Moved = issue.URL
	}
	comments, err := l.api.Comments(ctx, l.number)
	if err != nil {
		return err
	}
	if err := l.freeze(ctx, issue, label, comments); err != nil {
		return err
	}
	if l.seen.IssueComment, err = l.hear(ctx, l.number, comments, l.Heard.IssueComment); err != nil {
		return err
	}
	if err := l.dependencies(ctx); err != nil {
		return err
	}
	return l.branch(ctx, issue, pull)
}

func (l *look) end(stage pipeline.Stage, reason string) error {
	l.seen.End = &pipeline.Ending{Stage: stage, Reason: reason}
	return nil
}

// pullRequest reads again if the issue is closed: a merge closes it, and the forge may show the one before the other.
func (l *look) pullRequest(ctx context.Context, issue forge.Issue) (*forge.PullRequest, error) {
	if l.PullRequest == 0 {
		return nil, nil
	}
	const tries = 4
	for try := 1; ; try++ {
		pull, err := l.api.PullRequest(ctx, l.PullRequest)
		if err != nil || issue.Open || !pull.Open || try == tries {
			return &pull, err
		}
		select {
		case <-time.After(500 * time.Millisecond):
			ctx = forge.OneLook(ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// label follows the trigger label by its events, whose ids only rise, so a stale reply ends nothing.
func (l *look) label(ctx context.Context) (forge.LabelEvent, error) {
	event, err := l.api.LabelEvent(ctx, l.number, l.project.Label)
	if errors.Is(err, forge.ErrNotFound) {
		return event, nil
	}
	if err != nil || event.ID <= l.Heard.LabelEvent {
		return event, err
	}
	switch {
	case l.Heard.Vouched && (l.Text == nil || event.Added):
		l.seen.LabelEvent = event.ID // a person started this run, so the label must not start another
	case event.Added:
		return event, l.end(pipeline.StageCancelled, fmt.Sprintf("the label %s was removed, and %s added it again", l.project.Label, event.Actor))
	default:
		return event, l.end(pipeline.StageCancelled, fmt.Sprintf("%s removed the label %s", event.Actor, l.project.Label))
	}
	return event, nil
}

func (l *look) readLabels(labels forge.Labels) {
	const most = 30
	facts := &l.seen.Facts
	for _, label := range labels {
		if !strings.EqualFold(label, l.project.Label) && (len(facts.Labels) < most || pipeline.IsStateLabel(label)) {
			facts.Labels = append(facts.Labels, label)
		}
	}
	if i := slices.IndexFunc(l.project.PriorityLabels, labels.Has); i >= 0 {
		facts.Priority = i - len(l.project.PriorityLabels)
	}
}
