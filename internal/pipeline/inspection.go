package pipeline

import "slices"

// Inspection is what has been established about the current change.
type Inspection struct {
	// Claims are the applier's answers, until they have been checked.
	Claims    *Claims  `json:"claims,omitempty"`
	Checked   bool     `json:"checked,omitempty"`
	Protected []string `json:"protected,omitempty"`
	// Reviewers are those whose paths the change touches.
	Reviewers []string `json:"reviewers,omitempty"`
	// Commands are what running the gates would run.
	Commands []string `json:"commands,omitempty"`
	Gates    *GateRun `json:"gates,omitempty"`
	Reviews  []Review `json:"reviews,omitempty"`

	// These outlive a change: what each reviewer last saw, all checked evidence, and the claims that proved false.
	LastReviewed map[string]Change `json:"last_reviewed,omitempty"`
	Manifests    []Ref             `json:"manifests,omitempty"`
	Refuted      []string          `json:"refuted,omitempty"`
}

// Claims is what an applier said it did.
type Claims struct {
	Findings []string `json:"findings,omitempty"`
	Answers  Ref      `json:"answers,omitempty"`
	// Before is the tree that the applier was given.
	Before string `json:"before,omitempty"`
}

// CheckedAnswer is an answer that holds, or the reason why it does not.
type CheckedAnswer struct {
	Finding    string `json:"finding"`
	Answer     Answer `json:"answer"`
	FalseClaim string `json:"false_claim,omitempty"`
}

// Checked is the result of DoCheckEvidence.
type Checked struct {
	Answers  []CheckedAnswer `json:"answers,omitempty"`
	Manifest Ref             `json:"manifest,omitempty"`
	// Findings are of SourceScan and SourceConflict.
	Findings  []Finding `json:"findings,omitempty"`
	Protected []string  `json:"protected,omitempty"`
	Reviewers []string  `json:"reviewers,omitempty"`
	Commands  []string  `json:"commands,omitempty"`
}

func (e Checked) apply(s *State) {
	in := &s.Inspection
	in.Checked, in.Protected, in.Reviewers, in.Commands = true, e.Protected, e.Reviewers, e.Commands
	if e.Manifest != "" {
		in.Manifests = keepLast(appendNew(in.Manifests, e.Manifest), 50)
	}
	if in.Claims != nil {
		s.takeAnswers(*in.Claims, e.Answers)
		in.Claims = nil
	}
	s.settle(func(f Finding) bool {
		return f.Source.Kind == SourceScan || f.Source.Kind == SourceConflict && f.State == Answered
	}, e.Findings)
	s.recallReviewers()
}

func (s *State) takeAnswers(claims Claims, answers []CheckedAnswer) {
	lie := ""
	for _, id := range claims.Findings {
		f := s.finding(id)
		if f == nil || !f.open() {
			continue
		}
		f.Answer, f.FalseClaim = nil, ""
		i := slices.IndexFunc(answers, func(a CheckedAnswer) bool { return a.Finding == id })
		switch {
		case i >= 0 && answers[i].FalseClaim != "":
			f.FalseClaim = answers[i].FalseClaim
			f.Survived++
			lie = id + ": " + f.FalseClaim
			s.Inspection.Refuted = keepLast(append(s.Inspection.Refuted, Clip(lie, 300)), 10)
		case i >= 0:
			f.State, f.Answer = Answered, &answers[i].Answer
		case claims.Before != s.Change.Tree && !from(SourcePerson, SourceBot)(*f):
			f.State = Answered // its source will judge the new tree; only people are owed words
		default:
			f.Survived++
		}
	}
	if lie != "" {
		s.caughtLying(lie)
	}
}

// Unfinished names what the current change has yet to pass. drover merges only once there is nothing, but a person can at any time.
func (s *State) Unfinished() []string {
	if s.Change == nil || !s.Inspection.Checked {
		return []string{"the inspection"}
	}
	var lacking []string
	if !s.Inspection.Gates.Passed() {
		lacking = append(lacking, "the gates")
	}
	for _, reviewer := range s.PendingReviewers() {
		lacking = append(lacking, "reviewer "+reviewer.Name)
	}
	for _, f := range s.findingsWhere(from(SourceReviewer, SourceTests, SourceScan, SourceConflict)) {
		if f.live() {
			lacking = append(lacking, "finding "+f.ID)
		}
	}
	return lacking
}
