package activities

import (
	"context"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// PullInput is the input of OpenPullRequest.
type PullInput struct {
	Job
	Branch string `json:"branch"`
	// Number is set if the pull request exists, and only its text is to be brought up to date.
	Number int    `json:"number,omitempty"`
	Title  string `json:"title"`
	Body   string `json:"body"`
}

// NewPullInput takes the input from a state.
func NewPullInput(job Job, s *pipeline.State) PullInput {
	return PullInput{Job: job, Branch: s.Publication.Branch, Number: s.Publication.PullRequest, Title: render.Title(s), Body: render.PullRequest(s)}
}

func (t *task) openPullRequest(ctx context.Context, in PullInput) (pipeline.Described, error) {
	api, err := t.repo.API()
	if err != nil {
		return pipeline.Described{}, err
	}
	if in.Number != 0 {
		pull, err := rewrite(ctx, api, in.Number, in.Body)
		return pipeline.Described{Number: in.Number, URL: pull.URL}, err
	}
	if err := t.permitted(); err != nil {
		return pipeline.Described{}, err
	}
	pull, err := api.OpenPullRequest(ctx, forge.Proposal{Branch: in.Branch, Base: t.Base, Title: in.Title, Body: in.Body, Draft: t.repo.Draft})
	return pipeline.Described{Number: pull.Number, URL: pull.URL}, err
}

// rewrite replaces a pull request's body, and keeps whatever title a person has given it.
func rewrite(ctx context.Context, api forge.PullRequests, number int, body string) (forge.PullRequest, error) {
	ctx = forge.OneLook(ctx)
	pull, err := api.PullRequest(ctx, number)
	if err == nil && pull.Body != body {
		err = api.EditPullRequest(ctx, number, pull.Title, body)
	}
	return pull, err
}

func (t *task) markReady(ctx context.Context, in BranchInput) (pipeline.Readied, error) {
	api, err := t.repo.API()
	if err == nil {
		err = api.MarkReady(ctx, in.PullRequest)
	}
	return pipeline.Readied{}, err
}
