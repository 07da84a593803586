package activities

import (
	"context"
	"strings"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
)

func (t *task) plan(ctx context.Context, in AgentInput) (Done[pipeline.Planned], error) {
	return paid(ctx, t, in, agent.Planner, concludePlan)
}

func concludePlan(ctx context.Context, s *session, answer []byte) (pipeline.Planned, error) {
	plan, err := agent.Decode[agent.Plan](answer)
	if err != nil {
		return pipeline.Planned{}, err
	}
	planned := pipeline.Planned{
		Verdict:  pipeline.PlanVerdict(plan.Verdict),
		Plan:     pipeline.Plan{Summary: pipeline.Clip(plan.Summary, 1500), Steps: clipEach(plan.Steps)},
		Question: pipeline.Clip(plan.Question, pipeline.MaxText), Split: clipEach(plan.Split),
	}
	if planned.Plan.Ref, err = s.shelf.PutJSON(ctx, plan); err != nil || plan.Verdict != agent.AlreadyDone {
		return planned, err
	}
	report, err := proof.CheckEvidence(ctx, s.clone, s.change.Tree, evidenceOf(plan.Evidence))
	planned.Evidence, planned.FalseClaim = citations(report.Manifest, ""), falseClaims(report.False, "")
	if len(plan.Evidence) == 0 {
		planned.FalseClaim = "already_done came with no evidence."
	}
	return planned, err
}

// clipEach bounds a list of an agent's lines for workflow history.
func clipEach(lines []string) []string {
	const mostLines, longestLine = 20, 300
	var clipped []string
	for _, line := range lines[:min(len(lines), mostLines)] {
		clipped = append(clipped, pipeline.Clip(strings.TrimSpace(line), longestLine))
	}
	return clipped
}
