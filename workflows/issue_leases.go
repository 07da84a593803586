package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// locally runs an activity that needs only Temporal itself. It costs one event
// of history, and works on a worker that takes no other activities.
func locally(ctx workflow.Context, activity, summary string, in any) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:                summary,
		StartToCloseTimeout:    30 * time.Second,
		ScheduleToCloseTimeout: time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: time.Minute},
	}), activity, in)
}

func (r *issueRun) lease(ctx workflow.Context, step pipeline.Step) {
	in := r.leaseInput(ctx, step.Resource)
	if step.Do == pipeline.DoRelease {
		in.Grantor.ID, in.Request.Release = r.state.Leases.Grantor(step.Resource), true
		// A lease that cannot be given back is reclaimed when this run closes.
		if err := locally(ctx, activities.Lease, "give back: "+string(step.Resource), in).Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Warn("a lease was not given back", "resource", step.Resource, "error", err)
		}
		r.apply(ctx, pipeline.LeaseReleased{Resource: step.Resource})
		return
	}
	var answer pipeline.LeaseAnswered
	if err := locally(ctx, activities.Lease, "ask for: "+string(step.Resource), in).Get(ctx, &answer); err != nil {
		answer = pipeline.LeaseAnswered{Reason: fmt.Sprintf("%s does not answer: %v", in.Grantor.ID, err)}
	}
	answer.Resource, answer.Grantor = step.Resource, in.Grantor.ID
	r.apply(ctx, answer)
}

func (r *issueRun) leaseInput(ctx workflow.Context, resource pipeline.Resource) activities.LeaseInput {
	s, self := &r.state, workflow.GetInfo(ctx).WorkflowExecution
	var in activities.LeaseInput
	in.Request.Entry = lease.Entry{Holder: self.ID, Run: self.RunID, Priority: s.Facts.Priority}
	switch resource {
	case pipeline.Place:
		in.Grantor = client.RepoKeeper(s.Issue.Repo)
		in.Request.Capacity = float64(s.Policy.Limits.MaxActive)
	case pipeline.Turn:
		in.Grantor = client.Keeper{Workflow: protocol.LaneWorkflow, ID: protocol.LaneID(s.Issue.Repo, s.Policy.Base)}
		in.Request.Head, in.Request.AsForeseen = s.Publication.Head, s.MergedAsForeseen()
	case pipeline.Money:
		in.Grantor = client.Keeper{Workflow: protocol.BudgetWorkflow, ID: protocol.BudgetID(s.Policy.Budget)}
		in.Request.Key = fmt.Sprintf("%d/%d/%g", s.Work.Step, s.Work.Attempts, s.Ledger.Total())
		in.Request.Want, in.Request.Capacity = s.RemainingUSD(), s.Policy.DailyUSD
		in.Request.Account, in.Request.TotalUSD, in.Request.SettledUSD = s.Run, s.Ledger.Total(), s.Ledger.SettledUSD
	}
	return in
}

// execution is the id of the run that is at work. A reset changes it, and a replay gives what it was at the time.
func execution(ctx workflow.Context) (run string) {
	current := func(ctx workflow.Context) any { return workflow.GetInfo(ctx).WorkflowExecution.RunID }
	if err := workflow.MutableSideEffect(ctx, "execution", current, func(a, b any) bool { return a == b }).Get(&run); err != nil {
		panic(fmt.Sprintf("the history holds a run id that is no string: %v", err))
	}
	return run
}

func (r *issueRun) report(ctx workflow.Context) {
	s := &r.state
	report := protocol.Report{Labelled: protocol.Labelled{Number: s.Issue.Number, Event: s.Heard.LabelEvent}, Strike: s.Breaker.Strike}
	if err := locally(ctx, activities.Report, "tell the repository", activities.ReportInput{Repo: s.Issue.Repo, Report: report}).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("the repository was not told", "error", err)
	}
	r.apply(ctx, pipeline.Reported{Strike: report.Strike, LabelEvent: report.Event})
}
