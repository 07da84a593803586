package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
)

// Moment is a state that an issue entered, or a decision that it took in.
type Moment struct {
	At time.Time `json:"at"`
	// Event is the id of the history's event that started the workflow task. It is the number that the Web UI shows.
	Event    int               `json:"event"`
	State    pipeline.Stage    `json:"state,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Decision *pipeline.Decided `json:"decision,omitempty"`
}

// witness writes an Issue's timeline as it is replayed. A nil one does nothing.
type witness struct {
	interceptor.WorkerInterceptorBase
	timeline []Moment
	// path and decisions are the state's lists as last seen.
	path      []pipeline.Visit
	decisions []pipeline.Decided
}

type witnessKey struct{}

func witnessOf(ctx workflow.Context) *witness {
	w, _ := ctx.Value(witnessKey{}).(*witness)
	return w
}

// InterceptWorkflow implements interceptor.WorkerInterceptor.
func (w *witness) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &witnessed{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, witness: w}
}

type witnessed struct {
	interceptor.WorkflowInboundInterceptorBase
	witness *witness
}

// ExecuteWorkflow implements interceptor.WorkflowInboundInterceptor.
func (w *witnessed) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	return w.Next.ExecuteWorkflow(workflow.WithValue(ctx, witnessKey{}, w.witness), in)
}

// inherit leaves out of the timeline what the state already holds.
func (w *witness) inherit(s *pipeline.State) {
	if w != nil {
		w.path, w.decisions = slices.Clone(s.Path), slices.Clone(s.Decisions)
	}
}

// see is called after each event.
func (w *witness) see(ctx workflow.Context, s *pipeline.State) {
	if w == nil {
		return
	}
	event := workflow.GetInfo(ctx).GetCurrentHistoryLength()
	for _, decided := range appended(w.decisions, s.Decisions, func(a, b pipeline.Decided) bool { return a == b }) {
		w.timeline = append(w.timeline, Moment{At: decided.At, Event: event, Decision: &decided})
	}
	for _, visit := range appended(w.path, s.Path, func(a, b pipeline.Visit) bool { return a.Stage == b.Stage && a.At.Equal(b.At) }) {
		moment := Moment{At: visit.At, Event: event, State: visit.Stage, Reason: visit.Note}
		if visit.Stage == s.Stage {
			moment.Reason = s.Reason
		}
		w.timeline = append(w.timeline, moment)
	}
	w.inherit(s)
}

// appended returns what is new at the end of a list that drops its oldest entries.
func appended[T any](before, now []T, same func(a, b T) bool) []T {
	for len(before) > len(now) || !slices.EqualFunc(before, now[:len(before)], same) {
		before = before[1:]
	}
	return now[len(before):]
}
