package pipeline

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// failGates lets the base pass, and then has the gate print each excerpt in turn.
func (s *sim) failGates(excerpts ...string) {
	s.script(DoRunGates, s.gated(""))
	for _, excerpt := range excerpts {
		s.script(DoRunGates, s.gated(excerpt))
	}
}

func (s *sim) diagnosed(d Diagnosis) reply {
	return func(Step) []Event {
		d.Stuck = *s.Stuck()
		return []Event{d}
	}
}

// backTo has the applier leave the tree of an earlier round.
func (s *sim) backTo(round int) reply {
	return func(Step) []Event {
		return []Event{s.applied(Change{Base: s.Change.Base, Tree: s.Progress.Rounds[round-1].Tree})}
	}
}

func withLessons(p *Policy) { p.Lessons = true }

func TestEachSymptomCallsTheArchitect(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*sim)
		symptom Symptom
		round   int
	}{
		"a gate fails alike but for times and paths": {func(s *sim) { s.failGates("FAIL /tmp/a/x 0.31s", "FAIL /tmp/b/x 0.7s") }, SpecGap, 2},
		"a gate fails in three ways":                 {func(s *sim) { s.failGates("one", "two", "three") }, PersistentFinding, 3},
		"a reviewer insists": {func(s *sim) {
			objection := s.reviewed(Finding{Text: "Wrong."})
			s.script(DoReview, objection, objection, objection)
		}, PersistentFinding, 3},
		"a tree recurs": {func(s *sim) {
			s.failGates("one", "two", "one")
			s.script(DoApply, s.usual, s.backTo(1))
		}, Oscillation, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			c.arrange(s)
			step := s.runTo(DoDiagnose)
			require.Equal(t, DoDiagnose, step.Do)
			assert.Equal(t, c.round, s.Counters.Round)
			assert.Contains(t, step.Reason, string(c.symptom))

			s.step()
			assert.Contains(t, s.Path[len(s.Path)-1].Note, string(c.symptom))
			s.run()
			assert.Equal(t, StageMerged, s.Stage)
			assert.Equal(t, []Symptom{c.symptom}, s.Summary().Symptoms)
		})
	}
}

func TestProgressIsNotBeingStuck(t *testing.T) {
	s := newSim(t)
	s.failGates("one", "two")
	s.script(DoReview, s.reviewed(Finding{Text: "First."}), s.reviewed(Finding{Text: "Second."}))
	s.run()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Equal(t, 5, s.Counters.Round)
	assert.Zero(t, s.count(DoDiagnose))
}

func TestATreeThatRecurredAndPassedIsNoSymptomLater(t *testing.T) {
	s := newSim(t)
	s.pull.CI.State = CIPending
	s.failGates("one", "two")
	s.script(DoApply, s.usual, s.backTo(1))
	s.run()
	require.Equal(t, StageAwaitingCI, s.Stage)

	seen := s.observed()
	seen.Feedback = []Finding{{Source: Source{SourcePerson, "maintainer"}, Key: "1", Text: "Rename it."}}
	s.event(seen)
	require.Equal(t, DoApply, s.runTo(DoApply).Do)
	assert.Zero(t, s.count(DoDiagnose))
}

func TestNoVerdictEscapesTheRoundAndMoneyLimits(t *testing.T) {
	verdicts := rapid.SampledFrom([]Verdict{VerdictContinue, VerdictPivot, VerdictEscalate, VerdictMissingInput, VerdictSkipUntilDeps})
	rapid.Check(t, func(t *rapid.T) {
		rounds, dollars := rapid.IntRange(1, 9).Draw(t, "rounds"), rapid.IntRange(1, 25).Draw(t, "dollars")
		s := newSim(t, withLessons, func(p *Policy) { p.Limits.ReviewRounds, p.Limits.IssueUSD = rounds, float64(dollars) })
		for range 30 {
			s.script(DoRunGates, s.gated("always the same"))
			s.script(DoDiagnose, s.diagnosed(Diagnosis{Verdict: verdicts.Draw(t, "verdict"), Inputs: []string{"SPEC.md"}, Issues: []int{7}}))
		}
		s.run()
		require.True(t, s.Stage.Stopped(), "%s: %s", s.Stage, s.Reason)
		require.LessOrEqual(t, s.Counters.Round, rounds)
		require.LessOrEqual(t, s.CostUSD(), float64(dollars))
	})
}

func TestAWaitThatCannotEndStopsForAPerson(t *testing.T) {
	for reason, facts := range map[string]Facts{
		"#7 (which drover cannot find)":      {Blockers: []string{"#7 (which drover cannot find)"}},
		"would wait for each other: #42, #7": {Blockers: []string{"#7"}, Cycle: []string{"#42", "#7"}},
	} {
		s := newSim(t)
		s.failGates("same", "same")
		s.script(DoDiagnose, s.diagnosed(Diagnosis{Verdict: VerdictSkipUntilDeps, Issues: []int{7}}))
		s.runTo(DoDiagnose)
		s.script(DoObserve, gives(Observed{Facts: facts}))
		s.run()
		require.Equal(t, StageReviewRequired, s.Stage)
		assert.Contains(t, s.Reason, reason)
		assert.Empty(t, s.Needs)

		s.event(Decision{Kind: Retry})
		s.run()
		assert.Equal(t, StageMerged, s.Stage)
	}
}

func TestEveryRoundIsALessonUnlessTheyAreOff(t *testing.T) {
	for on, want := range map[bool][]Lesson{
		true:  {{Round: 1}, {Round: 2}, {Missing: []string{"SPEC.md"}}, {Round: 3, Tip: "Read the spec."}},
		false: nil,
	} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			s := newSim(t, func(p *Policy) { p.Lessons = on })
			s.failGates("same", "same")
			s.script(DoDiagnose, s.diagnosed(Diagnosis{Verdict: VerdictMissingInput, Inputs: []string{"SPEC.md"}, Tip: "Read the spec."}))
			var told []Lesson
			for s.runTo(DoLearn).Do == DoLearn {
				told = append(told, *s.Progress.Lesson)
				s.step()
			}
			assert.Equal(t, StageMerged, s.Stage)
			assert.Equal(t, want, told)
		})
	}
}

func TestTooLargeWithoutASplitOffersTheSteps(t *testing.T) {
	s := newSim(t)
	s.script(DoPlan, gives(Planned{Verdict: PlanTooLarge, Plan: Plan{Summary: "Two features.", Steps: []string{"Import", "Export"}}}))
	s.run()
	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Contains(t, s.Reason, "Proposed split:\n- Import\n- Export")
}
