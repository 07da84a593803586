package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// errand is one activity of an attempt.
type errand struct {
	activity string
	queue    protocol.Queue
	summary  string
	input    any
	// limit is the longest that the supervisor's own clocks can let it run.
	limit time.Duration
	// charge says whom to bill, for a paid errand that fails.
	charge *pipeline.Charge
}

// attempt wraps every run of agents and gates. Temporal tries each errand once,
// so that the workflow counts every failure, every cent and every checkpoint.
func attempt[E pipeline.Event](ctx workflow.Context, r *issueRun, step pipeline.Step, errands ...errand) {
	if r.state.Leases.Inherited(execution(ctx)) {
		r.apply(ctx, pipeline.LeaseNudged{})
		return
	}
	attemptCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	futures := make([]workflow.Future, len(errands))
	for i, e := range errands {
		options := r.options(e.queue, e.summary)
		options.StartToCloseTimeout = e.limit + controlTimeout
		options.RetryPolicy = &temporal.RetryPolicy{MaximumAttempts: 1}
		futures[i] = workflow.ExecuteActivity(workflow.WithActivityOptions(attemptCtx, options), e.activity, e.input)
	}
	if !r.attend(ctx, step, futures...) {
		cancel()
	}

	var events []pipeline.Event
	var failures []pipeline.Failure
	for i, future := range futures {
		var done activities.Done[E]
		if err := future.Get(ctx, &done); err != nil {
			failures = append(failures, r.salvage(ctx, errands[i], activities.SetbackOf(err)))
			continue
		}
		if done.Charge != nil {
			r.apply(ctx, *done.Charge)
		}
		events = append(events, done.Result)
	}
	if len(failures) == 0 { // one reviewer's verdict must not reset the count of another's failures
		r.apply(ctx, pipeline.Succeeded{Do: step.Do})
	}
	for _, event := range events {
		r.apply(ctx, event)
	}
	if len(failures) > 0 {
		// Reviewers that fail together have met one problem, and it counts once.
		r.apply(ctx, pipeline.Failed{Do: step.Do, Failure: pipeline.Gravest(failures)})
	}
}

// attend waits for the futures, and keeps an eye on the forge meanwhile, since
// a run can take hours. It reports false if their work is no longer wanted.
func (r *issueRun) attend(ctx workflow.Context, step pipeline.Step, futures ...workflow.Future) bool {
	pending := func() bool {
		return slices.ContainsFunc(futures, func(f workflow.Future) bool { return !f.IsReady() })
	}
	moot := func() bool { return r.state.Outran(step) }
	for {
		waitUntil(ctx, func() bool { return !pending() || moot() || r.state.WantsLook() })
		if !pending() || moot() {
			return !pending()
		}
		look := pipeline.Step{Do: pipeline.DoObserve}
		r.apply(ctx, pipeline.Began{Step: look})
		r.take(ctx, look)
	}
}

// salvage keeps what a failed errand had spent and saved.
func (r *issueRun) salvage(ctx workflow.Context, e errand, setback activities.Setback) pipeline.Failure {
	if e.charge != nil {
		charge := *e.charge
		charge.USD, charge.Failed = setback.CostUSD, true
		r.apply(ctx, charge)
	}
	if setback.Checkpoint != nil {
		r.apply(ctx, *setback.Checkpoint)
	}
	return setback.Failure
}

func runAgent[E pipeline.Event](ctx workflow.Context, r *issueRun, step pipeline.Step, activity, agent string) {
	in := activities.NewAgentInput(r.job(step), &r.state, step.Do, pipeline.Reviewer{Agent: agent})
	attempt[E](ctx, r, step, r.agentErrand(activity, step.Reason, in))
}

func (r *issueRun) review(ctx workflow.Context, step pipeline.Step) {
	reviewers := r.state.PendingReviewers()
	var errands []errand
	for _, reviewer := range reviewers {
		in := activities.NewAgentInput(r.job(step), &r.state, step.Do, reviewer)
		in.BudgetUSD /= float64(len(reviewers))
		errands = append(errands, r.agentErrand(activities.Review, "reviewing for "+reviewer.Name, in))
	}
	attempt[pipeline.Reviewed](ctx, r, step, errands...)
}

func (r *issueRun) agentErrand(activity, what string, in activities.AgentInput) errand {
	return errand{
		activity: activity, queue: protocol.AgentsQueue, input: in,
		summary: fmt.Sprintf("%s: %s, round %d, attempt %d", in.Agent, what, in.Round, in.Attempt),
		limit:   2 * r.state.Policy.Limits.WallClock, // setup, then the agent
		charge:  &pipeline.Charge{Step: in.Key, Attempt: in.Attempt, Agent: in.Agent},
	}
}

// gatePasses allows for each gate to run twice, and then on two more trees to check the tests.
const gatePasses = 5

func (r *issueRun) runGates(ctx workflow.Context, step pipeline.Step, job activities.Job) {
	in := activities.NewGatesInput(job, &r.state, step.Subject)
	attempt[pipeline.Gated](ctx, r, step, errand{
		activity: activities.RunGates, queue: protocol.GatesQueue, input: in, limit: gatePasses * r.state.Policy.Limits.GateClock,
		summary: fmt.Sprintf("gates on the %s, tree %s", strings.ReplaceAll(string(step.Subject), "_", " "), pipeline.Short(in.Change.Tree)),
	})
}

// gateAhead is no attempt: if it fails, the gates run in the issue's turn, and count then.
func (r *issueRun) gateAhead(ctx workflow.Context, step pipeline.Step, job activities.Job) {
	in := activities.NewAheadInput(job, &r.state)
	options := r.options(protocol.GatesQueue, "gates on the tree that will land after "+pipeline.Count(len(in.Ahead), "merge"))
	options.StartToCloseTimeout += gatePasses * r.state.Policy.Limits.GateClock
	options.RetryPolicy = &temporal.RetryPolicy{MaximumAttempts: 1}
	gating, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, options))
	defer cancel()
	future := workflow.ExecuteActivity(gating, activities.GateAhead, in)
	if !r.attend(ctx, step, future) {
		cancel()
	}
	var foreseen pipeline.Foreseen
	if err := future.Get(ctx, &foreseen); err == nil {
		r.apply(ctx, foreseen)
	} else if !r.state.Outran(step) {
		workflow.GetLogger(ctx).Warn("the gates did not run ahead of the turn", "error", err)
	}
}
