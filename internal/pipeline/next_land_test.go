package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// atPullRequest has pushed its change, and is about to open the pull request.
func atPullRequest(t *testing.T) *sim {
	s := newSim(t)
	s.runTo(DoOpenPullRequest)
	return s
}

func (s *sim) askedForTurn() bool {
	return slices.ContainsFunc(s.taken, func(step Step) bool { return step.Do == DoAsk && step.Resource == Turn })
}

func (s *sim) paidSteps() int {
	return len(slices.DeleteFunc(slices.Clone(s.taken), func(step Step) bool { return !step.Do.Paid() }))
}

func (s *sim) conflicting(Step) []Event {
	landing := s.integrated()
	landing.Conflicts = []string{"api/a.go"}
	return []Event{landing}
}

// hears has the next look bring feedback, written now.
func (s *sim) hears(kind SourceKind, key string) {
	seen := s.observed()
	seen.Feedback = []Finding{{Source: Source{kind, "ana"}, Key: key, Text: "Rename it.", Thread: &Thread{Number: 43, ID: 7}}}
	seen.FeedbackAt = s.now
	s.event(seen)
}

func TestWhatStandsBeforeAMergeIsNamedAndTakesNoTurn(t *testing.T) {
	for says, obstacle := range map[string]func(*Pull){
		"ana requested changes":  func(p *Pull) { p.Objectors = []string{"ana"} },
		"held by the label hold": func(p *Pull) { p.HoldLabel = "hold" },
		"is a draft":             func(p *Pull) { p.Draft = true },
		"review from ben":        func(p *Pull) { p.Missing = "wants a review from ben" },
		"protection is unmet":    func(p *Pull) { p.Blocked = true },
	} {
		s := atPullRequest(t)
		free := s.pull
		obstacle(&s.pull)
		s.run()
		assert.Equal(t, StageAwaitingReview, s.Stage, says)
		assert.Contains(t, s.Reason, says)
		assert.False(t, s.askedForTurn(), says)

		s.sees(func(p *Pull) { *p = free })
		s.run()
		assert.Equal(t, StageMerged, s.Stage, says)
	}
}

func TestAnUnnamedRuleIsLookedAtLessAndLessOften(t *testing.T) {
	s := atPullRequest(t)
	s.pull.Blocked = true
	var pauses []time.Duration
	for range 12 {
		wait := s.run()
		pauses = append(pauses, wait.Until.Sub(s.now).Round(time.Second))
		s.wake(wait)
	}
	assert.Equal(t, []time.Duration{firstRecheck, refusalRecheck}, []time.Duration{pauses[0], pauses[11]})
	assert.IsNonDecreasing(t, pauses)
}

func TestAnObjectionInTheLastLookStopsTheMerge(t *testing.T) {
	s := newSim(t)
	s.runTo(DoMerge)
	s.pull.HoldLabel = "hold"
	s.run()
	assert.Equal(t, StageAwaitingReview, s.Stage)
	assert.False(t, s.Leases.Turn.Held)
}

func TestABaseThatMovesCostsOnlyAGateRun(t *testing.T) {
	s := newSim(t)
	s.runTo(DoMerge)
	paid := s.paidSteps()
	s.pull.BaseHead = "newer"
	s.run()
	require.Equal(t, StageMerged, s.Stage)
	assert.Equal(t, []int{paid, 1}, []int{s.paidSteps(), s.count(DoPush)})
	assert.Equal(t, "newer", s.Merge.Landed.Base)
	assert.Equal(t, s.Merge.Landed.Tree, s.Merge.Gates.Tree)
	assert.False(t, s.Merge.Late)
}

func TestABranchThatMustBeUpToDateIsRefreshedInItsTurn(t *testing.T) {
	for _, shown := range []bool{true, false} {
		s := atPullRequest(t)
		paid := s.paidSteps()
		s.pull.BaseHead, s.pull.MustBeUpToDate = "newer", shown
		if !shown {
			s.script(DoMerge, gives(MergeTried{Behind: true}))
		}
		require.Equal(t, DoPush, s.runTo(DoPush).Do)
		s.pull.CI = CI{State: CIPending}
		s.run()
		assert.True(t, s.Leases.Turn.Held, "another merge would put it behind again")

		s.sees(func(p *Pull) { p.CI = CI{State: CIGreen} })
		s.run()
		assert.Equal(t, StageMerged, s.Stage)
		assert.Equal(t, paid, s.paidSteps())
	}
}

func TestChangesThatFailTogetherGiveTheSecondAFinding(t *testing.T) {
	s := atPullRequest(t)
	s.pull.BaseHead = "newer"
	s.script(DoRunGates, s.gated("undefined: limit"))
	require.Equal(t, DoApply, s.runTo(DoApply).Do)
	assert.Contains(t, s.OpenFindings()[0].Text, "though each passes alone")
	assert.Zero(t, s.count(DoMerge))
	assert.False(t, s.Leases.Turn.Held)
}

func TestARedBaseIsNotTheChangesFault(t *testing.T) {
	s := atPullRequest(t)
	s.pull.BaseHead = "broken"
	s.script(DoRunGates, s.gated("boom"), s.gated("boom"))
	wait := s.run()
	assert.Equal(t, "trunk itself fails test", s.Reason)
	s.pull.BaseHead = "mended"
	s.wake(wait)
	s.run()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Zero(t, s.count(DoApply))
}

func TestConflictsAreRepairedUntilTheirCounterRunsOut(t *testing.T) {
	s := atPullRequest(t)
	for _, base := range []string{"one", "two", "three", "four"} {
		s.pull.BaseHead = base
		s.script(DoIntegrate, s.conflicting)
		s.step()
		s.runTo(DoOpenPullRequest)
	}
	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Contains(t, s.Reason, "after 3 repairs: it conflicts in api/a.go")
	assert.Equal(t, 3, s.count(DoApply))
}

func TestAnUngatedTreeThatLandedIsGatedAndSaidSo(t *testing.T) {
	for excerpt, says := range map[string]string{"": "gated afterwards, and passed", "boom": "WARNING: what landed fails test"} {
		s := newSim(t)
		s.runTo(DoReadLanded)
		s.script(DoReadLanded, gives(Landed{Change: s.newTree("raced")}))
		s.script(DoRunGates, s.gated(excerpt))
		s.run()
		assert.Equal(t, StageMerged, s.Stage)
		assert.Contains(t, s.Reason, says)
	}
}

func TestAPersonsMergeIsNotTakenForAnEmptyChange(t *testing.T) {
	s := atPullRequest(t)
	s.pull.BaseHead = "merged"
	s.runTo(DoIntegrate)
	s.script(DoIntegrate, gives(Landing{Change: s.newTree("merged"), Behind: true, Empty: true}))
	s.script(DoObserve, gives(Observed{Merge: &Merge{Commit: "merged", By: "ana"}}))
	s.run()
	assert.Contains(t, s.Reason, "by ana")
	assert.Zero(t, s.Summary().Stops)
}

func TestTheMergeQueueIsLeftOnAnObjectionAndADropIsReported(t *testing.T) {
	s := newSim(t)
	s.runTo(DoMerge)
	s.script(DoMerge, gives(MergeTried{Enqueued: true}), gives(MergeTried{Withdrawn: true}), gives(MergeTried{Enqueued: true}))
	s.pull.Queued = true
	s.run()
	require.Equal(t, "in the forge's merge queue", s.Reason)
	require.False(t, s.Leases.Turn.Held)

	s.sees(func(p *Pull) { p.HoldLabel = "hold" })
	require.Equal(t, DoMerge, s.runTo(DoMerge).Do)
	require.True(t, s.MustLeaveQueue())
	s.pull.Queued = false
	s.run()
	require.Equal(t, "held by the label hold", s.Reason)

	s.sees(func(p *Pull) { p.HoldLabel = "" })
	s.settle()
	assert.Equal(t, "the merge queue dropped the pull request", s.Reason)
}

func TestAPersonsFindingIsAnsweredAndOnlyTheyCloseIt(t *testing.T) {
	s := atPullRequest(t)
	s.pull.CI = CI{State: CIPending}
	s.run()
	early := ForgeApproval{ID: 1, By: "ana", Commit: s.Publication.Head, At: s.now.Add(-time.Second)}
	s.hears(SourcePerson, "comment-7")
	s.hears(SourcePerson, "comment-7")
	s.pull.CI, s.pull.Approvals = CI{State: CIGreen}, []ForgeApproval{early}
	s.run()
	require.Equal(t, StageAwaitingReview, s.Stage)
	require.Len(t, s.Owed, 1)
	assert.Equal(t, ForgeNote{Key: "answer-comment-7", Thread: Thread{43, 7}, Text: "Fixed in " + Short(s.Publication.Head) + "."}, s.Owed[0])

	s.sees(func(p *Pull) {
		p.Approvals = []ForgeApproval{{ID: 2, By: "ana", Commit: s.Publication.Head, At: s.now}}
	})
	s.run()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Equal(t, 1, s.count(DoApply))
}

func TestAReviewBotThatAlwaysObjectsIsBounded(t *testing.T) {
	s := atPullRequest(t)
	s.pull.CI = CI{State: CIPending}
	for _, key := range []string{"a", "b", "c", "d", "e", "f"} {
		s.run()
		s.hears(SourceBot, key)
	}
	s.run()
	assert.Equal(t, "review bots have objected 6 times", s.Reason)
}

func TestARetargetedPullRequestIsNotMerged(t *testing.T) {
	s := atPullRequest(t)
	s.pull.Base = "release"
	s.run()
	assert.Equal(t, StageBlocked, s.Stage)
	assert.Contains(t, s.Reason, "now targets release")
}
