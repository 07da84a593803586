package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/telemetry"
)

// shown is what Temporal's visibility store was last told.
type shown struct {
	stage     pipeline.Stage
	signature string
	costUSD   float64
	// reason is set only where lists print it, to spare the history.
	reason string
}

// show keeps the search attributes, the memo and the Web UI's details in step with the state.
func (r *issueRun) show(ctx workflow.Context) {
	s := &r.state
	telemetry.States(ctx, s)
	workflow.SetCurrentDetails(ctx, render.Details(s.Status()))

	summary := s.Summary()
	now := shown{stage: s.Stage, signature: s.Breaker.Signature, costUSD: summary.CostUSD, reason: summary.Reason}
	if s.Stage.Label() == pipeline.LabelWorking && s.Hold == nil || s.Stage == pipeline.StageMerge {
		now.reason, summary.Reason = "", ""
	}
	if now == r.shown {
		return
	}
	if now.stage != r.shown.stage {
		workflow.GetLogger(ctx).Info(StateLogged, "issue", s.Issue.String(), "state", s.Stage, "reason", s.Reason)
	}
	r.shown = now
	updates := []temporal.SearchAttributeUpdate{
		protocol.RepoAttribute.ValueSet(s.Issue.Repo),
		protocol.StateAttribute.ValueSet(string(now.stage)),
		protocol.CostAttribute.ValueSet(now.costUSD),
		protocol.SignatureAttribute.ValueUnset(),
	}
	if now.signature != "" {
		updates[len(updates)-1] = protocol.SignatureAttribute.ValueSet(now.signature)
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, updates...); err != nil {
		workflow.GetLogger(ctx).Warn("the search attributes were not set", "error", err)
	}
	if err := workflow.UpsertMemo(ctx, map[string]any{protocol.SummaryMemo: summary}); err != nil {
		workflow.GetLogger(ctx).Warn("the memo was not set", "error", err)
	}
}

// StateLogged is the message that an Issue logs on entering a state.
const StateLogged = "issue entered a state"
