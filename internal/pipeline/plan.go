package pipeline

import (
	"cmp"
	"fmt"
	"strings"
)

// PlanVerdict is a planner's answer to whether the issue can be built.
type PlanVerdict string

// The planner's verdicts.
const (
	PlanReady       PlanVerdict = "ready"
	PlanNeedsInfo   PlanVerdict = "needs_info"
	PlanAlreadyDone PlanVerdict = "already_done"
	PlanTooLarge    PlanVerdict = "too_large"
)

// Plan is a reference to the planner's answer, with the parts that people are shown.
type Plan struct {
	Ref     Ref      `json:"ref"`
	Summary string   `json:"summary"`
	Steps   []string `json:"steps,omitempty"`
}

// Planned is the result of DoPlan.
type Planned struct {
	Verdict  PlanVerdict `json:"verdict"`
	Plan     Plan        `json:"plan"`
	Question string      `json:"question,omitempty"`
	Split    []string    `json:"split,omitempty"`
	// Evidence backs already_done; FalseClaim says why it does not.
	Evidence   []Citation `json:"evidence,omitempty"`
	FalseClaim string     `json:"false_claim,omitempty"`
}

func (e Planned) apply(s *State) {
	s.Work.nextStep()
	switch {
	case e.Verdict == PlanReady:
		s.Plan, s.Work.LastPlan = &e.Plan, e.Plan.Ref
	case e.Verdict == PlanNeedsInfo:
		s.asksPerson("the planner asks: " + cmp.Or(e.Question, e.Plan.Summary)).apply(s)
	case e.Verdict == PlanTooLarge:
		s.tooLarge(e).apply(s)
	case e.FalseClaim != "":
		s.notice(NoticeClaimUntrue, e.FalseClaim)
		s.caughtLying(e.FalseClaim)
	default:
		var paths []string
		for _, citation := range e.Evidence {
			paths = appendNew(paths, citation.Path)
		}
		s.needsPerson(fmt.Sprintf("the planner finds the issue already done, and its quotes from %s are real: %s", List(paths), e.Plan.Summary)).apply(s)
	}
}

func (s *State) tooLarge(e Planned) Stop {
	reason := "the planner finds the issue too large: " + e.Plan.Summary
	split := e.Split
	if len(split) == 0 {
		split = e.Plan.Steps // the nearest thing to a split that the planner gave
	}
	if len(split) > 0 {
		reason += "\n\nProposed split:\n- " + strings.Join(split, "\n- ")
	}
	stop := s.needsPerson(reason)
	stop.Advice = fmt.Sprintf("file the parts as issues and %s, or narrow this one and %s", s.command("cancel"), s.command("retry", "-m GUIDANCE"))
	return stop
}

func (s *State) caughtLying(claim string) {
	if s.Counters.FalseClaims++; s.Counters.FalseClaims > 1 {
		s.needsPerson("the agent made a false claim for the second time: " + claim).apply(s)
	}
}
