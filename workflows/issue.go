// Package workflows holds drover's Temporal workflows. They are deterministic,
// and leave every rule to the pipeline and every effect to an activity.
package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// Register adds every workflow to a worker or a replayer.
func Register(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflowWithOptions(issue, workflow.RegisterOptions{Name: protocol.IssueWorkflow})
	registry.RegisterWorkflowWithOptions(repo, workflow.RegisterOptions{Name: protocol.RepoWorkflow})
	registry.RegisterWorkflowWithOptions(budget, workflow.RegisterOptions{Name: protocol.BudgetWorkflow})
	registry.RegisterWorkflowWithOptions(lane, workflow.RegisterOptions{Name: protocol.LaneWorkflow})
	registerLessons(registry)
}

// issue takes one issue to a merged pull request. A failure becomes a state, so it never fails once begun.
func issue(ctx workflow.Context, in protocol.IssueInput) (pipeline.Summary, error) {
	// A cancelled run still has leases to give back and a comment to write.
	steady, _ := workflow.NewDisconnectedContext(ctx)
	run, err := newIssueRun(steady, in)
	if err != nil {
		return pipeline.Summary{}, err
	}
	run.cancelled = func() bool { return ctx.Err() != nil }
	workflow.Go(steady, run.watchForCancellation)
	workflow.Go(steady, run.project)
	workflow.Go(steady, run.notify)

	for step := pipeline.Next(run.state); step.Do != pipeline.DoFinish; step = pipeline.Next(run.state) {
		if run.needsNewHistory(ctx) {
			return pipeline.Summary{}, run.continueAsNew(steady)
		}
		run.apply(steady, pipeline.Began{Step: step})
		run.show(steady)
		run.take(steady, step)
	}
	run.withdraw(steady)
	run.show(steady)
	run.finish(steady)
	if run.state.Stage == pipeline.StageCancelled && run.cancelled() {
		return run.state.Summary(), temporal.NewCanceledError(run.state.Summary())
	}
	return run.state.Summary(), nil
}

// issueRun is an Issue's state, and what this execution needs to drive it.
type issueRun struct {
	in    protocol.IssueInput
	state pipeline.State
	inbox *inbox
	// events counts what has been applied, so that a wait can end on any of it.
	events     int
	shown      shown
	projection projection
	// cancelled reports whether Temporal was asked to cancel this execution.
	cancelled func() bool
	// witness is set only in a replay.
	witness *witness
}

func newIssueRun(ctx workflow.Context, in protocol.IssueInput) (*issueRun, error) {
	info := workflow.GetInfo(ctx)
	if id := in.ID().String(); in.Number <= 0 || info.WorkflowExecution.ID != id {
		// The id is all that keeps two workflows from working on one issue.
		return nil, temporal.NewNonRetryableApplicationError(fmt.Sprintf(
			`start an Issue with input such as {"repo":"acme/api","number":42} and the id acme/api#42; this one has the input for %s and the id %s`,
			id, info.WorkflowExecution.ID), string(pipeline.NonRetryable), nil)
	}
	run := &issueRun{in: in, witness: witnessOf(ctx)}
	if in.State != nil {
		run.state = *in.State
		run.witness.inherit(&run.state)
		run.apply(ctx, pipeline.LeaseNudged{}) // grantors know a lease by its run, and this is a new one
	} else {
		run.state = pipeline.New(in.ID(), info.OriginalRunID, in.LabelEvent, workflow.Now(ctx))
	}
	return run, run.listen(ctx)
}

func (r *issueRun) apply(ctx workflow.Context, event pipeline.Event) {
	r.state.Apply(workflow.Now(ctx), event)
	r.events++
	r.witness.see(ctx, &r.state)
}

// listen turns signals and updates into events. Handlers do nothing else.
func (r *issueRun) listen(ctx workflow.Context) error {
	r.inbox = newInbox(ctx)
	r.inbox.on(ctx, protocol.SyncSignal, func([]byte) { r.apply(ctx, pipeline.Synced{}) })
	r.inbox.on(ctx, protocol.LeaseSignal, decoded(func(e pipeline.LeaseNudged) { r.apply(ctx, e) }))
	r.inbox.on(ctx, protocol.ResumedSignal, decoded(func(e pipeline.Resumed) { r.apply(ctx, e) }))
	for _, kind := range pipeline.DecisionKinds() {
		r.inbox.on(ctx, string(kind), func(input []byte) { r.apply(ctx, protocol.DecodeDecision(kind, input)) })
	}
	workflow.Go(ctx, r.inbox.serve)

	if err := workflow.SetQueryHandler(ctx, protocol.StatusQuery, func() (pipeline.Status, error) { return r.state.Status(), nil }); err != nil {
		return err
	}
	// There is no validator, since a refusal too belongs in the record.
	return workflow.SetUpdateHandler(ctx, protocol.DecideUpdate, func(ctx workflow.Context, d pipeline.Decision) (pipeline.Decided, error) {
		r.apply(ctx, d)
		return r.state.Decisions[len(r.state.Decisions)-1], nil
	})
}

func (r *issueRun) watchForCancellation(ctx workflow.Context) {
	waitUntil(ctx, r.cancelled)
	r.takeCancellation(ctx)
}

func (r *issueRun) takeCancellation(ctx workflow.Context) {
	if r.cancelled() && !r.state.Ended() {
		r.apply(ctx, pipeline.Decision{Kind: pipeline.Cancel})
	}
}

func (r *issueRun) needsNewHistory(ctx workflow.Context) bool {
	return historyIsLong(ctx) && !r.state.Ended() && !r.cancelled()
}

// continueAsNew takes in whatever came at the last moment, since Temporal hands none of it to the next run.
func (r *issueRun) continueAsNew(ctx workflow.Context) error {
	r.projection.closing = true
	waitUntil(ctx, func() bool { return r.projection.closed && workflow.AllHandlersFinished(ctx) })
	r.inbox.drain(ctx)
	r.takeCancellation(ctx)
	next := r.in
	next.State = &r.state
	return workflow.NewContinueAsNewError(ctx, protocol.IssueWorkflow, next)
}
