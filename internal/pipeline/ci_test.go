package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// checksOf reads "name=state, name=state".
func checksOf(text string) (checks []Check) {
	for i, entry := range strings.Split(text, ", ") {
		if name, state, found := strings.Cut(entry, "="); found {
			checks = append(checks, Check{ID: fmt.Sprint(i), Name: name, State: CheckState(state)})
		}
	}
	return checks
}

func TestChecksAddUp(t *testing.T) {
	for name, c := range map[string]struct {
		head, base, fork string
		more             Checks
		want             CIState
		says             string
	}{
		"no CI at all":              {want: CIAbsent, says: "no CI"},
		"defined, none yet":         {more: Checks{Defined: true}, want: CIPending, says: "no check has reported"},
		"on the base, none yet":     {base: "a=passed", want: CIPending},
		"green":                     {head: "a=passed, b=skipped", want: CIGreen},
		"push green, pull red":      {head: "ci (push)=passed, ci (pull_request)=failed", want: CIRed, says: "ci (pull_request) failed"},
		"namesakes, one red":        {head: "test=passed, test=failed", more: Checks{Required: []string{"test"}}, want: CIRed},
		"red beside one that runs":  {head: "a=failed, b=pending", want: CIPending, says: "waiting for b"},
		"being re-run":              {head: "a=failed", more: Checks{Reran: checksOf("a=failed")}, want: CIPending},
		"all skipped":               {head: "a=skipped", want: CIPending, says: "every check was skipped: a"},
		"a required one is missing": {head: "a=passed", more: Checks{Required: []string{"a", "b"}}, want: CIPending, says: "required check b"},
		"an optional one is red":    {head: "a=passed, b=failed", more: Checks{Required: []string{"a"}}, want: CIGreen},
		"never ran":                 {head: "a=passed, b=never_ran", want: CIPending, says: "b never ran"},
		"red on the base too":       {head: "a=failed", base: "a=failed", want: CIRedOnBase},
		"another is red there":      {head: "a=failed", base: "a=passed, b=failed", want: CIRed},
		"own beside inherited":      {head: "a=failed, b=failed", base: "a=failed", want: CIRed, says: "b failed"},
		"red there on Gitea":        {head: "ci / go (pull_request)=failed", base: "ci / go (push)=failed", want: CIRedOnBase},
		"red there on Woodpecker":   {head: "ci/woodpecker/pr/go=failed", base: "ci/woodpecker/push/go=failed", want: CIRedOnBase},
		"a red base runs again":     {head: "a=failed", base: "a=pending", fork: "a=failed", want: CIRedOnBase},
		"a green base runs again":   {head: "a=failed", base: "a=pending", fork: "a=passed", want: CIRed},
	} {
		checks := c.more
		checks.Head, checks.Base, checks.Fork = checksOf(c.head), checksOf(c.base), checksOf(c.fork)
		verdict := checks.Judge()
		assert.Equal(t, c.want, verdict.State, name)
		assert.Contains(t, verdict.Reason, c.says, name)
	}
}

func TestGreenMeansThatSomethingPassedAndNothingIsAmiss(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c"})
	some := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Check {
		states := []CheckState{CheckPassed, CheckPassed, CheckSkipped, CheckFailed, CheckPending, CheckNeverRan}
		return Check{Name: names.Draw(t, "name"), State: rapid.SampledFrom(states).Draw(t, "state")}
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		c := Checks{Head: some.Draw(t, "head"), Base: some.Draw(t, "base"), Required: rapid.SliceOfN(names, 0, 2).Draw(t, "required"), Defined: true}
		passed, amiss, missing := false, false, slices.Clone(c.Required)
		for _, check := range c.Head {
			if len(c.Required) == 0 || slices.Contains(c.Required, check.Name) {
				passed = passed || check.State == CheckPassed
				amiss = amiss || check.State != CheckPassed && check.State != CheckSkipped
				missing = slices.DeleteFunc(missing, func(name string) bool { return name == check.Name })
			}
		}
		require.Equal(t, passed && !amiss && len(missing) == 0, c.Judge().State.allowsMerge())
	})
}

func redCI(names ...string) CI {
	return Checks{Head: checksOf(strings.Join(names, "=failed, ") + "=failed")}.Judge()
}

// sees changes the forge, and nudges.
func (s *sim) sees(change func(*Pull)) {
	change(&s.pull)
	s.event(Synced{})
}

func TestRedCIIsRepairedUntilItsCounterRunsOut(t *testing.T) {
	s := newSim(t)
	s.pull.CI = redCI("build")
	s.run()
	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Contains(t, s.Reason, "still red after 3 repairs")
	assert.Equal(t, []int{3, 4}, []int{s.count(DoApply), s.count(DoPush)})
}

func TestGreenCIResetsItsCounterAndClosesItsFindings(t *testing.T) {
	s := newSim(t)
	s.pull.CI, s.pull.HoldLabel = redCI("build"), "hold"
	s.runTo(DoApply)
	s.pull.CI = CI{State: CIPending}
	s.run()
	require.Equal(t, 1, s.Counters.CIFixes)
	require.Equal(t, Answered, s.Findings[0].State)

	s.sees(func(p *Pull) { p.CI = CI{State: CIGreen} })
	s.run()
	assert.Zero(t, s.Counters.CIFixes)
	assert.Equal(t, Closed, s.Findings[0].State)
}

func TestEachJobHasOneFreeRerunAtAHead(t *testing.T) {
	s := newSim(t)
	s.pull.CI = redCI("a", "b")
	s.runTo(DoReadCI)
	require.True(t, s.MayRerun())
	s.script(DoReadCI, gives(CIRead{Reran: checksOf("a=failed")}))
	s.step()
	s.runTo(DoReadCI)
	assert.False(t, s.MayRerun(), "a failed twice")
	assert.Zero(t, s.Counters.CIFixes)

	s.sees(func(p *Pull) { p.CI = redCI("b") })
	s.runTo(DoReadCI)
	assert.True(t, s.MayRerun(), "the forge would not run b again while a ran")
}

func TestCIThatGivesNoVerdictCostsNothingAndStopsAfterTheWait(t *testing.T) {
	for _, state := range []CIState{CIPending, CIRedOnBase, CIUnreadable} {
		s := newSim(t)
		s.pull.CI = CI{State: state, Reason: "because of lint"}
		s.run()
		assert.Equal(t, []string{string(StageAwaitingCI), "because of lint"}, []string{string(s.Stage), s.Reason})
		s.settle()
		assert.Equal(t, StageBlocked, s.Stage)
		assert.Contains(t, s.Reason, "gave up after 2h0m0s: because of lint")
		assert.Zero(t, s.count(DoApply)+s.count(DoMerge))
	}
}

func TestAMendedBaseIsMergedInBeforeAnyRepair(t *testing.T) {
	s := newSim(t)
	s.runTo(DoOpenPullRequest)
	s.pull.BaseHead = "mended"
	s.pull.CI = Checks{Head: checksOf("a=failed"), Base: checksOf("a=passed"), Fork: checksOf("a=failed")}.Judge()
	s.runTo(DoPush)
	s.pull.CI = CI{State: CIGreen}
	s.run()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Equal(t, []int{0, 1, 2}, []int{s.count(DoApply), s.count(DoReview), s.count(DoPush)})
}

func TestARepairStartsFromTheMergeThatCITested(t *testing.T) {
	s := newSim(t)
	s.runTo(DoOpenPullRequest)
	s.pull.BaseHead, s.pull.CI = "newer", redCI("build")
	s.runTo(DoApply)
	assert.Equal(t, "newer", s.Change.Base)
	assert.Zero(t, s.Counters.Conflicts)
}

func TestAnEarlyGreenWaitsForChecksThatNobodyListed(t *testing.T) {
	s := newSim(t)
	s.pull.CI = Checks{Head: checksOf("ci (push)=passed")}.Judge()
	wait := s.run()
	require.Equal(t, StageAwaitingCI, s.Stage)
	assert.WithinDuration(t, s.now, wait.Until, checksAppear)
	s.settle()
	assert.Equal(t, StageMerged, s.Stage)
}
