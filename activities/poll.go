package activities

import (
	"context"
	"errors"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/poll"
)

// PollInput is the input of Poll.
type PollInput struct {
	Repo string `json:"repo"`
}

// poll runs until the worker stops, and Temporal then hands it to another.
func (a *Activities) poll(ctx context.Context, in PollInput) error {
	if a.Only != (pipeline.IssueID{}) {
		return a.decline()
	}
	defer startPulse(ctx, pollBeat).stop()
	ctx, cancel := untilDrained(ctx)
	defer cancel()
	err := a.Pollers.Run(ctx, in.Repo, 0)
	switch {
	case errors.Is(err, poll.ErrNotConfigured):
		return nil
	case errors.Is(err, errDrained):
		return applicationError(Setback{Failure: classify(err)})
	}
	return ctx.Err()
}
