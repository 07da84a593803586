package pipeline

import (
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
