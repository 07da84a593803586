package telemetry

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
)

// providers are the GenAI conventions' names for the APIs that agents speak.
var providers = map[config.AgentKind]string{config.AgentClaude: "anthropic", config.AgentCodex: "openai"}

// Agent starts the span of an agent's run, and returns what ends it. Prompts and answers stay out of it.
func Agent(ctx context.Context, a config.Agent, request agent.Request) (end func(agent.Result, error)) {
	s, ok := scopeOf(ctx)
	if !ok {
		return func(agent.Result, error) {}
	}
	_, span := s.span(ctx, "invoke_agent "+a.Name, trace.WithAttributes(
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(a.Name),
		semconv.GenAIProviderNameKey.String(cmp.Or(providers[a.Kind], string(a.Kind))),
		attribute.String("drover.role", string(request.Role)), attribute.Int("drover.round", request.Round), attemptKey.Int(request.Attempt),
	))
	s.setText(span, semconv.GenAIRequestModelKey, a.Model)
	s.setText(span, "drover.reviewer", request.Reviewer)
	return func(result agent.Result, err error) {
		defer span.End()
		used := result.Usage
		s.setText(span, semconv.GenAIResponseModelKey, result.Model)
		span.SetAttributes(costKey.Float64(result.CostUSD))
		if used != (agent.Usage{}) {
			span.SetAttributes(
				// The conventions count cached tokens as input too.
				semconv.GenAIUsageInputTokensKey.Int64(used.Input+used.CachedInput+used.CacheWrite),
				semconv.GenAIUsageCacheReadInputTokensKey.Int64(used.CachedInput),
				semconv.GenAIUsageCacheCreationInputTokensKey.Int64(used.CacheWrite),
				semconv.GenAIUsageOutputTokensKey.Int64(used.Output))
		}
		for kind, count := range map[string]int64{"input": used.Input, "cached_input": used.CachedInput, "cache_write": used.CacheWrite, "output": used.Output} {
			s.tokens.WithLabelValues(s.run.Issue.Repo, a.Name, string(request.Role), kind).Add(float64(max(0, count)))
		}
		outcome := "answered"
		if failure, ok := errors.AsType[*agent.Failure](err); ok {
			outcome = string(failure.Class)
			s.fail(span, outcome, failure.Cause)
		}
		s.agentRuns.WithLabelValues(s.run.Issue.Repo, a.Name, string(request.Role), outcome).Inc()
	}
}

// Gate starts the span of one run of a gate on a tree, and returns what ends it. The gate's output stays out of it.
func Gate(ctx context.Context, name, subject string) (end func(pipeline.GateResult, error)) {
	s, ok := scopeOf(ctx)
	if !ok {
		return func(pipeline.GateResult, error) {}
	}
	_, span := s.span(ctx, "gate "+name)
	s.setText(span, "drover.gate.subject", subject)
	return func(result pipeline.GateResult, err error) {
		defer span.End()
		outcome := string(result.Outcome)
		if err != nil {
			outcome = "error"
			s.fail(span, semconv.ErrorTypeOther.Value.AsString(), err.Error())
		}
		span.SetAttributes(attribute.String("drover.gate.outcome", outcome))
		s.gateRuns.WithLabelValues(s.run.Issue.Repo, name, outcome).Inc()
	}
}
