package pipeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLedgerCountsEachDollarOnce(t *testing.T) {
	killed := Charge{Step: "build", Attempt: 1, USD: 2, Failed: true}
	stored := Charge{Step: "build", Attempt: 1, USD: 3, Reused: true}
	knownToBudget := LeaseAnswered{Resource: Money, Grantor: "budget", Granted: true, SpentUSD: 5}
	for name, c := range map[string]struct {
		events  []Event
		total   float64
		entries int
	}{
		"a failed attempt and the next":             {[]Event{killed, Charge{Step: "build", Attempt: 2, USD: 3}}, 5, 2},
		"a killed attempt whose result was stored":  {[]Event{killed, stored}, 3, 1},
		"a reset learns what was spent":             {[]Event{knownToBudget}, 5, 0},
		"a reset does not count what it finds anew": {[]Event{knownToBudget, stored}, 5, 1},
		"new work after a reset counts":             {[]Event{knownToBudget, killed}, 7, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.event(c.events...)
			assert.InDelta(t, c.total, s.Ledger.Total(), 0)
			assert.Len(t, s.Ledger.Charges, c.entries)
		})
	}
}

func TestTheLedgersListIsBoundedAndItsSumIsNot(t *testing.T) {
	s := newSim(t)
	for attempt := range 2 * maxCharges {
		s.event(Charge{Attempt: attempt, USD: 1})
	}
	assert.Len(t, s.Ledger.Charges, maxCharges)
	assert.InDelta(t, 2*maxCharges, s.Ledger.Total(), 0)
}

func TestOnlyMoreMoneyEndsAStopForMoney(t *testing.T) {
	for name, c := range map[string]struct {
		decision Decision
		issueUSD float64
		stage    Stage
	}{
		"unblock":                     {Decision{Kind: Unblock}, 2, StageBlocked},
		"unblock after a new setting": {Decision{Kind: Unblock}, 3, StageMerged},
		"a bare retry":                {Decision{Kind: Retry}, 2, StageMerged},
		"a budget already spent":      {Decision{Kind: Retry, BudgetUSD: 2}, 2, StageBlocked},
		"a larger budget":             {Decision{Kind: Retry, BudgetUSD: 3}, 2, StageMerged},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, func(p *Policy) { p.Limits.IssueUSD = 2 })
			s.run()
			require.Equal(t, "spent $2.00 of this issue's $2.00", s.Reason)
			require.Zero(t, s.count(DoReview))

			s.policy.Limits.IssueUSD = c.issueUSD
			s.event(Synced{})
			s.run()
			s.event(c.decision)
			s.run()
			assert.Equal(t, c.stage, s.Stage)
		})
	}
}

func TestNoPaidStepStartsWithoutAReservationOfItsOwn(t *testing.T) {
	s := newSim(t)
	s.script(DoBuild, fails(Interrupted, "stopped"), fails(OverBudget, "spent"))
	s.settle()
	require.Equal(t, StageMerged, s.Stage)
	for i, step := range s.taken {
		if step.Do.Paid() {
			assert.Equal(t, Step{Do: DoAsk, Resource: Money}, s.taken[i-1], "before step %d, %s", i, step.Do)
		}
	}
}

func TestASpentDayHoldsNoPlaceUntilItEnds(t *testing.T) {
	s := newSim(t)
	s.runTo(DoRunGates)
	midnight := s.now.Add(21 * time.Hour)
	s.script(DoAsk, gives(LeaseAnswered{Resource: Money, Grantor: "budget", Reason: "spent", NotBefore: midnight}))

	assert.Equal(t, midnight, s.run().Until)
	assert.Equal(t, Leases{}, s.Leases)
	s.settle()
	assert.Equal(t, StageMerged, s.Stage)
}
