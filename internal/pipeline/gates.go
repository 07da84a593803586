package pipeline

import (
	"fmt"
	"slices"
)

// Subject is which tree a run of the gates is about.
type Subject string

// The trees that are gated.
const (
	SubjectBase        Subject = "base"
	SubjectChange      Subject = "change"
	SubjectLanding     Subject = "landing"
	SubjectAhead       Subject = "ahead"
	SubjectLandingBase Subject = "landing_base"
	SubjectLanded      Subject = "landed"
)

// GateOutcome is how a gate ended.
type GateOutcome string

// The outcomes of a gate. One is skipped when the change touches none of its paths.
const (
	GatePassed  GateOutcome = "passed"
	GateFailed  GateOutcome = "failed"
	GateSkipped GateOutcome = "skipped"
)

// GateResult belongs to a tree and to all that defines the gate's run.
type GateResult struct {
	Name    string      `json:"name"`
	Command string      `json:"command"`
	Outcome GateOutcome `json:"outcome"`
	// Flaky marks a gate that failed and then passed on this tree.
	Flaky bool `json:"flaky,omitempty"`
	Log   Ref  `json:"log,omitempty"`
	// Excerpt is the end of a failing log.
	Excerpt      string   `json:"excerpt,omitempty"`
	RefusedHosts []string `json:"refused_hosts,omitempty"`
}

// TestOutcome is what running a change's tests against the base showed.
type TestOutcome string

// The outcomes of that check.
const (
	TestsProve        TestOutcome = "fail_on_base"
	TestsPassOnBase   TestOutcome = "pass_on_base"
	TestsAbsent       TestOutcome = "no_tests"
	TestsInconclusive TestOutcome = "inconclusive"
)

// TestCheck says whether the tests that came with a change test it.
type TestCheck struct {
	Gate    string      `json:"gate"`
	Outcome TestOutcome `json:"outcome"`
	Text    string      `json:"text"`
}

// GateRun is the result of all gates on one tree.
type GateRun struct {
	Tree    string       `json:"tree"`
	Results []GateResult `json:"results,omitempty"`
	Tests   []TestCheck  `json:"tests,omitempty"`
}

// Passed reports whether the gates have run and none failed.
func (r *GateRun) Passed() bool { return r != nil && len(r.Failed()) == 0 }

// Failed names the gates that failed.
func (r *GateRun) Failed() []string {
	if r == nil {
		return nil
	}
	var names []string
	for _, result := range r.Results {
		if result.Outcome == GateFailed {
			names = append(names, result.Name)
		}
	}
	return names
}

// GateSubject is the change whose tree the gates must run on.
func (s *State) GateSubject(subject Subject) Change {
	switch subject {
	case SubjectBase:
		return s.Survey.Base
	case SubjectLanding:
		return s.Landing.Change
	case SubjectLandingBase:
		return Change{Base: s.Landing.Change.Base, Tree: s.Landing.BaseTree}
	case SubjectLanded:
		return *s.Merge.Landed
	default:
		return *s.Change
	}
}

// Gated is the result of DoRunGates.
type Gated struct {
	Subject Subject `json:"subject"`
	Run     GateRun `json:"run"`
	// Findings are of SourceTests. They are sought only once the gates pass.
	Findings []Finding `json:"findings,omitempty"`
	// Context is the output of the context command, which runs with the gates of the base.
	Context Ref `json:"context,omitempty"`
}

func (e Gated) apply(s *State) {
	run := &e.Run
	s.Work.Attempts = 0
	for _, result := range run.Results {
		s.noteRefusedHosts(result.RefusedHosts)
	}
	// A look at the forge during the run may have replaced what was being gated.
	switch {
	case e.Subject == SubjectBase && s.Survey != nil:
		s.Survey.Context = e.Context
		s.baseGated(run)
	case e.Subject == SubjectChange && s.Change != nil && s.Inspection.Checked:
		s.changeGated(run, e.Findings)
	case e.Subject == SubjectLanding && s.Landing != nil:
		s.Landing.Gates = run
		s.Publication.WaitingSince = s.Now
	case e.Subject == SubjectLandingBase && s.Landing != nil:
		s.Landing.BaseGates = run
	case e.Subject == SubjectLanded:
		s.Merge.Gates = run
	}
}

func (s *State) baseGated(run *GateRun) {
	s.Survey.Gates = run
	if run.Passed() {
		return
	}
	problem := fmt.Sprintf("%s is already red on %s", List(run.Failed()), s.Policy.Base)
	s.Path[len(s.Path)-1].Note = problem
	if s.Policy.StopOnRedBase {
		s.Survey = nil // so that a mended base is seen
		s.blocked(problem, "mend the base, or set on_red_base to continue").apply(s)
	}
}

func (s *State) changeGated(run *GateRun, aboutTests []Finding) {
	s.Inspection.Gates = run
	s.useApproval(EffectGates)
	s.settle(from(SourceGate), s.gateFindings(run, ""))
	s.watchGates(run)
	if run.Passed() {
		s.settle(from(SourceTests), aboutTests)
		s.findJudges()
		if len(s.PendingReviewers()) == 0 {
			s.applyWaivers()
		}
	}
}

func (s *State) gateFindings(run *GateRun, circumstance string) []Finding {
	var findings []Finding
	for _, result := range run.Results {
		if result.Outcome != GateFailed {
			continue
		}
		text := fmt.Sprintf("Gate %s (%s) fails%s.", result.Name, result.Command, circumstance)
		if slices.Contains(s.Survey.Gates.Failed(), result.Name) {
			text += " It failed on the base too."
		}
		if len(result.RefusedHosts) > 0 {
			text += " The sandbox refused it these hosts: " + List(result.RefusedHosts) + "."
		}
		findings = append(findings, Finding{Source: Source{SourceGate, result.Name}, Text: text + "\n" + result.Excerpt, Detail: result.Log})
	}
	return findings
}
