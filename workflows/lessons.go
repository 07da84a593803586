package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// tipsPerPrompt is few, so that each is read.
const tipsPerPrompt = 5

// lessonBook keeps a repository's tips, and scores them by what came of their use.
func lessonBook(ctx workflow.Context, state protocol.LessonsState) error {
	book := &state.Book
	signals := newInbox(ctx)
	signals.on(ctx, protocol.LearnSignal, decoded(func(round protocol.Learn) { takeLesson(ctx, book, round) }))
	signals.on(ctx, protocol.ConsolidateSignal, func([]byte) { book.Consolidate() })
	workflow.Go(ctx, signals.serve)
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, protocol.StatusQuery, func() (protocol.LessonsState, error) { return state, nil }),
		workflow.SetQueryHandler(ctx, protocol.TipsQuery, func(topic protocol.Topic) (protocol.Tips, error) {
			return protocol.Tips{Tips: book.Relevant(topic.Paths, topic.Categories, tipsPerPrompt), UpFront: book.UpFront()}, nil
		}),
		workflow.SetUpdateHandler(ctx, protocol.EditUpdate, func(ctx workflow.Context, edit protocol.Edit) (lessons.Tip, error) {
			if edit.Add != nil {
				return book.Add(*edit.Add, workflow.Now(ctx))
			}
			if !book.Remove(edit.Remove) && !book.Forget(edit.Remove) {
				return lessons.Tip{}, fmt.Errorf("there is no tip or input %q", edit.Remove)
			}
			return lessons.Tip{ID: edit.Remove}, nil
		}),
	); err != nil {
		return err
	}
	if err := workflow.Await(ctx, func() bool { return historyIsLong(ctx) && workflow.AllHandlersFinished(ctx) }); err != nil {
		return err
	}
	signals.drain(ctx)
	return workflow.NewContinueAsNewError(ctx, protocol.LessonsWorkflow, state)
}

func takeLesson(ctx workflow.Context, book *lessons.Book, round protocol.Learn) {
	lesson := round.Lesson
	for _, input := range lesson.Missing {
		book.Missing(input, round.Issue.Number)
	}
	if lesson.Round == 0 {
		return
	}
	outcome := lessons.Outcome{Key: round.Key, Categories: round.Topic.Categories, Retrieved: lesson.Retrieved, Followed: lesson.Followed, Passed: round.Passed}
	if !book.Record(outcome) || !round.Passed || lesson.Tip == "" {
		return
	}
	tip := lessons.Tip{Text: lesson.Tip, Paths: lessons.ScopeOf(round.Topic.Paths), Source: round.Issue.String()}
	if len(round.Topic.Categories) > 0 {
		tip.Category = round.Topic.Categories[0]
	}
	if _, err := book.Add(tip, workflow.Now(ctx)); err != nil {
		workflow.GetLogger(ctx).Info("a tip was not kept", "error", err)
	}
}

// learn tells the repository's lessons how a round went. They are a help, so a failure here stops nothing.
func (r *issueRun) learn(ctx workflow.Context) {
	s := &r.state
	defer r.apply(ctx, pipeline.Learned{})
	if !s.Policy.Lessons {
		return // they were turned off during the round
	}
	round := protocol.Learn{
		Issue: s.Issue, Key: fmt.Sprintf("%s/%d", s.Run, s.Progress.Lesson.Round), Topic: activities.TopicOf(s),
		Lesson: *s.Progress.Lesson, Passed: len(s.OpenFindings()) == 0,
	}
	if err := locally(ctx, activities.Learn, "tell the lessons how the round went", round).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("a lesson was lost", "error", err)
	}
}
