package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// States reports what an Issue has entered and spent since the last call.
// It adds nothing to the history, and does nothing on a worker without telemetry.
//
//workflowcheck:ignore
func States(ctx workflow.Context, state *pipeline.State) {
	if f, ok := ctx.Value(followerKey{}).(*follower); ok {
		f.state = state
		f.catchUp(ctx)
	}
}

type followerKey struct{}

// follower turns one execution's state path into spans and metrics. In a replay it only keeps its place.
type follower struct {
	scope
	// traced holds the root span.
	traced context.Context
	state  *pipeline.State

	// reported is the path's length when last looked at, and last its last visit.
	reported int
	last     pipeline.Visit
	spentUSD float64
}

func follow(ctx workflow.Context, t *Telemetry, in protocol.IssueInput) *follower {
	info := workflow.GetInfo(ctx)
	f := &follower{scope: scope{t, run{in.ID(), info.OriginalRunID}}}
	if in.State != nil {
		f.run.ID = in.State.Run
		f.keepPlace(in.State)
	}
	trigger := []attribute.KeyValue{attribute.String("drover.trigger", "command")}
	if in.LabelEvent != 0 {
		trigger = []attribute.KeyValue{attribute.String("drover.trigger", "label"), attribute.Int64("drover.label_event", in.LabelEvent)}
	}
	var root trace.Span
	f.traced, root = f.root(context.Background(), trace.WithTimestamp(info.WorkflowStartTime), trace.WithAttributes(trigger...))
	// A run can last for weeks, and its trace must have a root meanwhile.
	if in.State == nil && !workflow.IsReplaying(ctx) {
		root.End(trace.WithTimestamp(workflow.Now(ctx)))
	}
	return f
}

func (f *follower) keepPlace(s *pipeline.State) {
	f.reported, f.spentUSD = len(s.Path), s.Ledger.SpentUSD
	if f.reported > 0 {
		f.last = s.Path[f.reported-1]
	}
}

// firstNew finds the first visit not yet reported. A long path drops its oldest, so the last one reported may have moved.
func (f *follower) firstNew(path []pipeline.Visit) int {
	i := min(f.reported, len(path))
	for i > 0 && (path[i-1].Stage != f.last.Stage || !path[i-1].At.Equal(f.last.At)) {
		i--
	}
	return i
}

func (f *follower) catchUp(ctx workflow.Context) {
	if !workflow.IsReplaying(ctx) {
		f.report(f.state)
	}
	f.keepPlace(f.state)
}

func (f *follower) report(s *pipeline.State) {
	repo := s.Issue.Repo
	f.cost.WithLabelValues(repo).Add(max(0, s.Ledger.SpentUSD-f.spentUSD))
	for i := f.firstNew(s.Path); i < len(s.Path); i++ {
		visit := s.Path[i]
		if i > 0 {
			f.left(s.Path[i-1], visit)
		}
		f.entries.WithLabelValues(repo, string(visit.Stage)).Inc()
		switch {
		case visit.Stage == pipeline.StageWorkerTimeout:
			f.timeouts.WithLabelValues(repo).Inc()
		case visit.Stage == pipeline.StageBlocked && s.Breaker.Signature != "":
			f.trips.WithLabelValues(repo).Inc()
		case visit.Stage.Ended():
			f.past("run", s.Started, visit.At, stateKey.String(string(visit.Stage)), costKey.Float64(s.CostUSD()))
		}
	}
}

func (f *follower) left(visit, next pipeline.Visit) {
	state := string(visit.Stage)
	f.stateTime.WithLabelValues(f.run.Issue.Repo, state).Observe(next.At.Sub(visit.At).Seconds())
	f.past("state "+state, visit.At, next.At, stateKey.String(state), costKey.Float64(next.CostUSD-visit.CostUSD))
}

func (f *follower) past(name string, from, to time.Time, attributes ...attribute.KeyValue) {
	_, span := f.span(f.traced, name, trace.WithTimestamp(from), trace.WithAttributes(attributes...))
	span.End(trace.WithTimestamp(to))
}

// close reports the last step of an execution that continues as new.
func (f *follower) close(ctx workflow.Context) {
	if f.state != nil {
		f.catchUp(ctx)
	}
}
