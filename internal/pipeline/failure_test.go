package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func failing(n int, class Class, cause string) []reply {
	return slices.Repeat([]reply{fails(class, cause)}, n)
}

func (s *sim) meetsLimit(agent string, lifts time.Time) reply {
	return func(step Step) []Event {
		assert.Equal(s.t, agent, s.AgentFor("claude"))
		return []Event{Failed{Do: step.Do, Failure: Failure{Class: Wait, Cause: "usage limit", Agent: agent, RetryAt: lifts}}}
	}
}

func TestWhatFollowsFailures(t *testing.T) {
	crash, other := failing(1, Transient, "crash"), failing(1, Transient, "other")
	for name, c := range map[string]struct {
		replies []reply
		builds  int
		stage   Stage
		reason  string
	}{
		"two repeats are survived":          {failing(2, Transient, "crash"), 3, StageMerged, ""},
		"the third blocks":                  {failing(9, Transient, "crash"), 3, StageBlocked, "the same error 3 times"},
		"another error ends a row":          {slices.Concat(crash, crash, other, crash, crash), 6, StageMerged, ""},
		"alternating errors meet the total": {slices.Repeat(slices.Concat(crash, other), 9), 10, StageBlocked, "10 errors"},
		"a restart does not end a row":      {slices.Concat(crash, crash, failing(1, Interrupted, "stopped"), crash), 4, StageBlocked, "3 times"},
		"non-retryable blocks at once":      {failing(2, NonRetryable, "bad key"), 1, StageBlocked, "bad key"},
		"restarts are outside the breaker":  {failing(49, Interrupted, "stopped"), 50, StageMerged, ""},
		"restarts have their own cap":       {failing(60, Interrupted, "stopped"), 50, StageBlocked, "interrupted 50 times"},
		"waits are outside the breaker":     {failing(20, Wait, "overloaded"), 21, StageMerged, ""},
		"one unreadable answer is survived": {failing(1, Unreadable, "prose"), 2, StageMerged, ""},
		"two go to a person":                {failing(3, Unreadable, "prose"), 2, StageReviewRequired, "unreadable twice"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.script(DoBuild, c.replies...)
			s.settle()
			assert.Equal(t, c.stage, s.Stage)
			assert.Contains(t, s.Reason, c.reason)
			assert.Equal(t, c.builds, s.count(DoBuild))
			assert.Equal(t, Leases{}, s.Leases, "something is still held")
		})
	}
}

func TestBackoffDoublesAndKeepsThePlaceButNoMoney(t *testing.T) {
	s := newSim(t)
	s.script(DoBuild, failing(2, Transient, "crash")...)
	for _, pause := range []time.Duration{30 * time.Second, time.Minute} {
		wait := s.run()
		assert.WithinDuration(t, s.now.Add(pause), wait.Until, time.Second)
		assert.True(t, s.Leases.Place.Held)
		assert.False(t, s.Leases.Money.Held)
		s.wake(wait)
	}
}

func TestANewCheckpointResetsTheCapOnRestarts(t *testing.T) {
	s := newSim(t)
	for i := range 2 * maxInterruptions {
		s.script(DoBuild, gives(Checkpoint{Change: Change{Tree: fmt.Sprint(i)}}, Failed{Do: DoBuild, Failure: Failure{Class: Interrupted}}))
	}
	s.policy.Limits.IssueUSD = 1000
	s.settle()
	assert.Equal(t, StageMerged, s.Stage)
}

func TestAForgeOutageResetsNeitherTheBreakerNorAWait(t *testing.T) {
	outage := func(s *sim) Step {
		s.script(DoObserve, fails(Wait, "the forge is unreachable"))
		s.event(Synced{})
		s.wake(s.run())
		return s.run()
	}
	t.Run("breaker", func(t *testing.T) {
		s := newSim(t)
		s.script(DoBuild, failing(9, Transient, "crash")...)
		s.wake(s.run())
		s.run()
		outage(s)
		s.settle()
		assert.Equal(t, StageBlocked, s.Stage)
		assert.Equal(t, 3, s.count(DoBuild))
	})
	t.Run("wait", func(t *testing.T) {
		s := newSim(t)
		lifts := s.now.Add(5 * time.Hour)
		s.script(DoBuild, s.meetsLimit("claude", lifts))
		s.run()
		assert.Equal(t, lifts, outage(s).Until)
	})
}

func TestAWaitHoldsNothingAndTellsAPersonAfterADay(t *testing.T) {
	s := newSim(t)
	began, lifts := s.now, s.now.Add(7*24*time.Hour)
	s.script(DoBuild, s.meetsLimit("claude", lifts), s.meetsLimit("claude", lifts))
	s.run()
	assert.Equal(t, Leases{}, s.Leases)

	s.settle()
	assert.Equal(t, StageBlocked, s.Stage)
	assert.Contains(t, s.Reason, "waited a day")
	assert.WithinDuration(t, began.Add(24*time.Hour), s.now, time.Second)
}

func TestWithItsFallbackLimitedTooAnIssueWaitsForTheFirstReset(t *testing.T) {
	s := newSim(t, func(p *Policy) { p.Fallbacks = map[string]string{"claude": "codex"} })
	sooner := s.now.Add(time.Hour)
	s.script(DoBuild, s.meetsLimit("claude", sooner), s.meetsLimit("codex", sooner.Add(4*time.Hour)))

	wait := s.run()
	require.Equal(t, 2, s.count(DoBuild), "the fallback did not take over at once")
	assert.Equal(t, sooner, wait.Until)
	s.wake(wait)
	assert.Equal(t, "claude", s.AgentFor("claude"))
}

func TestTheTotalOfErrorsOutlivesAStepButNotAPush(t *testing.T) {
	s := newSim(t)
	s.script(DoPlan, failing(2, Transient, "crash")...)
	s.wake(s.run())
	s.wake(s.run())
	s.runTo(DoPush)
	assert.Equal(t, 2, s.Breaker.Total)
	s.step()
	assert.Zero(t, s.Breaker.Total)
}
