package pipeline

import (
	"cmp"
	"slices"
	"strings"
)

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
	in.Reviews = slices.DeleteFunc(in.Reviews, func(r Review) bool { return !r.Approved && !slices.Contains(in.Reviewers, r.Reviewer) })
}

// findJudges calls every reviewer if a finding about tests would else have none who could accept it.
func (s *State) findJudges() {
	in := &s.Inspection
	if len(in.Reviewers) > 0 || !s.anyFinding(func(f Finding) bool { return f.live() && f.Source.Kind == SourceTests }) {
		return
	}
	for _, reviewer := range s.Policy.Reviewers {
		in.Reviewers = append(in.Reviewers, reviewer.Name)
	}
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
		if earlier := s.finding(f.ID); earlier != nil {
			f.Text = cmp.Or(strings.TrimSpace(f.Text), earlier.Text)
			if f.Path == "" {
				f.Path = earlier.Path
			}
			if earlier.Source.Kind == SourceTests && !f.Minor {
				review.Upholds = append(review.Upholds, f.ID)
			}
		}
		if f.Minor || slices.ContainsFunc(own, func(other Finding) bool { return other.ID == f.ID }) {
			f.ID = "" // it must not overwrite a blocker
		}
		f.Source, f.Key = source, Digest(f.Path, f.Text, f.Minor)
		own = append(own, f)
	}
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
