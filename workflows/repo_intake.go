package workflows

import (
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// maxConsumed keeps the record of label events within one payload.
const maxConsumed = 10_000

// watch starts polling anew. A worker sends it on starting, since the last poll may have died with its predecessor.
func (r *repoRun) watch(ctx workflow.Context) {
	r.stopPolling()
	r.state.Watching = true
	ctx, r.stopPolling = workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             "polling " + r.state.Repo,
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    defaultHeartbeat,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: time.Minute},
	}))
	// It returns only when the repository has left the config, and Temporal restarts it otherwise.
	workflow.ExecuteActivity(ctx, activities.Poll, activities.PollInput{Repo: r.state.Repo})
}

// labelled starts an issue, once for each label event.
func (r *repoRun) labelled(ctx workflow.Context, event protocol.Labelled) (protocol.LabelOutcome, error) {
	if r.consumed(event) {
		return protocol.LabelOutcome{}, nil
	}
	in := protocol.IssueInput{Repo: r.state.Repo, Number: event.Number, LabelEvent: event.Event}
	// Cancelling the Repo must not cancel its issues.
	detached, _ := workflow.NewDisconnectedContext(ctx)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(detached, workflow.ChildWorkflowOptions{
		WorkflowID:            in.ID().String(),
		StaticSummary:         protocol.IssueSummary(in.ID()),
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		TypedSearchAttributes: protocol.StartingAttributes(in.ID()),
	}), protocol.IssueWorkflow, in)
	err := child.GetChildWorkflowExecution().Get(ctx, nil)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return protocol.LabelOutcome{Busy: true}, nil
	}
	if err == nil {
		r.consume(event)
	}
	return protocol.LabelOutcome{Started: err == nil}, err
}

func (r *repoRun) consumed(event protocol.Labelled) bool {
	return event.Event <= r.state.Forgotten || slices.ContainsFunc(r.state.Consumed, func(old protocol.Labelled) bool {
		return old.Number == event.Number && old.Event >= event.Event
	})
}

func (r *repoRun) consume(event protocol.Labelled) {
	if r.consumed(event) {
		return
	}
	s := &r.state
	s.Consumed = append(slices.DeleteFunc(s.Consumed, func(old protocol.Labelled) bool { return old.Number == event.Number }), event)
	if len(s.Consumed) > maxConsumed {
		// Event ids rise, so one number stands for all that are forgotten.
		s.Forgotten, s.Consumed = max(s.Forgotten, s.Consumed[0].Event), s.Consumed[1:]
	}
}

func (r *repoRun) issueID(number int) string {
	return pipeline.IssueID{Repo: r.state.Repo, Number: number}.String()
}
