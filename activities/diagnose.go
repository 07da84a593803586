package activities

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
)

func (t *task) diagnose(ctx context.Context, in AgentInput) (Done[pipeline.Diagnosis], error) {
	return paid(ctx, t, in, agent.Architect, concludeDiagnosis)
}

func concludeDiagnosis(ctx context.Context, s *session, answer []byte) (pipeline.Diagnosis, error) {
	said, err := agent.Decode[agent.Diagnosis](answer)
	if err != nil {
		return pipeline.Diagnosis{}, err
	}
	diagnosis := pipeline.Diagnosis{
		Stuck: *s.in.Stuck, Verdict: pipeline.Verdict(said.Verdict), Tip: clipTip(said.Lesson),
		Text: pipeline.Clip(said.Diagnosis, 1500), Guidance: pipeline.Clip(said.Guidance, 2000),
	}
	switch said.Verdict {
	case agent.SkipUntilDeps:
		const mostIssues = 20
		diagnosis.Issues = said.Issues[:min(len(said.Issues), mostIssues)]
	case agent.MissingInput:
		var names []string
		for _, asked := range clipEach(said.Inputs) {
			if name := s.inputName(asked); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		_, diagnosis.NotFound, err = s.fetchInputs(ctx, names)
		diagnosis.Inputs = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(diagnosis.NotFound, name) })
	}
	return diagnosis, err
}
