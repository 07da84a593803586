package pipeline

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACleanIssueWalksTheDiagram(t *testing.T) {
	s := newSim(t)

	require.Equal(t, DoFinish, s.run().Do)

	assert.Equal(t, []Stage{"intake", "survey", "draft", "build", "inspect", "publish", "awaiting_ci", "merge", "merged"}, s.Status().Path)
	assert.Equal(t, 3.0, s.CostUSD(), "a planner, a builder and one reviewer")
	assert.Equal(t, 2, s.count(DoRunGates), "the base and the change; the tree that lands is the change's own")
	assert.Equal(t, Leases{}, withoutNudges(s.Leases))
}

func withoutNudges(l Leases) Leases {
	l.Place.Unsure, l.Money.Unsure, l.Turn.Unsure = false, false, false
	return l
}

func TestATaskEndsAtItsBranch(t *testing.T) {
	s := newSim(t, func(p *Policy) { p.Deliver, p.RequireApproval = true, []Effect{EffectMerge} })

	s.run()

	assert.Equal(t, StageDelivered, s.Stage)
	assert.Equal(t, 1, s.count(DoPush))
	assert.Zero(t, s.count(DoOpenPullRequest))
}

func TestNoReviewerIsPaidForARedTree(t *testing.T) {
	s := newSim(t)
	s.script(DoRunGates, s.gated(""), s.gated("TestAbs fails"))

	s.runTo(DoApply)

	assert.Zero(t, s.count(DoReview))
	assert.Equal(t, "gate:test", s.OpenFindings()[0].Source.String())
}

func TestTheFifthRoundWithAnOpenFindingStopsForAPerson(t *testing.T) {
	s := newSim(t)
	for round := range 10 {
		s.script(DoReview, s.reviewed(Finding{Text: fmt.Sprint("objection ", round)}))
	}

	s.run()

	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Equal(t, 5, s.count(DoReview))
	assert.Equal(t, 4, s.count(DoApply))
	assert.Zero(t, s.count(DoPush))
	assert.Contains(t, s.Reason, "1 finding still open after 5 rounds")
	assert.Contains(t, s.Reason, "api/a.go")
	assert.Contains(t, s.Advice, "drover retry acme/api#42")
}

func TestABuildThatChangesNothingIsToldOnceAndThenStops(t *testing.T) {
	s := newSim(t)
	nothing := gives(Written{Change: Change{Base: "base", Tree: "base-tree"}})
	s.script(DoBuild, nothing, nothing)

	s.runTo(DoBuild)
	s.step()
	assert.Equal(t, []Notice{{Kind: NoticeNoChange}}, s.NoticesFor(DoBuild))
	s.run()

	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Equal(t, 2, s.count(DoBuild))
	assert.Nil(t, s.Change)
}
