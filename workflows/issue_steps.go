package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// take does one step and applies what came of it.
func (r *issueRun) take(ctx workflow.Context, step pipeline.Step) {
	s, job := &r.state, r.job(step)
	switch step.Do {
	case pipeline.DoRecord:
		r.apply(ctx, step.Event)
	case pipeline.DoAwait:
		r.await(ctx, step)
	case pipeline.DoAsk, pipeline.DoRelease:
		r.lease(ctx, step)
	case pipeline.DoReport:
		r.report(ctx)
	case pipeline.DoLearn:
		r.learn(ctx)

	case pipeline.DoObserve:
		call[pipeline.Observed](ctx, r, step, activities.Observe, activities.NewObserveInput(job, s))
	case pipeline.DoSurvey:
		call[pipeline.Surveyed](ctx, r, step, activities.Survey, activities.SurveyInput{Job: job})
	case pipeline.DoPlan:
		runAgent[pipeline.Planned](ctx, r, step, activities.Plan, s.Policy.Agents.Planner)
	case pipeline.DoBuild:
		runAgent[pipeline.Written](ctx, r, step, activities.Build, s.Policy.Agents.Builder)
	case pipeline.DoCheckEvidence:
		call[pipeline.Checked](ctx, r, step, activities.CheckEvidence, activities.NewCheckInput(job, s))
	case pipeline.DoRunGates:
		r.runGates(ctx, step, job)
	case pipeline.DoReview:
		r.review(ctx, step)
	case pipeline.DoApply:
		runAgent[pipeline.Written](ctx, r, step, activities.Apply, s.Policy.Agents.Applier)
	case pipeline.DoDiagnose:
		runAgent[pipeline.Diagnosis](ctx, r, step, activities.Diagnose, s.Policy.Agents.Architect)

	case pipeline.DoCommit:
		call[pipeline.Committed](ctx, r, step, activities.Commit, activities.NewCommitInput(job, s))
	case pipeline.DoPush:
		call[pipeline.Pushed](ctx, r, step, activities.Push, activities.NewBranchInput(job, s))
	case pipeline.DoOpenPullRequest:
		call[pipeline.Described](ctx, r, step, activities.OpenPullRequest, activities.NewPullInput(job, s))
	case pipeline.DoAdoptPush:
		call[pipeline.PushAdopted](ctx, r, step, activities.AdoptPush, activities.NewBranchInput(job, s))
	case pipeline.DoIntegrate:
		call[pipeline.Landing](ctx, r, step, activities.Integrate, activities.NewBranchInput(job, s))
	case pipeline.DoGateAhead:
		r.gateAhead(ctx, step, job)
	case pipeline.DoReadCI:
		call[pipeline.CIRead](ctx, r, step, activities.ReadCI, activities.NewCIInput(job, s))
	case pipeline.DoMarkReady:
		call[pipeline.Readied](ctx, r, step, activities.MarkReady, activities.NewBranchInput(job, s))
	case pipeline.DoMerge:
		call[pipeline.MergeTried](ctx, r, step, activities.Merge, activities.NewMergeInput(job, s))
	case pipeline.DoReadLanded:
		call[pipeline.Landed](ctx, r, step, activities.ReadLanded, activities.NewLandedInput(job, s))
	case pipeline.DoConclude:
		call[pipeline.Concluded](ctx, r, step, activities.Conclude, activities.NewConcludeInput(job, s))
	default:
		panic(fmt.Sprintf("the pipeline asks for %q, which the workflow cannot do", step.Do))
	}
}

func (r *issueRun) job(step pipeline.Step) activities.Job {
	s := &r.state
	return activities.Job{Issue: s.Issue, Run: s.Run, Base: s.Policy.Base, Policy: s.Policy.Digest, Sandbox: r.in.Sandbox, NotAfter: step.NotAfter}
}

// await serves every wait. Any event ends it, and Next decides whether to wait again.
func (r *issueRun) await(ctx workflow.Context, step pipeline.Step) {
	before := r.events
	// The projection adds to the history too, with no event.
	woken := func() bool { return r.events != before || r.needsNewHistory(ctx) }
	if step.Until.IsZero() {
		waitUntil(ctx, woken)
	} else if !waitAtMost(ctx, step.Until.Sub(workflow.Now(ctx)), string(step.Stage), woken) {
		r.apply(ctx, pipeline.Woke{At: step.Until})
	}
}

const (
	// controlTimeout covers the first fetch of a large repository.
	controlTimeout = 30 * time.Minute
	// controlTries carries a call over a short outage. After them the issue gives up its place and sleeps.
	controlTries     = 8
	defaultHeartbeat = time.Minute
	// firstHeartbeat serves until the policy is known. Only the first look runs then, and repeating it is free.
	firstHeartbeat = 10 * time.Second
)

// options are what all of an issue's activities share.
func (r *issueRun) options(queue protocol.Queue, summary string) workflow.ActivityOptions {
	const usualPriority = 3 // Temporal's default, on a scale where 1 goes first
	return workflow.ActivityOptions{
		TaskQueue:           queue.For(r.in.Private),
		Summary:             pipeline.Clip(summary, 150),
		StartToCloseTimeout: controlTimeout,
		HeartbeatTimeout:    cmp.Or(r.state.Policy.Limits.Heartbeat, firstHeartbeat),
		WaitForCancellation: true,
		Priority:            temporal.Priority{PriorityKey: max(1, usualPriority+r.state.Facts.Priority), FairnessKey: pipeline.Digest(r.state.Issue.Repo)},
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: 500 * time.Millisecond, MaximumInterval: 30 * time.Second, MaximumAttempts: controlTries,
			// Temporal retries outages. The workflow counts the rest, so that the breaker sees them.
			NonRetryableErrorTypes: []string{string(pipeline.Transient), string(pipeline.NonRetryable), string(pipeline.Outdated)},
		},
	}
}

// call runs a control activity whose result is an event.
func call[E pipeline.Event, In any](ctx workflow.Context, r *issueRun, step pipeline.Step, activity string, in In) {
	summary := step.Reason
	if summary == "" {
		summary = summaries[step.Do]
	}
	callCtx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, r.options(protocol.ControlQueue, summary)))
	defer cancel()
	future := workflow.ExecuteActivity(callCtx, activity, in)
	waitUntil(ctx, func() bool { return future.IsReady() || r.state.Ended() })
	if !future.IsReady() {
		cancel()
	}
	var event E
	if err := future.Get(ctx, &event); err != nil {
		r.apply(ctx, pipeline.Failed{Do: step.Do, Failure: activities.SetbackOf(err).Failure})
		return
	}
	r.apply(ctx, pipeline.Succeeded{Do: step.Do})
	r.apply(ctx, event)
}

// summaries describe the steps that show no stage of their own.
var summaries = map[pipeline.Action]string{
	pipeline.DoObserve:   "reading the forge",
	pipeline.DoAdoptPush: "taking in a person's push",
	pipeline.DoIntegrate: "merging the branch with the newest base, locally",
	pipeline.DoMarkReady: "taking the pull request out of draft",
}
