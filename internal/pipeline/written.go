package pipeline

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
