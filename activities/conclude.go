package activities

import (
	"context"
	"errors"
	"strings"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/receipt"
	"github.com/drover/drover/internal/render"
)

// ConcludeInput is the input of Conclude.
type ConcludeInput struct {
	Job
	Grounds     receipt.Grounds `json:"grounds"`
	Branch      string          `json:"branch"`
	PullRequest int             `json:"pull_request"`
	Body        string          `json:"body"`
}

// NewConcludeInput takes the input from a state.
func NewConcludeInput(job Job, s *pipeline.State) ConcludeInput {
	return ConcludeInput{Job: job, Grounds: receipt.GroundsOf(s), Branch: s.Publication.Branch, PullRequest: s.Publication.PullRequest, Body: render.PullRequest(s)}
}

// conclude leaves the receipt, closes the issue and deletes the branch.
func (t *task) conclude(ctx context.Context, in ConcludeInput) (pipeline.Concluded, error) {
	concluded, err := receipt.Write(ctx, t.repo, t.Issue, in.Grounds)
	if err != nil {
		return concluded, err
	}
	api, err := t.repo.API()
	if err != nil {
		return concluded, err
	}
	if _, err := rewrite(ctx, api, in.PullRequest, in.Body+render.ReceiptLine(t.Issue, concluded.Digest)); err != nil {
		return concluded, err
	}
	chores := []error{api.CloseIssue(ctx, t.Issue.Number)}
	if t.repo.DeleteBranch {
		chores = append(chores, api.DeleteBranch(ctx, in.Branch, in.Grounds.Head))
	}
	// The work has landed. What the forge will not tidy is worth a remark, not a stop.
	for _, err := range chores {
		_, refused := errors.AsType[*forge.Refusal](err)
		switch {
		case refused, errors.Is(err, forge.ErrHeadMoved), errors.Is(err, forge.ErrGone):
			concluded.Remark = strings.TrimPrefix(concluded.Remark+"; "+err.Error(), "; ")
		case err != nil:
			return concluded, err
		}
	}
	return concluded, nil
}
