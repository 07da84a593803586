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
	Gates     *GateRun `json:"gates,omitempty"`
	Reviews   []Review `json:"reviews,omitempty"`

	// These two outlive a change: what each reviewer last saw, and all checked evidence.
	LastReviewed map[string]Change `json:"last_reviewed,omitempty"`
	Manifests    []Ref             `json:"manifests,omitempty"`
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
}

func (e Checked) apply(s *State) {
	in := &s.Inspection
	in.Checked, in.Protected, in.Reviewers = true, e.Protected, e.Reviewers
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

// recallReviewers sends each answer back to whoever must judge it, even if the tree is the same.
func (s *State) recallReviewers() {
	in := &s.Inspection
	for _, reviewer := range s.Policy.Reviewers {
		for _, f := range s.FindingsFor(reviewer.Name) {
			if f.Source.Kind == SourceReviewer {
				in.Reviewers = appendNew(in.Reviewers, reviewer.Name)
			}
			if f.State == Answered {
				in.Reviews = slices.DeleteFunc(in.Reviews, func(r Review) bool { return r.Reviewer == reviewer.Name })
			}
		}
	}
	// A reviewer that is no longer configured could never close its findings.
	s.closeFindings(func(f Finding) bool {
		return f.Source.Kind == SourceReviewer && !slices.Contains(in.Reviewers, f.Source.Name)
	})
}

// PendingReviewers have yet to judge the change.
func (s *State) PendingReviewers() []Reviewer {
	var pending []Reviewer
	for _, reviewer := range s.Policy.Reviewers {
		done := slices.ContainsFunc(s.Inspection.Reviews, func(r Review) bool { return r.Reviewer == reviewer.Name })
		if !done && slices.Contains(s.Inspection.Reviewers, reviewer.Name) {
			pending = append(pending, reviewer)
		}
	}
	return pending
}

// Review is one reviewer's verdict on a change.
type Review struct {
	Reviewer string `json:"reviewer"`
	Agent    string `json:"agent"`
	Change   Change `json:"change"`
	Approved bool   `json:"approved"`
	// Waives and Upholds list drover's findings about tests that it accepted, and that it insists on.
	Waives  []string `json:"waives,omitempty"`
	Upholds []string `json:"upholds,omitempty"`
}

// Reviewed is the result of one reviewer's part of DoReview.
type Reviewed struct {
	Reviewer string `json:"reviewer"`
	Agent    string `json:"agent"`
	Change   string `json:"change"`
	// Findings carry the id of an earlier finding to keep that one open.
	Findings []Finding `json:"findings,omitempty"`
	Resolved []string  `json:"resolved,omitempty"`
}

func (e Reviewed) apply(s *State) {
	if s.Change == nil || s.Change.ID != e.Change {
		return
	}
	source := Source{SourceReviewer, e.Reviewer}
	change := Change{ID: s.Change.ID, Base: s.Change.Base, Tree: s.Change.Tree, Bundle: s.Change.Bundle}
	review := Review{Reviewer: e.Reviewer, Agent: e.Agent, Change: change, Approved: true, Waives: e.Resolved}
	var own []Finding
	for _, f := range e.Findings {
		review.Approved = review.Approved && f.Minor
		if earlier := s.finding(f.ID); earlier != nil && earlier.Source.Kind == SourceTests && !f.Minor {
			review.Upholds = append(review.Upholds, f.ID)
			f.ID = ""
		}
		f.Source, f.Key = source, Digest(f.Path, f.Text)
		own = append(own, f)
	}
	// Blockers go last, so that a minor remark under the same id cannot close one.
	slices.SortStableFunc(own, func(a, b Finding) int { return rank(a) - rank(b) })
	s.settle(func(f Finding) bool { return f.Source == source }, own)

	in := &s.Inspection
	in.Reviews = append(in.Reviews, review)
	if in.LastReviewed == nil {
		in.LastReviewed = map[string]Change{}
	}
	in.LastReviewed[e.Reviewer] = change
	if len(s.PendingReviewers()) == 0 {
		s.Work.nextStepKeepingNotices()
		s.applyWaivers()
	}
}

func rank(f Finding) int {
	if f.Minor {
		return 0
	}
	return 1
}

// applyWaivers closes each finding about tests that some reviewer accepted by its id, and none upheld.
func (s *State) applyWaivers() {
	for i, f := range s.Findings {
		if f.Source.Kind != SourceTests || !f.live() {
			continue
		}
		var by []string
		upheld := false
		for _, review := range s.Inspection.Reviews {
			upheld = upheld || slices.Contains(review.Upholds, f.ID)
			if slices.Contains(review.Waives, f.ID) {
				by = append(by, review.Reviewer)
			}
		}
		if len(by) > 0 && !upheld {
			s.Findings[i].State, s.Findings[i].WaivedBy = Closed, by
		}
	}
}
