package pipeline

import (
	"fmt"
	"slices"
)

// SourceKind is who raised a finding, and so who can close it.
type SourceKind string

// The sources of findings.
const (
	SourceGate     SourceKind = "gate"
	SourceReviewer SourceKind = "reviewer"
	// SourceTests is drover's check of the tests and gate specs. Reviewers can waive its findings.
	SourceTests SourceKind = "tests"
	// SourceScan is drover's scan of the change for secrets and the like. Nobody can waive these.
	SourceScan     SourceKind = "scan"
	SourceConflict SourceKind = "conflict"
	SourceCI       SourceKind = "ci"
	SourcePerson   SourceKind = "person"
	SourceBot      SourceKind = "bot"
)

// Source is a kind of source and, where there are several, which one.
type Source struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name,omitempty"`
}

func (s Source) String() string {
	if s.Name == "" {
		return string(s.Kind)
	}
	return string(s.Kind) + ":" + s.Name
}

// FindingState is how far a finding has come. The applier answers; only the source closes.
type FindingState string

// The states of a finding.
const (
	Open     FindingState = "open"
	Answered FindingState = "answered"
	Closed   FindingState = "closed"
)

// Finding is anything that is wrong with a change.
type Finding struct {
	ID     string `json:"id,omitempty"`
	Source Source `json:"source"`
	// Key tells the source's findings apart, so that one raised again keeps its id.
	Key    string       `json:"key,omitempty"`
	Path   string       `json:"path,omitempty"`
	Line   int          `json:"line,omitempty"`
	Text   string       `json:"text"`
	Detail Ref          `json:"detail,omitempty"`
	State  FindingState `json:"state,omitempty"`
	Minor  bool         `json:"minor,omitempty"`
	// Thread is where on the pull request its author expects an answer.
	Thread *Thread `json:"thread,omitempty"`

	Answer     *Answer  `json:"answer,omitempty"`
	FalseClaim string   `json:"false_claim,omitempty"`
	WaivedBy   []string `json:"waived_by,omitempty"`
	// Survived counts the repairs after which it was still there.
	Survived int `json:"survived,omitempty"`
}

// Answer is the applier's reply to a finding, once its evidence has been checked.
type Answer struct {
	Kind     string     `json:"answer"`
	Note     string     `json:"note,omitempty"`
	Evidence []Citation `json:"evidence,omitempty"`
}

// Citation is a quote that drover found in a blob.
type Citation struct {
	Path  string `json:"path"`
	Quote string `json:"quote"`
	Blob  string `json:"blob"`
}

// maxClosedFindings bounds the record; live findings are never dropped.
const maxClosedFindings = 60

func (f Finding) open() bool { return f.State == Open }
func (f Finding) live() bool { return f.State != Closed }

// barsGates is false for a finding about tests, which must get past the gates to reach the reviewers who judge it,
// unless it was answered with a lie.
func (f Finding) barsGates() bool {
	return f.open() && (f.Source.Kind != SourceTests || f.FalseClaim != "")
}

func (f Finding) awaitsPerson() bool { return f.live() && f.Source.Kind == SourcePerson }

func (s *State) anyFinding(match func(Finding) bool) bool {
	return slices.ContainsFunc(s.Findings, match)
}

func (s *State) findingsWhere(match func(Finding) bool) []Finding {
	var found []Finding
	for _, f := range s.Findings {
		if match(f) {
			found = append(found, f)
		}
	}
	return found
}

// OpenFindings are those that the applier must answer.
func (s *State) OpenFindings() []Finding { return s.findingsWhere(Finding.open) }

// FindingsFor are those that a reviewer must judge: its own, and drover's about tests.
func (s *State) FindingsFor(reviewer string) []Finding {
	return s.findingsWhere(func(f Finding) bool {
		return f.live() && (f.Source == Source{SourceReviewer, reviewer} || f.Source.Kind == SourceTests)
	})
}

func (s *State) finding(id string) *Finding {
	if i := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.ID == id }); i >= 0 {
		return &s.Findings[i]
	}
	return nil
}

// raise opens a finding, under its old id if its source has raised it before, and returns the id.
func (s *State) raise(f Finding) string {
	f.Text, f.State = Clip(f.Text, MaxText), Open
	if f.Minor {
		f.State = Closed
	}
	i := slices.IndexFunc(s.Findings, func(old Finding) bool { return old.Source == f.Source && old.ID == f.ID })
	if i < 0 {
		i = slices.IndexFunc(s.Findings, func(old Finding) bool { return old.Source == f.Source && old.Key == f.Key })
	}
	if i < 0 {
		s.forgetOldFindings()
		s.Counters.Findings++
		f.ID = fmt.Sprintf("F%d", s.Counters.Findings)
		s.Findings = append(s.Findings, f)
		return f.ID
	}
	old := s.Findings[i]
	f.ID = old.ID
	if old.live() {
		f.Answer, f.FalseClaim, f.Survived = old.Answer, old.FalseClaim, old.Survived
	}
	if old.State == Answered {
		f.Survived++
	}
	s.Findings[i] = f
	return f.ID
}

// settle is a source's whole verdict: what it raises is open, and the rest of what it owns is closed.
func (s *State) settle(owns func(Finding) bool, raised []Finding) {
	var ids []string
	for _, f := range raised {
		ids = append(ids, s.raise(f))
	}
	s.closeFindings(func(f Finding) bool { return owns(f) && !slices.Contains(ids, f.ID) })
}

func (s *State) closeFindings(match func(Finding) bool) {
	for i, f := range s.Findings {
		if match(f) {
			s.Findings[i].State = Closed
		}
	}
}

func (s *State) forgetOldFindings() {
	excess := len(s.Findings) - len(s.findingsWhere(Finding.live)) - maxClosedFindings
	s.Findings = slices.DeleteFunc(s.Findings, func(f Finding) bool {
		if f.live() || len(f.WaivedBy) > 0 || excess <= 0 {
			return false
		}
		excess--
		return true
	})
}

func from(kinds ...SourceKind) func(Finding) bool {
	return func(f Finding) bool { return slices.Contains(kinds, f.Source.Kind) }
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
