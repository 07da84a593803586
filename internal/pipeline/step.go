package pipeline

import "time"

// Action is what a step does.
type Action string

// The actions. Most are one activity each.
const (
	DoObserve         Action = "observe"
	DoSurvey          Action = "survey"
	DoPlan            Action = "plan"
	DoBuild           Action = "build"
	DoCheckEvidence   Action = "check_evidence"
	DoRunGates        Action = "run_gates"
	DoReview          Action = "review"
	DoApply           Action = "apply"
	DoDiagnose        Action = "diagnose"
	DoLearn           Action = "learn"
	DoCommit          Action = "commit"
	DoPush            Action = "push"
	DoOpenPullRequest Action = "open_pull_request"
	DoAdoptPush       Action = "adopt_push"
	DoIntegrate       Action = "integrate"
	DoGateAhead       Action = "gate_ahead"
	DoReadCI          Action = "read_ci"
	DoMarkReady       Action = "mark_ready"
	DoMerge           Action = "merge"
	DoReadLanded      Action = "read_landed"
	DoConclude        Action = "conclude"

	DoAsk     Action = "ask"
	DoRelease Action = "release"
	DoReport  Action = "report"

	// DoRecord applies Step.Event: a conclusion that needs no work.
	DoRecord Action = "record"
	// DoAwait waits for any event, or for Step.Until.
	DoAwait Action = "await"
	// DoFinish says that nothing is left to do.
	DoFinish Action = "finish"
)

// Paid reports whether the action runs an agent.
func (a Action) Paid() bool {
	return a == DoPlan || a == DoBuild || a == DoReview || a == DoApply || a == DoDiagnose
}

// Step is one thing to do.
type Step struct {
	Do Action
	// Stage is shown during the step, with Reason and Advice. Empty leaves all three as they are.
	Stage  Stage
	Reason string
	Advice string

	Until    time.Time // DoAwait
	Event    Event     // DoRecord
	Resource Resource  // DoAsk, DoRelease
	Subject  Subject   // DoRunGates
	// NotAfter is when the approval that allows the step lapses, if one does.
	NotAfter time.Time

	place, turn claim
}

// claim is what a step wants of a lease.
type claim int

const (
	keep claim = iota
	need
	drop
)

// work is a step that counts against max_active.
func work(do Action, stage Stage, reason string) Step {
	return Step{Do: do, Stage: stage, Reason: reason, place: need, turn: drop}
}

// await is a wait that holds nothing.
func await(stage Stage, reason, advice string) Step {
	return Step{Do: DoAwait, Stage: stage, Reason: reason, Advice: advice, place: drop, turn: drop}
}

func record(event Event) Step { return Step{Do: DoRecord, Event: event} }

func (step Step) until(t time.Time) Step {
	step.Until = t
	return step
}

func (step Step) of(subject Subject) Step {
	step.Subject = subject
	return step
}

// Outran reports whether events have made a step that is under way pointless.
func (s *State) Outran(step Step) bool {
	return s.Ended() || s.Merge != nil && step.Subject != SubjectLanded || step.Do == DoGateAhead && !s.Foresight.Tried
}

// Began says that a step has started.
type Began struct{ Step Step }

func (e Began) apply(s *State) {
	step := e.Step
	if step.Stage != "" {
		s.enter(step.Stage)
		s.Reason, s.Advice = step.Reason, step.Advice
	}
	// Flags are cleared now, not with the result, so that a nudge that comes meanwhile is kept.
	switch step.Do {
	case DoObserve:
		s.Stale = false
	case DoMerge:
		s.Publication.Merging = true
	case DoGateAhead:
		s.Foresight.Tried = true
	case DoAsk:
		s.Leases.of(step.Resource).Unsure = false
	}
}

// Woke says that a wait's time has come. Whatever was waited for is looked at again.
type Woke struct{ At time.Time }

func (e Woke) apply(s *State) {
	if s.Now.Before(e.At) {
		s.Now = e.At // a timer may fire a rounding error early
	}
	if s.Leases.askAgain() {
		return
	}
	s.Stale = s.Stale || s.Hold == nil || s.Hold.Class == Wait
}
