package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

const (
	// projectionGap spaces the writes about work in progress. What needs a person goes at once.
	projectionGap = 30 * time.Second
	// firstProjection lets the first steps go before the first write, which would only tell of them.
	firstProjection = 2 * time.Second
	// projectionRetry follows a write that failed even after Temporal's own tries. It doubles up to the longest.
	projectionRetry        = time.Minute
	longestProjectionRetry = 12 * time.Hour
)

// projection is what the forge was last told. It decides nothing but the next write.
type projection struct {
	written view
	// at is when the last write ended, so that a label seen before it is not taken for a wrong one.
	at              time.Time
	closing, closed bool
}

// view is what must change for the status comment to be worth writing.
type view struct {
	stage       pipeline.Stage
	reason      string
	advice      string
	round       int
	pullRequest int
}

func (r *issueRun) view() view {
	s := &r.state
	return view{stage: s.Stage, reason: s.Reason, advice: s.Advice, round: s.Counters.Round, pullRequest: s.Publication.PullRequest}
}

func (r *issueRun) outOfDate() bool {
	s := &r.state
	if s.Policy.Digest == "" || s.Policy.Deliver || s.Stage == pipeline.StageIntake {
		return false
	}
	return r.view() != r.projection.written || len(s.Owed) > 0 || r.labelIsWrong()
}

func (r *issueRun) labelIsWrong() bool {
	s := &r.state
	seen := slices.DeleteFunc(slices.Clone(s.Facts.Labels), func(label string) bool { return !pipeline.IsStateLabel(label) })
	return s.Facts.At.After(r.projection.at) && !slices.Equal(seen, []string{string(r.projection.written.stage.Label())})
}

// project writes the status comment, the state label and owed replies beside the
// pipeline, which never waits for it. States that pass during a write are skipped.
func (r *issueRun) project(ctx workflow.Context) {
	p := &r.projection
	defer func() { p.closed = true }()
	urgent := func() bool {
		return p.closing || len(r.state.Owed) > 0 || r.outOfDate() && r.state.Summary().NeedsPerson()
	}
	for pause := projectionRetry; ; {
		waitUntil(ctx, func() bool { return p.closing || r.outOfDate() })
		due := p.at.Add(projectionGap)
		if p.at.IsZero() {
			due = r.state.Started.Add(firstProjection)
		}
		waitAtMost(ctx, due.Sub(workflow.Now(ctx)), "spacing the status comment's edits", urgent)
		if p.closing {
			return
		}
		tried := r.view()
		if !r.outOfDate() || r.write(ctx, controlTries) {
			pause = projectionRetry
			continue
		}
		waitAtMost(ctx, pause, "before writing the status comment again", func() bool { return p.closing || r.view() != tried })
		pause = min(2*pause, longestProjectionRetry)
	}
}

func (r *issueRun) write(ctx workflow.Context, tries int32) bool {
	p, writing := &r.projection, r.view()
	in := activities.NewProjectInput(r.job(pipeline.Step{}), &r.state)
	in.Relabel = p.at.IsZero() || writing.stage.Label() != p.written.stage.Label() || r.labelIsWrong()
	if writing == p.written {
		in.Comment = ""
	}
	options := r.options(protocol.ControlQueue, "status comment and label: "+string(writing.stage))
	// No breaker counts this activity's failures, so Temporal retries all that may pass.
	options.RetryPolicy.MaximumAttempts, options.RetryPolicy.NonRetryableErrorTypes = tries, nil
	var replied pipeline.Replied
	if err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activities.Project, in).Get(ctx, &replied); err != nil {
		workflow.GetLogger(ctx).Warn("the status comment was not written", "error", err)
		return false
	}
	p.written, p.at = writing, workflow.Now(ctx)
	if len(replied.Keys) > 0 {
		r.apply(ctx, replied)
	}
	return true
}
