package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// runHeader tells an activity which run it works for.
const runHeader = "drover-run"

// interceptors stand in for the SDK's tracing ones. Those would hang every issue on its Repo's
// endless trace, and lose a workflow's span, and so its children's parent, with each restart.
type interceptors struct {
	interceptor.InterceptorBase
	t *Telemetry
}

func (i *interceptors) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	w := &workflowIn{out: workflowOut{t: i.t}}
	w.Next = next
	return w
}

func (i *interceptors) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	a := &activityIn{t: i.t}
	a.Next = next
	return a
}

type workflowIn struct {
	interceptor.WorkflowInboundInterceptorBase
	out workflowOut
}

func (w *workflowIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	w.out.Next = next
	return w.Next.Init(&w.out)
}

func (w *workflowIn) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	for _, arg := range in.Args {
		if input, ok := arg.(protocol.IssueInput); ok {
			f := follow(ctx, w.out.t, input)
			w.out.run = f.run
			result, err := w.Next.ExecuteWorkflow(workflow.WithValue(ctx, followerKey{}, f), in)
			f.close(ctx)
			return result, err
		}
	}
	return w.Next.ExecuteWorkflow(ctx, in)
}

type workflowOut struct {
	interceptor.WorkflowOutboundInterceptorBase
	t *Telemetry
	// run is zero in every workflow but an Issue.
	run run
}

func (w *workflowOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	w.stamp(ctx)
	return w.Next.ExecuteActivity(ctx, name, args...)
}

func (w *workflowOut) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	w.stamp(ctx)
	return w.Next.ExecuteLocalActivity(ctx, name, args...)
}

func (w *workflowOut) stamp(ctx workflow.Context) {
	if payload, err := converter.GetDefaultDataConverter().ToPayload(w.run); err == nil && w.run.ID != "" {
		interceptor.WorkflowHeader(ctx)[runHeader] = payload
	}
}

// GetLogger keeps what drover's workflows say apart from the SDK's own lines, which are quieted.
func (w *workflowOut) GetLogger(ctx workflow.Context) log.Logger {
	logger := w.t.logger
	switch {
	case workflow.IsReplaying(ctx):
		logger = slog.New(slog.DiscardHandler)
	case w.run.ID != "":
		logger = logger.With(w.run.logAttrs()...)
	default:
		logger = logger.With("workflow", workflow.GetInfo(ctx).WorkflowExecution.ID)
	}
	return log.NewStructuredLogger(logger)
}

type activityIn struct {
	interceptor.ActivityInboundInterceptorBase
	t *Telemetry
}

func (a *activityIn) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	s := scope{Telemetry: a.t}
	if header := interceptor.Header(ctx)[runHeader]; header == nil || converter.GetDefaultDataConverter().FromPayload(header, &s.run) != nil {
		return a.Next.ExecuteActivity(ctx, in)
	}
	info := activity.GetInfo(ctx)
	ctx, _ = s.root(ctx)
	ctx, span := s.span(ctx, "activity "+info.ActivityType.Name, trace.WithAttributes(attemptKey.Int(int(info.Attempt))))
	defer span.End()
	// A later try's wait would include its back-off.
	if !info.IsLocalActivity && info.Attempt == 1 {
		queue, _, _ := strings.Cut(info.TaskQueue, "@")
		wait := max(0, info.StartedTime.Sub(info.ScheduledTime).Seconds())
		s.queueWait.WithLabelValues(queue).Observe(wait)
		span.SetAttributes(attribute.String("drover.queue", queue), attribute.Float64("drover.queue_wait_seconds", wait))
	}

	result, err := a.Next.ExecuteActivity(ctx, in)
	if err != nil && !temporal.IsCanceledError(err) {
		class, cause := string(pipeline.Transient), err.Error()
		if typed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			class, cause = typed.Type(), typed.Message()
		}
		s.fail(span, class, cause)
		s.logger.WarnContext(ctx, "an activity failed", "activity", info.ActivityType.Name, "class", class, "error", cause)
	}
	return result, err
}
