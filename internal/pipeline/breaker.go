package pipeline

import (
	"maps"
	"slices"
	"time"
)

// Breaker counts failures.
type Breaker struct {
	Streak
	// Aside holds the work's streak while the forge cannot be read, so that an outage resets nothing.
	Aside *Aside `json:"aside,omitempty"`
	// Total counts failures of any signature. Only progress or a person resets it.
	Total int `json:"total,omitempty"`
	// Limited holds when each agent's usage limit lifts.
	Limited map[string]time.Time `json:"limited,omitempty"`
	// Reported is the strike that the repository's breaker was last told of.
	Reported string `json:"reported,omitempty"`
	// Seen lists the run's distinct signatures, for reports.
	Seen []string `json:"seen,omitempty"`
}

// Streak is how an action has failed since it last gave a result.
type Streak struct {
	Do        Action `json:"do,omitempty"`
	Signature string `json:"signature,omitempty"`
	Repeats   int    `json:"repeats,omitempty"`
	// Strike is the standing failure without its stage, which the repository's breaker compares across issues.
	Strike string `json:"strike,omitempty"`

	Interruptions int       `json:"interruptions,omitempty"`
	Unreadable    int       `json:"unreadable,omitempty"`
	Waits         int       `json:"waits,omitempty"`
	WaitingSince  time.Time `json:"waiting_since,omitzero"`
}

// Aside is a streak and its back-off, to be taken up again.
type Aside struct {
	Streak Streak `json:"streak"`
	Hold   *Hold  `json:"hold,omitempty"`
}

// unreported says that the repository has yet to hear of a strike, or that a label event is used up.
func (s *State) unreported() bool {
	return s.Breaker.Strike != s.Breaker.Reported || s.Heard.LabelEvent != s.Heard.Consumed
}

// Reported is the result of DoReport: what the repository was told.
type Reported struct {
	Strike     string
	LabelEvent int64
}

func (e Reported) apply(s *State) {
	s.Breaker.Reported, s.Heard.Consumed = e.Strike, e.LabelEvent
	if e.Strike != "" && s.Leases.Place.Held {
		s.Leases.Place.Unsure = true // this strike may have paused the repository
	}
}

// clear forgets the standing failure.
func (b *Breaker) clear() { b.Streak, b.Aside = Streak{}, nil }

// turnTo makes the streak that of the action which has just failed.
func (b *Breaker) turnTo(do Action, hold *Hold) {
	switch {
	case do == DoObserve && b.Do != DoObserve:
		b.Aside, b.Streak = &Aside{b.Streak, hold}, Streak{Strike: b.Strike}
	case do != DoObserve && b.Aside != nil:
		b.Streak, b.Aside = b.Aside.Streak, nil
	}
	b.Do = do
}

func (b *Breaker) limit(agent string, until time.Time) {
	if b.Limited == nil {
		b.Limited = map[string]time.Time{}
	}
	b.Limited[agent] = until
}

// firstToLift is the first time after now at which an agent's limit lifts, and no later than latest.
func (b *Breaker) firstToLift(now, latest time.Time) time.Time {
	for _, agent := range slices.Sorted(maps.Keys(b.Limited)) {
		if lifts := b.Limited[agent]; lifts.After(now) {
			latest = earlier(latest, lifts)
		}
	}
	return latest
}
