package pipeline

import "fmt"

// Change is a tree on a base commit, carried as a bundle.
type Change struct {
	// ID stays the same through drover's own clean merges with a newer base. Any other edit makes a new one.
	ID     string `json:"id,omitempty"`
	Base   string `json:"base"`
	Tree   string `json:"tree"`
	Bundle Ref    `json:"bundle,omitempty"`
	Diff   Ref    `json:"diff,omitempty"`
	Stat   Stat   `json:"stat,omitzero"`
}

// Stat summarises a diff.
type Stat struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
	// Paths holds the first few of the files.
	Paths []string `json:"paths,omitempty"`
}

func (s Stat) String() string {
	text := fmt.Sprintf("%s, +%d −%d", Count(s.Files, "file"), s.Added, s.Deleted)
	switch {
	case len(s.Paths) == 0:
		return text
	case len(s.Paths) < s.Files:
		return fmt.Sprintf("%s (%s, …)", text, List(s.Paths))
	}
	return fmt.Sprintf("%s (%s)", text, List(s.Paths))
}

// adopt makes a change the current one. Nothing that was said of the last one holds for it.
func (s *State) adopt(change Change) {
	s.Work.Changes++
	change.ID = Digest(s.Run, s.Work.Changes, change.Base, change.Tree)[:12]
	s.Change = &change
	s.Inspection = Inspection{LastReviewed: s.Inspection.LastReviewed, Manifests: s.Inspection.Manifests, Refuted: s.Inspection.Refuted}
	s.Landing = nil
	s.Publication.Commit, s.Publication.Heads, s.Publication.Refreshed = nil, nil, false
	s.Work.Checkpoint = nil
	for i := range s.Findings {
		s.Findings[i].WaivedBy = nil
	}
}

// startOver drops the plan and the change. What is pushed stays: the next change is a commit on top of it.
func (s *State) startOver() {
	if s.Change != nil {
		s.Work.Abandoned = s.Change
	}
	s.Plan, s.Change, s.Landing = nil, nil, nil
	s.Inspection = Inspection{}
	s.Work.Conversation, s.Work.Summary = Conversation{}, ""
	s.Work.nextStep()
	s.forgetSymptoms()
	s.closeFindings(func(f Finding) bool { return !from(SourcePerson, SourceBot)(f) })
}

// Latest is the newest work there is, finished or not.
func (s *State) Latest() *Change {
	switch {
	case s.Work.Checkpoint != nil && s.Work.Checkpoint.Change.Tree != "":
		return &s.Work.Checkpoint.Change
	case s.Change != nil:
		return s.Change
	}
	return s.Work.Abandoned
}
