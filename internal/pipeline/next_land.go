package pipeline

import (
	"fmt"
	"time"
)

const (
	// maxMergeTries bounds a race with a base or pull request that never holds still.
	maxMergeTries = 20
	// No event tells of a mended base or a changed protection rule, so these waits look again.
	redBaseRecheck = 5 * time.Minute
	refusalRecheck = 15 * time.Minute
	// firstRecheck is soon, since a forge's verdict on a pull request lags behind its checks and reviews.
	firstRecheck = 5 * time.Second
	// checksAppear is how long CI gets to announce its jobs, where nothing says which to expect.
	checksAppear = 10 * time.Second
)

// land takes an open pull request through CI and people's review to its merge.
func (s *State) land() Step {
	pull := s.Facts.Pull
	switch {
	case pull == nil:
		return Step{Do: DoObserve, Stage: StageAwaitingCI, Reason: "reading the checks"}
	case pull.Base != s.Policy.Base:
		return record(s.blocked(fmt.Sprintf("the pull request now targets %s, but the change was checked against %s", pull.Base, s.Policy.Base),
			"set its base back, or merge it yourself"))
	case !s.Publication.Enqueued.IsZero():
		return s.awaitMergeQueue()
	case s.Landing == nil && s.Change.Base == pull.BaseHead && s.Inspection.Gates.Passed():
		return record(Landing{Change: *s.Change})
	// In line, the base moves with each merge, and only the last move matters.
	case s.Landing == nil || s.Landing.Change.Base != pull.BaseHead && !s.Leases.Turn.queued():
		return Step{Do: DoIntegrate}
	case s.Landing.Empty:
		return record(s.needsPerson(s.Policy.Base + " already holds everything in this change"))
	case len(s.Landing.Conflicts) > 0:
		return s.repairAgainstBase("it conflicts in " + List(s.Landing.Conflicts))
	case !pull.CI.State.allowsMerge():
		return s.awaitCI(pull.CI)
	case pull.CI.Unlisted && s.Facts.At.Before(s.Publication.Shown.Add(checksAppear)):
		return s.awaitMachines("waiting for any further checks to appear", s.Publication.Shown.Add(checksAppear))
	case pull.Draft && s.Policy.Draft && !s.Publication.Readied:
		return Step{Do: DoMarkReady}
	}
	if objection := pull.objection(); objection != "" {
		return await(StageAwaitingReview, objection, "")
	}
	return s.approved(EffectMerge, s.merge())
}

func (s *State) merge() Step {
	pull, landing := s.Facts.Pull, s.Landing
	// An issue that has not had to wait keeps its place, so that work is not begun faster than it lands.
	inTurn := func(do Action, reason string) Step {
		return Step{Do: do, Stage: StageMerge, Reason: reason, turn: need}
	}
	switch {
	case pull.Missing != "":
		return await(StageAwaitingReview, pull.Missing, "")
	case pull.Blocked:
		return s.awaitRule("the forge says that a rule of the branch's protection is unmet, such as resolved conversations")
	case s.Publication.Refusal != "":
		return s.awaitRule("the forge refused the merge: " + s.Publication.Refusal)
	case s.Counters.MergeTries >= maxMergeTries:
		return record(s.blocked(fmt.Sprintf("the base or the pull request changed during each of %d tries to merge", maxMergeTries), "wait for a quieter moment"))
	case landing.Gates == nil:
		return inTurn(DoRunGates, "running the gates on the tree that will land").of(SubjectLanding)
	case !landing.Gates.Passed() && landing.BaseGates == nil:
		return inTurn(DoRunGates, "running the gates on the new base").of(SubjectLandingBase)
	case landing.baseIsToBlame():
		return s.awaitBounded(fmt.Sprintf("%s itself fails %s", s.Policy.Base, List(landing.BaseGates.Failed())), redBaseRecheck)
	case !landing.Gates.Passed():
		return s.repairAgainstBase("together they fail " + List(landing.Gates.Failed()))
	case s.mustBeUpToDate() && landing.Behind:
		step := inTurn(DoRecord, "bringing the branch up to date, as its protection demands")
		step.Event = refreshed{}
		return step
	}
	return inTurn(DoMerge, "merging")
}

// headsForMerge reports whether only local steps lie before the merge, which reads the forge itself.
func (s *State) headsForMerge() bool {
	if s.Facts.Pull == nil || s.MustLeaveQueue() {
		return false
	}
	unnudged := *s
	unnudged.Stale = false
	step := Next(unnudged)
	_, lands := step.Event.(Landing)
	return lands || step.Do == DoIntegrate || step.Do == DoMerge || step.Do == DoAsk && step.Resource == Turn
}

func (s *State) mustBeUpToDate() bool { return s.Facts.Pull.MustBeUpToDate || s.Publication.WasBehind }

// awaitRule looks again less and less often while the pull request stays as it is.
func (s *State) awaitRule(reason string) Step {
	recheck := min(max(s.Facts.At.Sub(s.Facts.Since), firstRecheck), refusalRecheck)
	return await(StageAwaitingReview, reason, "meet that rule, or merge by hand").until(s.Facts.At.Add(recheck))
}

func (s *State) repairAgainstBase(problem string) Step {
	if s.Counters.Conflicts >= s.Policy.Limits.Conflicts {
		return record(s.needsPerson(fmt.Sprintf("the change clashes with %s again after %s: %s",
			s.Policy.Base, Count(s.Counters.Conflicts, "repair"), problem)))
	}
	return record(clashed{})
}

func (s *State) awaitCI(ci CI) Step {
	overdue := !s.Facts.At.Before(s.deadline())
	switch {
	case ci.State == CIRedOnBase:
		return s.awaitBounded(ci.Reason, redBaseRecheck)
	case ci.State != CIRed && (!overdue || len(ci.Failed) == 0):
		return s.awaitBounded(ci.Reason, s.Policy.Limits.CIWait)
	case s.Publication.BaseWasRed && s.Landing.Behind:
		return record(refreshed{}) // the mended base may be all that it needs
	case s.Counters.CIFixes >= s.Policy.Limits.CIFixes:
		return record(s.needsPerson(fmt.Sprintf("CI is still red after %s: %s", Count(s.Counters.CIFixes, "repair"), ci.Reason)))
	}
	return Step{Do: DoReadCI, Stage: StageAwaitingCI, Reason: ci.Reason, turn: drop}
}

func (s *State) deadline() time.Time { return s.Publication.WaitingSince.Add(s.Policy.Limits.CIWait) }

// awaitBounded waits for the forge's machines, and stops for a person after ci_wait.
func (s *State) awaitBounded(reason string, recheck time.Duration) Step {
	deadline := s.deadline()
	if !s.Facts.At.Before(deadline) {
		return record(s.blocked(fmt.Sprintf("gave up after %s: %s", s.Policy.Limits.CIWait, reason), "see to it on the forge"))
	}
	return s.awaitMachines(reason, earlier(deadline, s.Facts.At.Add(recheck)))
}

func (s *State) awaitMachines(reason string, until time.Time) Step {
	step := await(StageAwaitingCI, reason, "").until(until)
	// Without its turn, a branch that was just brought up to date would fall behind again.
	if ci := s.Facts.Pull.CI; s.Publication.Refreshed && s.mustBeUpToDate() && !s.Landing.behind() && (ci.State == CIPending || ci.Unlisted) {
		step.turn = keep
	}
	return step
}

// conclude checks what landed, whoever merged it, and leaves the receipt.
func (s *State) conclude() Step {
	step := Step{Stage: StageMerge, place: drop, turn: drop}
	switch {
	case s.Merge.Landed == nil:
		step.Do, step.Reason = DoReadLanded, "reading what landed"
	case s.Merge.Gates == nil:
		step.Do, step.Subject, step.Reason = DoRunGates, SubjectLanded, "running the gates on what landed, which is not the tree that was gated"
	default:
		step.Do, step.Reason = DoConclude, "closing the issue"
	}
	return step
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
