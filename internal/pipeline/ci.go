package pipeline

import (
	"regexp"
	"slices"
)

// CIState is what a commit's checks add up to.
type CIState string

// The states of CI. No checks yet is pending, and neither that nor unreadable is green or red.
const (
	CIAbsent     CIState = "none"
	CIPending    CIState = "pending"
	CIGreen      CIState = "green"
	CIRed        CIState = "red"
	CIRedOnBase  CIState = "red_on_base"
	CIUnreadable CIState = "unreadable"
)

func (c CIState) allowsMerge() bool { return c == CIGreen || c == CIAbsent }

// CheckState is how one check stands.
type CheckState string

// The states of a check. One that never ran failed for want of a runner or of credit.
const (
	CheckPending  CheckState = "pending"
	CheckPassed   CheckState = "passed"
	CheckFailed   CheckState = "failed"
	CheckSkipped  CheckState = "skipped"
	CheckNeverRan CheckState = "never_ran"
)

// Check is the newest attempt of one check.
type Check struct {
	ID    string     `json:"id"`
	Name  string     `json:"name"`
	State CheckState `json:"state"`
}

// CI is the verdict on a commit's checks.
type CI struct {
	State  CIState `json:"state"`
	Reason string  `json:"reason,omitempty"`
	// Failed lists the failures that are the change's own.
	Failed []Check `json:"failed,omitempty"`
	// Mended says that one of them failed where the branch left the base, and no longer does on the base.
	Mended bool `json:"mended,omitempty"`
	// Unlisted says that nothing names the checks to expect, so a green verdict may be early.
	Unlisted bool `json:"unlisted,omitempty"`
}

// Checks is all that a verdict on CI rests on.
type Checks struct {
	// Fork holds those of the commit at which the branch left the base, if the base has moved on.
	Head, Base, Fork []Check
	// Required limits the verdict to these names, and all must report.
	Required []string
	// Defined says that the repository holds a CI definition, or has had checks before.
	Defined bool
	// Reran lists the attempts that are being run again, whose results no longer count.
	Reran []Check
}

// maxFailedChecks bounds the findings of one repair. The rest come up in the next, if they outlast it.
const maxFailedChecks = 10

// trigger is how Gitea Actions, Woodpecker and Drone put the event into a check's name.
var trigger = regexp.MustCompile(` \((push|pull_request)\)$|/(push|pr|pull_request)\b`)

// stands reports whether the same job is in some state among another commit's checks, whatever event ran it.
func (c Check) stands(state CheckState, among []Check) bool {
	job := trigger.ReplaceAllString(c.Name, "")
	return slices.ContainsFunc(among, func(other Check) bool { return other.State == state && trigger.ReplaceAllString(other.Name, "") == job })
}

// inherited holds if the job fails on the base, or did when the base last gave a verdict that drover knows.
func (c Checks) inherited(check Check) bool {
	return check.stands(CheckFailed, c.Base) || check.stands(CheckFailed, c.Fork) && check.stands(CheckPending, c.Base)
}

// Judge adds up the checks.
func (c Checks) Judge() CI {
	if len(c.Head) == 0 && len(c.Base) == 0 && len(c.Required) == 0 && !c.Defined {
		return CI{State: CIAbsent, Reason: "the repository has no CI"}
	}
	names := map[CheckState][]string{}
	var own []Check
	mended := false
	var ownNames, inherited []string
	for _, check := range c.Head {
		if len(c.Required) > 0 && !slices.Contains(c.Required, check.Name) {
			continue
		}
		if slices.ContainsFunc(c.Reran, func(old Check) bool { return old.ID == check.ID }) {
			check.State = CheckPending
		}
		names[check.State] = append(names[check.State], check.Name)
		switch {
		case check.State != CheckFailed:
		case c.inherited(check):
			inherited = appendNew(inherited, check.Name)
		default:
			own, ownNames = append(own, check), appendNew(ownNames, check.Name)
			mended = mended || check.stands(CheckFailed, c.Fork)
		}
	}
	own = own[:min(len(own), maxFailedChecks)]
	absent := slices.DeleteFunc(slices.Clone(c.Required), func(name string) bool {
		return slices.ContainsFunc(c.Head, func(check Check) bool { return check.Name == name })
	})
	switch {
	case len(names[CheckPending]) > 0:
		return CI{State: CIPending, Reason: "waiting for " + List(names[CheckPending]), Failed: own}
	case len(own) > 0:
		return CI{State: CIRed, Reason: List(ownNames) + " failed", Failed: own, Mended: mended}
	case len(inherited) > 0:
		return CI{State: CIRedOnBase, Reason: List(inherited) + " failed, as on the base, so the change is not to blame"}
	case len(names[CheckNeverRan]) > 0:
		return CI{State: CIPending, Reason: List(names[CheckNeverRan]) + " never ran; look at the runners and billing"}
	case len(absent) > 0:
		return CI{State: CIPending, Reason: "the required check " + List(absent) + " has not reported"}
	case len(names[CheckPassed]) > 0:
		return CI{State: CIGreen, Reason: Count(len(names[CheckPassed]), "check") + " passed", Unlisted: len(c.Required) == 0}
	case len(names[CheckSkipped]) > 0:
		return CI{State: CIPending, Reason: "every check was skipped: " + List(names[CheckSkipped])}
	}
	return CI{State: CIPending, Reason: "no check has reported yet"}
}

func (s *State) takeCI(ci CI, before *Pull) {
	pub := &s.Publication
	switch {
	case ci.State.allowsMerge():
		s.closeFindings(from(SourceCI))
		if ci.State == CIGreen && (before == nil || before.CI.State != CIGreen) {
			s.Counters.CIFixes, s.Breaker.Total = 0, 0
		}
	case before != nil && before.CI.State.allowsMerge():
		pub.WaitingSince = s.Now // someone has started it again
	}
	if s.Survey != nil && ci.State != CIAbsent && ci.State != CIUnreadable {
		s.Survey.HasCI = true
	}
	pub.BaseWasRed = pub.BaseWasRed || ci.State == CIRedOnBase || ci.Mended
}

// MayRerun reports whether none of the failed checks has had its one free re-run at this head.
func (s *State) MayRerun() bool {
	return !slices.ContainsFunc(s.Facts.Pull.CI.Failed, func(failed Check) bool {
		return slices.ContainsFunc(s.Publication.Reran, func(old Check) bool { return old.Name == failed.Name })
	})
}

// CIRead is the result of DoReadCI: a free re-run where one could be had, else findings.
type CIRead struct {
	Reran    []Check   `json:"reran,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

func (e CIRead) apply(s *State) {
	if len(e.Findings) == 0 {
		s.Publication.Reran = append(s.Publication.Reran, e.Reran...)
		s.Publication.WaitingSince, s.Stale = s.Now, true
		return
	}
	s.Counters.CIFixes++
	// CI may have tested the merge with the base, and the repair will be pushed anyway.
	if s.Landing.behind() {
		s.adopt(s.Landing.Change)
		s.Inspection.Checked = true
	}
	s.settle(from(SourceCI), e.Findings)
}
