package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/drover/drover/internal/pipeline"
)

// The attributes that no convention names.
const (
	issueKey   = attribute.Key("drover.issue")
	runKey     = attribute.Key("drover.run")
	stateKey   = attribute.Key("drover.state")
	costKey    = attribute.Key("drover.cost_usd")
	attemptKey = attribute.Key("drover.attempt")
)

// run names one run of an issue. It travels to activities in a header, so its JSON is stored format.
type run struct {
	Issue pipeline.IssueID `json:"issue"`
	ID    string           `json:"run"`
}

// TraceID returns the id of a run's trace.
func TraceID(runID string) string {
	traceID, _ := rootIDs(runID)
	return traceID.String()
}

// rootIDs hashes the run's id, since samplers want random bits where a UUID has fixed ones.
func rootIDs(runID string) (trace.TraceID, trace.SpanID) {
	sum := sha256.Sum256([]byte(runID))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

// runIDs gives a root span the ids of the run in its context.
type runIDs struct{}

func (runIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	s, _ := scopeOf(ctx)
	return rootIDs(s.run.ID)
}

func (runIDs) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}

// scope is the run that a context works for.
type scope struct {
	*Telemetry
	run run
}

type scopeKey struct{}

func scopeOf(ctx context.Context) (scope, bool) {
	s, ok := ctx.Value(scopeKey{}).(scope)
	return s, ok
}

// root starts the run's root span. Every worker starts the same one, so that all sample
// alike, but a span is exported only when it is ended, and only the run's start ends it.
func (s scope) root(ctx context.Context, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	options = append(options, trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(runKey.String(s.run.ID)))
	return s.span(context.WithValue(ctx, scopeKey{}, s), "issue "+s.run.Issue.Repo, options...)
}

func (s scope) span(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	return s.tracer.Start(ctx, name, append(options, trace.WithAttributes(issueKey.String(s.run.Issue.String())))...)
}

// fail marks a span. It takes the place of RecordError, which would export the text as it is.
func (t *Telemetry) fail(span trace.Span, kind, cause string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, t.safe(cause))
}

// setText adds an attribute whose value is not drover's own, unless it is empty.
func (t *Telemetry) setText(span trace.Span, key attribute.Key, text string) {
	if text != "" {
		span.SetAttributes(key.String(t.safe(text)))
	}
}

// safe masks secrets and mends the encoding, since one byte that is not UTF-8 loses a whole batch of spans.
func (t *Telemetry) safe(text string) string {
	return pipeline.Clip(strings.ToValidUTF8(t.redact(text), "\uFFFD"), pipeline.MaxText)
}
