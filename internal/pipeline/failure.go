package pipeline

import (
	"fmt"
	"slices"
	"time"
)

// Class says what follows a failure. It is also the type of the Temporal error.
type Class string

// The classes of failure.
const (
	// Transient backs off and resumes, until the breaker trips.
	Transient Class = "transient"
	// Interrupted resumes: the worker went away, and the work is not to blame.
	Interrupted Class = "interrupted"
	// Wait gives up the place and sleeps until a limit lifts.
	Wait Class = "wait"
	// NonRetryable blocks at once.
	NonRetryable Class = "non_retryable"
	// Unreadable is an answer that is no verdict. It gets one more try.
	Unreadable Class = "unreadable"
	// OverBudget is an agent that used up its reservation.
	OverBudget Class = "over_budget"
	// Outdated is a step whose policy or approval no longer held when its time came.
	Outdated Class = "outdated"
)

const (
	maxInterruptions = 50
	maxBackoff       = 15 * time.Minute
	maxWait          = 24 * time.Hour
)

// Failure is why a step gave no result.
type Failure struct {
	Class   Class     `json:"class"`
	Cause   string    `json:"cause"`
	Cure    string    `json:"cure,omitempty"`
	Timeout bool      `json:"timeout,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Agent names the agent whose limit was met, so that its fallback can take over.
	Agent string `json:"agent,omitempty"`
	// RefusedHosts are the likeliest cause of a failed build.
	RefusedHosts []string `json:"refused_hosts,omitempty"`
}

func (f *Failure) Error() string { return f.Cause }

// Gravest picks, of failures that came together, the one that decides what follows.
func Gravest(failures []Failure) Failure {
	order := []Class{NonRetryable, Transient, Unreadable, Wait, OverBudget, Outdated, Interrupted}
	return slices.MinFunc(failures, func(a, b Failure) int { return slices.Index(order, a.Class) - slices.Index(order, b.Class) })
}

// Hold is a pause that ends by itself.
type Hold struct {
	Class  Class     `json:"class"`
	Do     Action    `json:"do"`
	Stage  Stage     `json:"state"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	Advice string    `json:"advice,omitempty"`
}

func (s *State) holding() bool { return s.Hold != nil && s.Now.Before(s.Hold.Until) }

func (h *Hold) step() Step {
	step := await(h.Stage, fmt.Sprintf("%s; trying again at %s", h.Reason, clock(h.Until)), h.Advice).until(h.Until)
	if h.Class != Wait {
		step.place, step.turn = keep, keep
	}
	return step
}

func (s *State) hold(h Hold) {
	if s.Stop == nil && !s.Ended() {
		s.Hold = &h
	}
}

// Succeeded says that an action gave its result.
type Succeeded struct{ Do Action }

func (e Succeeded) apply(s *State) {
	switch b := &s.Breaker; {
	case s.Stop != nil:
	case b.Aside != nil && e.Do == DoObserve:
		b.Streak, s.Hold, b.Aside = b.Aside.Streak, b.Aside.Hold, nil
	case b.Aside != nil && e.Do == b.Aside.Streak.Do:
		b.Aside = &Aside{}
	case b.Do == e.Do:
		b.clear()
	}
	if s.Hold != nil && (s.Hold.Do == e.Do || !s.holding()) {
		s.Hold = nil
	}
}

// Failed says that an action gave no result.
type Failed struct {
	Do      Action
	Failure Failure
}

func (e Failed) apply(s *State) {
	f := e.Failure
	f.Cause = Clip(f.Cause, MaxText)
	s.noteRefusedHosts(f.RefusedHosts)
	if e.Do.Paid() || e.Do == DoRunGates {
		s.Work.Attempts++
	}
	if s.Ended() || s.Stop != nil {
		return // a look that fails must not replace the reason for a stop
	}
	if e.Do == DoObserve {
		s.Stale = true
	}
	s.Breaker.turnTo(e.Do, s.Hold)
	switch f.Class {
	case OverBudget:
		// The next reservation says whether the money or the day's ran out.
		s.interrupted(e.Do, f)
	case Outdated:
		s.Stale = true
		s.interrupted(e.Do, f)
	case Interrupted:
		s.markFailure(f)
		s.interrupted(e.Do, f)
	case Wait:
		s.waitOut(e.Do, f)
	case Unreadable:
		s.markFailure(f)
		s.unreadable(f)
	default:
		s.markFailure(f)
		s.strike(e.Do, f)
	}
}

func (s *State) markFailure(f Failure) {
	if f.Timeout {
		s.mark(StageWorkerTimeout, f.Cause)
	} else {
		s.mark(StageWorkerError, f.Cause)
	}
}

func (s *State) strike(do Action, f Failure) {
	b, limits := &s.Breaker, s.limits()
	signature := Signature(s.Stage, f.Class, f.Cause)
	if signature != b.Signature {
		b.Signature, b.Repeats = signature, 0
		b.Seen = keepLast(appendNew(b.Seen, signature), 10)
	}
	b.Repeats++
	b.Total++
	b.Strike = Normalize(f.Cause)
	cure := f.Cure
	if cure == "" {
		cure = "read " + s.command("logs") + " and mend the cause"
	}
	switch {
	case f.Class == NonRetryable:
		s.blocked(f.Cause, cure).apply(s)
	case b.Repeats >= limits.SameError:
		s.blocked(fmt.Sprintf("the same error %s in a row: %s", Count(b.Repeats, "time"), f.Cause), cure).apply(s)
	case b.Total >= limits.TotalErrors:
		s.blocked(fmt.Sprintf("%d errors without progress, the last: %s", b.Total, f.Cause), cure).apply(s)
	default:
		s.hold(Hold{Class: Transient, Do: do, Stage: s.Stage, Reason: f.Cause, Until: s.Now.Add(doubled(limits.Backoff, b.Repeats))})
	}
}

func (s *State) interrupted(do Action, f Failure) {
	b := &s.Breaker
	b.Interruptions++
	const freeTries = 3
	switch {
	case b.Interruptions >= maxInterruptions:
		s.blocked(fmt.Sprintf("interrupted %d times with no new work saved, the last: %s", b.Interruptions, f.Cause), "find what keeps stopping the worker").apply(s)
	case b.Interruptions > freeTries:
		pause := min(time.Duration(b.Interruptions-freeTries)*time.Second, s.limits().Backoff)
		s.hold(Hold{Class: Interrupted, Do: do, Stage: s.Stage, Reason: f.Cause, Until: s.Now.Add(pause)})
	}
}

func (s *State) waitOut(do Action, f Failure) {
	b := &s.Breaker
	if b.WaitingSince.IsZero() {
		b.WaitingSince = s.Now
	}
	b.Waits++
	until := f.RetryAt
	if !until.After(s.Now) {
		until = s.Now.Add(doubled(s.limits().Backoff, b.Waits))
	}
	giveUp := b.WaitingSince.Add(maxWait)
	if !s.Now.Before(giveUp) {
		s.blocked("waited a day, and still: "+f.Cause, "wait until it lifts or mend the cause").apply(s)
		return
	}
	if f.Agent != "" {
		b.limit(f.Agent, until)
		if s.AgentFor(f.Agent) != f.Agent {
			return
		}
		until = b.firstToLift(s.Now, until) // this may be the fallback of an agent that is back sooner
	}
	s.hold(Hold{Class: Wait, Do: do, Stage: s.Stage, Reason: f.Cause, Advice: f.Cure, Until: earlier(until, giveUp)})
}

func (s *State) unreadable(f Failure) {
	if s.Breaker.Unreadable++; s.Breaker.Unreadable > 1 {
		s.needsPerson("the agent's answer was unreadable twice: " + f.Cause).apply(s)
		return
	}
	s.notice(NoticeUnreadable, f.Cause)
}

// AgentFor is the named agent or, while that one is at its limit, the first of its fallbacks that is not.
func (s *State) AgentFor(name string) string {
	candidate := name
	for range len(s.Policy.Fallbacks) + 1 {
		if !s.Now.Before(s.Breaker.Limited[candidate]) {
			return candidate
		}
		if candidate = s.Policy.Fallbacks[candidate]; candidate == "" {
			break
		}
	}
	return name
}

// doubled is the back-off before the try that follows the nth failure.
func doubled(first time.Duration, n int) time.Duration {
	return min(first<<min(n-1, 10), max(first, maxBackoff))
}
