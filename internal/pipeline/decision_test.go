package pipeline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichDecisionsFitWhichState(t *testing.T) {
	after := func(replies ...reply) func(*sim) {
		return func(s *sim) {
			s.script(DoBuild, replies...)
			s.run()
		}
	}
	for name, c := range map[string]struct {
		reach    func(*sim)
		accepted []DecisionKind
	}{
		"working":              {func(s *sim) { s.runTo(DoBuild) }, []DecisionKind{Steer, Cancel}},
		"backing off":          {after(fails(Transient, "crash")), []DecisionKind{Steer, Cancel}},
		"waiting for a limit":  {after(fails(Wait, "limit")), []DecisionKind{Unblock, Steer, Cancel}},
		"blocked":              {after(fails(NonRetryable, "bad key")), []DecisionKind{Unblock, Retry, Steer, Cancel}},
		"stopped for a person": {after(failing(2, Unreadable, "prose")...), []DecisionKind{Retry, Steer, Cancel}},
		"ended":                {after(), nil},
	} {
		t.Run(name, func(t *testing.T) {
			var accepted []DecisionKind
			for _, kind := range DecisionKinds() {
				s := newSim(t)
				c.reach(s)
				before := Next(s.State)
				s.event(Decision{Kind: kind, By: "ada", Note: "because"})

				require.Len(t, s.Decisions, 1)
				assert.Equal(t, Decision{Kind: kind, By: "ada", Note: "because"}, s.Decisions[0].Decision)
				if s.Decisions[0].Refused == "" {
					accepted = append(accepted, kind)
					assert.Equal(t, []Note{{By: "ada", Text: "because"}}, s.Work.Notes)
				} else {
					assert.Equal(t, before, Next(s.State), "a refused %s had an effect", kind)
					assert.Empty(t, s.Work.Notes)
				}
			}
			assert.Equal(t, c.accepted, accepted)
		})
	}
}

func TestAnEarlyUnblockIsNotKeptForLater(t *testing.T) {
	s := newSim(t)
	s.script(DoBuild, fails(NonRetryable, "bad key"))
	s.runTo(DoBuild)
	s.event(Decision{Kind: Unblock})
	s.settle()
	assert.Equal(t, StageBlocked, s.Stage)
	assert.Equal(t, Anonymous, s.Decisions[0].By)
}

func TestAnOverlongNoteIsRefusedAndNotStored(t *testing.T) {
	s := newSim(t)
	s.event(Decision{Kind: Steer, Note: strings.Repeat("x", MaxText+1)})
	assert.Contains(t, s.Decisions[0].Refused, "the limit is 4000")
	assert.Less(t, len(s.Decisions[0].Note), 600)
	assert.Empty(t, s.Work.Notes)
}

func TestWhereAStoppedIssueCarriesOn(t *testing.T) {
	for name, c := range map[string]struct {
		event Event
		plans int
		stage Stage
	}{
		"unblock":                     {Decision{Kind: Unblock}, 1, StageMerged},
		"retry":                       {Decision{Kind: Retry}, 1, StageMerged},
		"a fresh retry":               {Decision{Kind: Retry, Fresh: true}, 2, StageMerged},
		"its repository's resume":     {Resumed{Strike: "crash"}, 1, StageMerged},
		"a resume of another failure": {Resumed{Strike: "other"}, 1, StageBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.script(DoBuild, failing(5, Transient, "crash")...) // two more, which only a reset breaker survives
			s.settle()
			require.Equal(t, StageBlocked, s.Stage)

			s.event(c.event)
			s.settle()
			assert.Equal(t, c.stage, s.Stage)
			assert.Equal(t, c.plans, s.count(DoPlan))
			assert.InDelta(t, s.count(DoPlan)+s.count(DoBuild)+s.count(DoReview), s.CostUSD(), 0, "spending carries on")
		})
	}
}
