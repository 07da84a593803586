package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Work is what agents carry from one run to the next.
type Work struct {
	// Step numbers the paid steps. Every attempt at one step shares its key, and so its stored result.
	Step     int `json:"step,omitempty"`
	Attempts int `json:"attempts,omitempty"` // failed, at this step
	Changes  int `json:"changes,omitempty"`

	Conversation Conversation `json:"conversation,omitzero"`
	Checkpoint   *Checkpoint  `json:"checkpoint,omitempty"`
	Abandoned    *Change      `json:"abandoned,omitempty"`
	// LastPlan outlives a new start, so that the planner can be shown what was set aside.
	LastPlan Ref `json:"last_plan,omitempty"`
	// Summary is the builder's account. Reviewers never see it.
	Summary string `json:"summary,omitempty"`

	// Notes are people's and the architect's guidance, and hold for the rest of the run.
	Notes []Note `json:"notes,omitempty"`
	// Notices are drover's own words to the next agent.
	Notices []Notice `json:"notices,omitempty"`
	// Inputs are the files and gates that the architect asked to have in prompts.
	Inputs       []string `json:"inputs,omitempty"`
	RefusedHosts []string `json:"refused_hosts,omitempty"`
}

// Conversation is an agent's saved context. Only the same agent can resume it.
type Conversation struct {
	Agent string `json:"agent,omitempty"`
	Ref   Ref    `json:"ref,omitempty"`
}

// Checkpoint is the unfinished work of a builder or an applier.
type Checkpoint struct {
	Change       Change       `json:"change"`
	Conversation Conversation `json:"conversation,omitzero"`
}

// Note is guidance for agents.
type Note struct {
	By   string `json:"by"`
	Text string `json:"text"`
	// Architect marks a model's guidance, which cannot change what the issue asks for.
	Architect bool `json:"architect,omitempty"`
}

// NoticeKind names something that drover has to tell an agent about its last run.
type NoticeKind string

// The notices.
const (
	NoticeNoChange    NoticeKind = "no_change"
	NoticeIgnored     NoticeKind = "files_ignored"
	NoticeUnreadable  NoticeKind = "answer_unreadable"
	NoticeClaimUntrue NoticeKind = "claim_untrue"
)

// Notice is one such thing, with its particulars.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Detail string     `json:"detail,omitempty"`
}

func isAboutUnreadable(n Notice) bool { return n.Kind == NoticeUnreadable }

func (w *Work) nextStep() {
	w.Step++
	w.Attempts, w.Checkpoint, w.Notices = 0, nil, nil
}

// nextStepKeepingNotices follows a step that only read: the notices are for the agent that writes.
func (w *Work) nextStepKeepingNotices() {
	notices := slices.DeleteFunc(w.Notices, isAboutUnreadable)
	w.nextStep()
	w.Notices = notices
}

// NoticesFor returns drover's words to the agent that takes an action.
func (s *State) NoticesFor(do Action) []Notice {
	if do != DoReview {
		return s.Work.Notices
	}
	return slices.DeleteFunc(slices.Clone(s.Work.Notices), func(n Notice) bool { return !isAboutUnreadable(n) })
}

// StepKey names the present paid step. It covers what the step works on, so a
// result is never reused for other input, even after the workflow is reset.
func (s *State) StepKey(name string) string {
	var subject []string
	if s.Survey != nil {
		subject = append(subject, s.Text.Digest, s.Survey.Base.Base)
	}
	if s.Change != nil {
		subject = append(subject, s.Change.ID)
	}
	return fmt.Sprintf("%03d-%s-%s", s.Work.Step+1, name, Digest(subject)[:6])
}

func (s *State) note(note Note) {
	if note.Text = Clip(strings.TrimSpace(note.Text), MaxText); note.Text != "" {
		s.Work.Notes = keepLast(append(s.Work.Notes, note), 20)
	}
}

func (s *State) notice(kind NoticeKind, detail string) {
	s.Work.Notices = keepLast(appendNew(s.Work.Notices, Notice{kind, Clip(detail, MaxText)}), 10)
}

func (s *State) noteRefusedHosts(hosts []string) {
	s.Work.RefusedHosts = keepLast(appendNew(s.Work.RefusedHosts, hosts...), 20)
}

func (e Checkpoint) apply(s *State) {
	if old := s.Work.Checkpoint; old == nil || old.Change.Tree != e.Change.Tree || old.Conversation != e.Conversation {
		s.Breaker.Interruptions = 0
	}
	s.Work.Checkpoint = &e
}

// Survey is the pinned base and what was gathered from it.
type Survey struct {
	// Base is the base commit, as a change of nothing.
	Base Change `json:"base"`
	// HasCI says that a check is to be expected on a pull request.
	HasCI bool `json:"has_ci,omitempty"`
	// Documents are the specs and prior art. Context is the output of the context command.
	Documents Ref      `json:"documents"`
	Context   Ref      `json:"context,omitempty"`
	Gates     *GateRun `json:"gates,omitempty"`
}

// Surveyed is the result of DoSurvey.
type Surveyed struct {
	Survey Survey `json:"survey"`
}

func (e Surveyed) apply(s *State) { s.Survey = &e.Survey }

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

// Written is the result of DoBuild and DoApply.
type Written struct {
	Change       Change       `json:"change"`
	Summary      string       `json:"summary"`
	Conversation Conversation `json:"conversation,omitzero"`
	// Given lists the findings that the applier was shown. Answers holds its replies, if it made any.
	Given   []string `json:"given,omitempty"`
	Answers Ref      `json:"answers,omitempty"`
	// Ignored lists new files that .gitignore keeps out of the change.
	Ignored      []string `json:"ignored,omitempty"`
	RefusedHosts []string `json:"refused_hosts,omitempty"`
	Lesson       Lesson   `json:"lesson,omitzero"`
}

func (e Written) apply(s *State) {
	if s.Merge != nil {
		return // a person merged what there was
	}
	s.Work.nextStep()
	s.Work.Conversation = e.Conversation
	s.noteRefusedHosts(e.RefusedHosts)
	if len(e.Ignored) > 0 {
		s.notice(NoticeIgnored, List(e.Ignored))
	}
	first := s.Change == nil
	changed := first && e.Change.Stat.Files > 0 || !first && e.Change.Tree != s.Change.Tree
	if !changed && e.Answers == "" {
		s.wroteNothing()
		return
	}
	if first {
		s.Work.Summary = Clip(e.Summary, MaxText)
		s.useApproval(EffectPlan)
	}
	s.Counters.Round++
	s.Counters.Rounds++
	s.recordRound(e, changed)
	var claims *Claims
	if !first {
		claims = &Claims{Findings: e.Given, Answers: e.Answers, Before: s.Change.Tree}
	}
	if changed {
		s.adopt(e.Change)
	}
	s.Inspection.Claims, s.Inspection.Checked, s.Inspection.Gates = claims, false, nil
}

func (s *State) wroteNothing() {
	if s.Counters.EmptyRuns++; s.Counters.EmptyRuns > 1 {
		s.needsPerson("the agent reported success twice without changing a file").apply(s)
		return
	}
	s.notice(NoticeNoChange, "")
}
