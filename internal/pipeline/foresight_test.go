package pipeline

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var inLine = LeaseAnswered{Resource: Turn, Grantor: "lane", Ahead: []string{"their-head"}}

// foreseen is a run of the gates on the tree that the next merge with the base "next" will give. An empty excerpt passes.
func (s *sim) foreseen(excerpt string) Foreseen {
	run := s.gated(excerpt)(Step{Subject: SubjectChange})[0].(Gated).Run
	run.Tree = fmt.Sprint("tree-", s.trees+1)
	return Foreseen{Policy: s.Policy.Digest, BaseTree: "next-tree", Gates: &run}
}

// waitingInLine is about to gate ahead.
func waitingInLine(t *testing.T) *sim {
	s := atPullRequest(t)
	s.script(DoAsk, gives(inLine))
	require.Equal(t, DoGateAhead, s.runTo(DoGateAhead).Do)
	return s
}

func TestGatesThatRanAheadCountOnlyForTheVeryTreeThatLands(t *testing.T) {
	for name, c := range map[string]struct {
		spoil                  func(*Foreseen)
		gatedAgain, asForeseen bool
	}{
		"as foreseen":    {func(*Foreseen) {}, false, true},
		"another tree":   {func(f *Foreseen) { f.Gates.Tree = "other" }, true, false},
		"another base":   {func(f *Foreseen) { f.BaseTree = "other" }, true, false},
		"other settings": {func(f *Foreseen) { f.Policy = "other" }, true, false},
		"a failure":      {func(f *Foreseen) { f.Gates.Results[0].Outcome = GateFailed }, true, true},
	} {
		s := waitingInLine(t)
		foreseen := s.foreseen("")
		c.spoil(&foreseen)
		s.script(DoGateAhead, gives(foreseen))
		require.Equal(t, StageMerge, s.run().Stage, name)
		require.Zero(t, s.count(DoMerge), "it merged out of turn")
		gates := s.count(DoRunGates)

		s.pull.BaseHead = "next"
		s.event(LeaseNudged{Resource: Turn})
		s.runTo(DoMerge)
		s.step()
		assert.Equal(t, c.gatedAgain, s.count(DoRunGates) > gates, name)
		assert.Equal(t, c.asForeseen, s.MergedAsForeseen(), name)
	}
}

func TestAReorderedLaneEndsTheGatingAheadAndStartsItAnew(t *testing.T) {
	s := waitingInLine(t)
	step := s.step()
	s.event(LeaseNudged{Resource: Turn})
	assert.False(t, s.Outran(step), "the turn's coming is no reason to throw the run away")
	s.event(LeaseNudged{Resource: Turn, Reordered: true})
	assert.True(t, s.Outran(step))
	s.script(DoAsk, gives(inLine))
	s.run()
	assert.Equal(t, 2, s.count(DoGateAhead))
}

func TestANudgeBeforeTheMergeIsLeftToItsOwnLook(t *testing.T) {
	s := atPullRequest(t)
	s.runTo(DoMerge)
	s.pull.HoldLabel = "hold"
	s.event(Synced{})
	require.Equal(t, DoMerge, s.step().Do)
	assert.Equal(t, "held by the label hold", s.run().Reason)
}
