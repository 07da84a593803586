package activities

import (
	"context"

	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
)

// ObserveInput is the input of Observe.
type ObserveInput struct {
	Job
	Known observe.Request `json:"known"`
}

// NewObserveInput takes the input from a state.
func NewObserveInput(job Job, s *pipeline.State) ObserveInput {
	return ObserveInput{Job: job, Known: observe.NewRequest(s)}
}

func (t *task) observe(ctx context.Context, in ObserveInput) (pipeline.Observed, error) {
	return observe.Look(ctx, t.repo, t.shelf, in.Known)
}
