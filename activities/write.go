package activities

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
)

func (t *task) build(ctx context.Context, in AgentInput) (Done[pipeline.Written], error) {
	return paid(ctx, t, in, agent.Builder, func(ctx context.Context, s *session, answer []byte) (pipeline.Written, error) {
		built, err := agent.Decode[agent.Build](answer)
		if err != nil {
			return pipeline.Written{}, err
		}
		return s.written(ctx, agent.Repair{Summary: built.Summary, Followed: built.Followed})
	})
}

func (t *task) apply(ctx context.Context, in AgentInput) (Done[pipeline.Written], error) {
	return paid(ctx, t, in, agent.Applier, func(ctx context.Context, s *session, answer []byte) (pipeline.Written, error) {
		repair, err := agent.Decode[agent.Repair](answer)
		if err != nil {
			return pipeline.Written{}, err
		}
		return s.written(ctx, repair)
	})
}

// written takes the change from the files alone. What the agent said of them is only stored, to be checked.
func (s *session) written(ctx context.Context, said agent.Repair) (pipeline.Written, error) {
	saved, snapshot, err := s.save(ctx, s.shelf, s.result.Conversation)
	if err != nil {
		return pipeline.Written{}, err
	}
	// The summary goes into a commit message, which no scan of the tree would see.
	if said.Summary, err = proof.MaskSecrets(ctx, said.Summary); err != nil {
		return pipeline.Written{}, err
	}
	written := pipeline.Written{
		Change: saved.Change, Conversation: saved.Conversation, Summary: pipeline.Clip(said.Summary, pipeline.MaxText),
		Ignored: clipEach(snapshot.Ignored), RefusedHosts: s.bench.RefusedHosts(),
		Lesson: pipeline.Lesson{Tip: clipTip(said.Lesson)},
	}
	for _, tip := range s.brief.Tips {
		written.Lesson.Retrieved = append(written.Lesson.Retrieved, tip.ID)
		if slices.Contains(said.Followed, tip.ID) {
			written.Lesson.Followed = append(written.Lesson.Followed, tip.ID)
		}
	}
	if s.role == agent.Builder {
		return written, nil
	}
	for _, f := range s.in.Findings {
		written.Given = append(written.Given, f.ID)
	}
	answers := slices.DeleteFunc(said.Answers, func(a agent.FindingAnswer) bool { return !slices.Contains(written.Given, a.Finding) })
	if len(answers) > 0 {
		written.Answers, err = s.shelf.PutJSON(ctx, answers)
	}
	return written, err
}

func clipTip(tip string) string { return pipeline.Clip(tip, lessons.MaxTextLength-1) }
