package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

const (
	// lastWordTries carries the final write over most of an hour, since none follows it.
	lastWordTries = 100
	// endingTimeout lets a cancelled run close though no worker serves its queues.
	endingTimeout = 10 * time.Minute
)

// ending is the context of an activity that follows the run's end.
func (r *issueRun) ending(ctx workflow.Context, summary string) workflow.Context {
	options := r.options(protocol.ControlQueue, summary)
	options.ScheduleToCloseTimeout = endingTimeout
	return workflow.WithActivityOptions(ctx, options)
}

// withdraw keeps the forge from merging what a person has called off.
func (r *issueRun) withdraw(ctx workflow.Context) {
	if !r.state.EndedInQueue() {
		return
	}
	in := activities.NewMergeInput(r.job(pipeline.Step{}), &r.state)
	if err := workflow.ExecuteActivity(r.ending(ctx, "taking the pull request out of the merge queue"), activities.Merge, in).Get(ctx, nil); err != nil {
		r.apply(ctx, pipeline.StillQueued{Cause: activities.SetbackOf(err).Failure.Cause})
	}
}

// finish leaves the last word on the forge, and the run's record in the store.
func (r *issueRun) finish(ctx workflow.Context) {
	r.projection.closing = true
	waitUntil(ctx, func() bool { return r.projection.closed })
	archived := workflow.ExecuteActivity(r.ending(ctx, "keeping the run's record"), activities.Archive, activities.NewArchiveInput(r.job(pipeline.Step{}), &r.state))
	if r.outOfDate() {
		r.write(ctx, lastWordTries)
	}
	if err := archived.Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("the run's record was not kept", "error", err)
	}
	waitUntil(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
}
