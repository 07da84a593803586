package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Progress is the record by which drover notices, without a model, that it is stuck.
type Progress struct {
	Rounds []Round `json:"rounds,omitempty"`
	// Recurred is the round whose tree the newest one repeats.
	Recurred int `json:"recurred,omitempty"`
	// Failures holds how each red gate last failed; SameWay names one that failed so on another tree too.
	Failures  map[string]GateFailure `json:"failures,omitempty"`
	SameWay   string                 `json:"same_way,omitempty"`
	Diagnoses []Diagnosis            `json:"diagnoses,omitempty"`
	// RedBefore voids the cached failures of gates that ran before a person stepped in.
	RedBefore time.Time `json:"red_before,omitzero"`
	// Tip is the architect's lesson, which the next round puts to the test.
	Tip string `json:"tip,omitempty"`
	// Lesson is what the repository's lessons have yet to be told.
	Lesson *Lesson `json:"lesson,omitempty"`
}

// Round is one attempt at the change, as the architect is shown it.
type Round struct {
	Number  int    `json:"number"`
	Tree    string `json:"tree"`
	Summary string `json:"summary"`
	Diff    Ref    `json:"diff,omitempty"`
	// Repaired lists the findings that the round set out to repair.
	Repaired []Finding `json:"repaired,omitempty"`
}

// GateFailure is how a gate failed on a tree.
type GateFailure struct {
	Tree      string `json:"tree"`
	Signature string `json:"signature"`
}

// Lesson is what a round can teach.
type Lesson struct {
	// Round is the one to be counted as passed or failed. It is zero if only missing inputs are to be told.
	Round     int      `json:"round,omitempty"`
	Retrieved []string `json:"retrieved,omitempty"`
	Followed  []string `json:"followed,omitempty"`
	// Tip is kept only if the round passes.
	Tip     string   `json:"tip,omitempty"`
	Missing []string `json:"missing,omitempty"`
}

// Symptom names a way of being stuck.
type Symptom string

// The symptoms.
const (
	PersistentFinding Symptom = "persistent_finding"
	Oscillation       Symptom = "oscillation"
	SpecGap           Symptom = "spec_gap"
)

// Stuck is a symptom and where it shows.
type Stuck struct {
	Symptom Symptom `json:"symptom"`
	Text    string  `json:"text"`
}

func (s Stuck) String() string { return fmt.Sprintf("%s: %s", s.Symptom, s.Text) }

// Stuck returns the sign that more of the same will not help, if there is one.
func (s *State) Stuck() *Stuck {
	p := &s.Progress
	// With no round since the last push, the tree that recurred has passed, and what is open now is news.
	if p.Recurred > 0 && s.Counters.Rounds > 0 {
		return &Stuck{Oscillation, fmt.Sprintf("the tree is again that of round %d", p.Recurred)}
	}
	if p.SameWay != "" {
		return &Stuck{SpecGap, fmt.Sprintf("different changes fail gate %s in the same way", p.SameWay)}
	}
	for _, f := range s.OpenFindings() {
		if f.Survived >= 2 {
			return &Stuck{PersistentFinding, fmt.Sprintf("%s has survived %s", f.ID, Count(f.Survived, "repair"))}
		}
	}
	return nil
}

func (s *State) recordRound(e Written, changed bool) {
	p := &s.Progress
	p.Recurred = 0
	if i := slices.IndexFunc(p.Rounds, func(r Round) bool { return r.Tree == e.Change.Tree }); i >= 0 && changed && s.Change != nil {
		p.Recurred = p.Rounds[i].Number
	}
	round := Round{Number: s.Counters.Round, Tree: e.Change.Tree, Summary: Clip(e.Summary, 500), Diff: e.Change.Diff}
	for _, id := range e.Given {
		if f := s.finding(id); f != nil && len(round.Repaired) < 10 {
			round.Repaired = append(round.Repaired, Finding{ID: f.ID, Source: f.Source, Path: f.Path, Text: Clip(f.Text, 400)})
		}
	}
	p.Rounds = keepLast(append(p.Rounds, round), 12)
	e.Lesson.Round, e.Lesson.Tip, p.Tip = round.Number, cmp.Or(e.Lesson.Tip, p.Tip), ""
	s.learn(e.Lesson)
}

func (s *State) watchGates(run *GateRun) {
	p := &s.Progress
	before := p.Failures
	p.Failures, p.SameWay = map[string]GateFailure{}, ""
	for _, result := range run.Results {
		if result.Outcome != GateFailed {
			continue
		}
		now := GateFailure{Tree: run.Tree, Signature: Digest(Normalize(result.Excerpt))}
		if last := before[result.Name]; last.Signature == now.Signature && last.Tree != now.Tree {
			p.SameWay = result.Name
		}
		p.Failures[result.Name] = now
	}
}

func (s *State) forgetSymptoms() {
	s.Progress.Recurred, s.Progress.SameWay, s.Progress.Failures = 0, "", nil
	for i := range s.Findings {
		s.Findings[i].Survived = 0
	}
}

func (s *State) learn(lesson Lesson) {
	if waiting := s.Progress.Lesson; waiting != nil {
		lesson.Missing = appendNew(waiting.Missing, lesson.Missing...)
	}
	if s.Policy.Lessons && (lesson.Round > 0 || len(lesson.Missing) > 0) {
		s.Progress.Lesson = &lesson
	}
}

// Learned is the result of DoLearn.
type Learned struct{}

func (Learned) apply(s *State) { s.Progress.Lesson = nil }

// Verdict is what the architect says should happen.
type Verdict string

// The architect's verdicts.
const (
	VerdictContinue      Verdict = "continue"
	VerdictPivot         Verdict = "pivot"
	VerdictEscalate      Verdict = "escalate"
	VerdictMissingInput  Verdict = "missing_input"
	VerdictSkipUntilDeps Verdict = "skip_until_deps"
)

// Diagnosis is the result of DoDiagnose.
type Diagnosis struct {
	Stuck    Stuck   `json:"stuck"`
	Verdict  Verdict `json:"verdict"`
	Text     string  `json:"diagnosis"`
	Guidance string  `json:"guidance,omitempty"`
	// Inputs were asked for and found; NotFound were asked for in vain.
	Inputs   []string `json:"inputs,omitempty"`
	NotFound []string `json:"not_found,omitempty"`
	Issues   []int    `json:"issues,omitempty"`
	Tip      string   `json:"tip,omitempty"`
}

// forAgents says what came of the verdict too, lest a later agent take a cause that was dealt with for one that stands.
func (e Diagnosis) forAgents() string {
	outcome := ""
	switch e.Verdict {
	case VerdictPivot:
		outcome = "That change was set aside, and the work began again from the base."
	case VerdictEscalate:
		outcome = "A person was asked, and has since said to go on."
	case VerdictSkipUntilDeps:
		outcome = "The work was set aside to wait for other issues. That wait is over, and it began again from the newest base."
	}
	return strings.Join(slices.DeleteFunc([]string{e.Text, e.Guidance, outcome}, func(part string) bool { return part == "" }), "\n")
}

func (e Diagnosis) apply(s *State) {
	s.Work.nextStepKeepingNotices()
	s.Progress.Diagnoses = keepLast(append(s.Progress.Diagnoses, e), 10)
	if visit := &s.Path[len(s.Path)-1]; visit.Stage == StageDiagnose {
		visit.Note = Clip(fmt.Sprintf("%s → %s", e.Stuck, e.Verdict), 200)
	}
	s.forgetSymptoms()
	s.note(Note{By: "architect", Architect: true, Text: e.forAgents()})
	s.learn(Lesson{Missing: e.Inputs})
	s.Progress.Tip = e.Tip
	switch e.Verdict {
	case VerdictPivot:
		s.startOver()
	case VerdictEscalate:
		s.needsPerson("the architect asks for a person: " + e.Text).apply(s)
	case VerdictMissingInput:
		// What was not found is still wanted: a fresh start may find it on a newer base.
		s.Work.Inputs = keepLast(appendNew(s.Work.Inputs, slices.Concat(e.Inputs, e.NotFound)...), 20)
		if len(e.NotFound) > 0 {
			s.asksPerson(fmt.Sprintf("the architect needs %s, which drover cannot find: %s", List(e.NotFound), e.Text)).apply(s)
		}
	case VerdictSkipUntilDeps:
		s.Needs = keepLast(appendNew(s.Needs, e.Issues...), 20)
		s.startOver()
		s.Survey, s.Stale = nil, true
	}
}
