package pipeline

import (
	"fmt"
	"slices"
	"time"
)

// Resource is something that issues share and take on lease.
type Resource string

// The resources: a place among the active issues, money, and the turn to merge.
const (
	Place Resource = "place"
	Money Resource = "money"
	Turn  Resource = "turn"
)

// An issue in a queue asks again by itself, which bounds the harm of a lost nudge: after
// askAgainAfter, and as long again for each farInQueue before it, so that a backlog costs little.
const (
	askAgainAfter = 30 * time.Minute
	farInQueue    = 100
)

// Leases is what the issue holds or queues for.
type Leases struct {
	Place Lease `json:"place,omitzero"`
	Money Lease `json:"money,omitzero"`
	Turn  Lease `json:"turn,omitzero"`
}

// Lease is the grantor's last answer.
type Lease struct {
	// Grantor is the workflow that was asked. Empty means that there is nothing to give back.
	Grantor string `json:"grantor,omitempty"`
	// Run is the workflow execution that the grantor knows the lease by.
	Run      string    `json:"run,omitempty"`
	Held     bool      `json:"held,omitempty"`
	USD      float64   `json:"usd,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Advice   string    `json:"advice,omitempty"`
	AskAgain time.Time `json:"ask_again,omitzero"`
	// Ahead lists the heads that will merge before this turn.
	Ahead []string `json:"ahead,omitempty"`
	// Unsure says that the answer may be out of date.
	Unsure bool `json:"unsure,omitempty"`
}

func (l *Leases) of(resource Resource) *Lease {
	switch resource {
	case Place:
		return &l.Place
	case Money:
		return &l.Money
	default:
		return &l.Turn
	}
}

// Grantor names the workflow to which a lease must be given back.
func (l *Leases) Grantor(resource Resource) string { return l.of(resource).Grantor }

// Inherited reports whether a lease that counts as held was granted to another
// execution. After a reset that one may have given it back long ago.
func (l *Leases) Inherited(run string) bool {
	return slices.ContainsFunc([]Lease{l.Place, l.Money, l.Turn}, func(lease Lease) bool { return lease.sure() && lease.Run != run })
}

// askAgain marks the leases that are queued for, and reports whether there were any.
func (l *Leases) askAgain() bool {
	queued := false
	for _, lease := range []*Lease{&l.Place, &l.Money, &l.Turn} {
		if lease.queued() {
			lease.Unsure, queued = true, true
		}
	}
	return queued
}

// withLeases first gives back what a step must not hold, then takes what it needs.
func (s *State) withLeases(step Step) Step {
	money := drop
	switch {
	case step.Do.Paid() && s.RemainingUSD() <= 0:
		return record(s.outOfMoney())
	case step.Do.Paid() && (s.Leases.Place.Held || s.Leases.Place.Unsure):
		money = keep
	case step.Do == DoObserve || step.Do == DoReport:
		money = keep
	}
	claims := []struct {
		Resource
		claim
	}{{Money, money}, {Turn, step.turn}, {Place, step.place}}
	for _, c := range claims {
		if c.claim == drop && s.Leases.Grantor(c.Resource) != "" {
			return Step{Do: DoRelease, Resource: c.Resource}
		}
	}
	switch {
	case step.place == need && !s.Leases.Place.sure():
		return s.obtain(Place, StageQueued)
	case step.turn == need && !s.Leases.Turn.sure():
		return s.obtain(Turn, StageMerge)
	case step.Do.Paid() && !s.Leases.Money.sure():
		return s.obtain(Money, StageQueued)
	}
	return step
}

func (l Lease) queued() bool { return l.Grantor != "" && !l.Held }

func (l Lease) sure() bool { return l.Held && !l.Unsure }

func (s *State) obtain(resource Resource, waiting Stage) Step {
	lease := s.Leases.of(resource)
	if lease.Grantor == "" || lease.Unsure {
		return Step{Do: DoAsk, Resource: resource}
	}
	if resource == Turn && s.mayGateAhead() {
		return Step{Do: DoGateAhead, Stage: waiting, Reason: lease.Reason}
	}
	return Step{Do: DoAwait, Stage: waiting, Reason: lease.Reason, Advice: lease.Advice, Until: lease.AskAgain}
}

// LeaseAnswered is a grantor's answer to an ask.
type LeaseAnswered struct {
	Resource Resource `json:"resource"`
	Grantor  string   `json:"grantor"`
	Run      string   `json:"run,omitempty"`
	Granted  bool     `json:"granted,omitempty"`
	USD      float64  `json:"usd,omitempty"`
	// SpentUSD is the run's total as the budget knows it, which a reset of the workflow does not rewind.
	SpentUSD float64  `json:"spent_usd,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Advice   string   `json:"advice,omitempty"`
	Ahead    []string `json:"ahead,omitempty"`
	// Position is how many are before it in the queue.
	Position int `json:"position,omitempty"`
	// NotBefore says that there is no queue to join, and when to come back.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Never says that waiting will not help.
	Never bool `json:"never,omitempty"`
}

func (e LeaseAnswered) apply(s *State) {
	lease := s.Leases.of(e.Resource)
	waited := lease.queued()
	*lease = Lease{Grantor: e.Grantor, Run: e.Run, Held: e.Granted, USD: e.USD, Reason: e.Reason, Advice: e.Advice, Ahead: e.Ahead, Unsure: lease.Unsure}
	if !e.Granted {
		lease.AskAgain = s.Now.Add(askAgainAfter * time.Duration(1+e.Position/farInQueue))
	}
	if e.Resource == Money {
		s.Ledger.settle(e.SpentUSD)
	}
	switch {
	case e.Never:
		*lease = Lease{}
		s.blocked(e.Reason, e.Advice).apply(s)
	case !e.NotBefore.IsZero():
		*lease = Lease{}
		s.hold(Hold{Class: Wait, Do: DoAsk, Stage: StageQueued, Reason: e.Reason, Advice: e.Advice, Until: e.NotBefore})
	case e.Granted && waited && e.Resource == Turn && s.Facts.Pull != nil:
		s.Facts.Pull.BaseHead = "" // those ahead have moved it
	}
}

// LeaseReleased says that a lease was given back.
type LeaseReleased struct {
	Resource Resource `json:"resource"`
}

func (e LeaseReleased) apply(s *State) {
	*s.Leases.of(e.Resource) = Lease{}
	switch e.Resource {
	case Money:
		s.Ledger.settle(0)
	case Turn:
		s.Foresight = Foresight{}
	}
}

// LeaseNudged says that a grantor's answer may have changed. An empty Resource means all.
type LeaseNudged struct {
	Resource Resource `json:"resource,omitempty"`
	// Reordered says that what is ahead in the lane has changed, other than by merging as foreseen.
	Reordered bool `json:"reordered,omitempty"`
}

func (e LeaseNudged) apply(s *State) {
	s.Foresight.Tried = s.Foresight.Tried && !e.Reordered
	for _, resource := range []Resource{Place, Money, Turn} {
		if e.Resource == "" || e.Resource == resource {
			s.Leases.of(resource).Unsure = true
		}
	}
}

func (s *State) outOfMoney() Stop {
	return Stop{
		Stage: StageBlocked, OutOfMoney: true,
		Reason: fmt.Sprintf("spent $%.2f of this issue's $%.2f", s.Ledger.Total(), s.budgetUSD()),
		Advice: fmt.Sprintf("%s to go on with a larger total, or %s", s.command("retry", "--budget USD"), s.command("cancel")),
	}
}
