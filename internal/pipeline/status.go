package pipeline

import (
	"slices"
	"strings"
	"time"
)

// Status is an issue as people and scripts see it. Its JSON is a public interface.
type Status struct {
	Issue  string `json:"issue"`
	Title  string `json:"title"`
	URL    string `json:"url,omitempty"`
	Run    string `json:"run"`
	State  Stage  `json:"state"`
	Reason string `json:"reason"`
	Next   string `json:"next"`

	Path     []Stage   `json:"path"`
	Timeline []Visit   `json:"timeline"`
	Round    int       `json:"round"`
	CostUSD  float64   `json:"cost_usd"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`

	Branch         string          `json:"branch"`
	PullRequest    int             `json:"pull_request"`
	PullRequestURL string          `json:"pull_request_url,omitempty"`
	Change         *ChangeStatus   `json:"change"`
	Findings       []FindingStatus `json:"findings"`
	Approval       *ApprovalStatus `json:"approval"`

	BaseGates    []GateResult `json:"base_gates,omitempty"`
	Gates        []GateResult `json:"gates,omitempty"`
	Tests        []TestCheck  `json:"tests,omitempty"`
	Reviews      []Review     `json:"reviews,omitempty"`
	CI           *CI          `json:"ci,omitempty"`
	Signature    string       `json:"signature,omitempty"`
	RefusedHosts []string     `json:"refused_hosts,omitempty"`
	Diagnoses    []Diagnosis  `json:"diagnoses,omitempty"`
	Decisions    []Decided    `json:"decisions,omitempty"`
	Ledger       []Charge     `json:"ledger,omitempty"`
	MergeCommit  string       `json:"merge_commit,omitempty"`
	Receipt      string       `json:"receipt,omitempty"`
}

// ChangeStatus is the newest work, pushed or not.
type ChangeStatus struct {
	ID   string `json:"id"`
	Tree string `json:"tree"`
	Head string `json:"head"`
	Base string `json:"base"`
	Diff Ref    `json:"diff,omitempty"`
	Stat Stat   `json:"stat"`
}

// FindingStatus is a finding as it is shown.
type FindingStatus struct {
	ID         string       `json:"id"`
	Source     string       `json:"source"`
	Path       string       `json:"path"`
	Line       int          `json:"line"`
	Text       string       `json:"text"`
	State      FindingState `json:"state"`
	Minor      bool         `json:"minor,omitempty"`
	Answer     *Answer      `json:"answer,omitempty"`
	FalseClaim string       `json:"false_claim,omitempty"`
	WaivedBy   []string     `json:"waived_by,omitempty"`
}

// ApprovalStatus is the request that waits for an answer.
type ApprovalStatus struct {
	ID     string `json:"id"`
	Effect Effect `json:"effect"`
	What   string `json:"what"`
}

// NeedsPerson reports whether nothing will happen until someone acts.
func (s Status) NeedsPerson() bool { return needsPerson(s.State) }

func needsPerson(stage Stage) bool {
	return stage.Stopped() || stage == StageAwaitingApproval || stage == StageAwaitingReview
}

// Status returns the state as it is shown. Seconds runs to the last event.
func (s *State) Status() Status {
	pub := &s.Publication
	status := Status{
		Issue: s.Issue.String(), Run: s.Run, State: s.Stage, Reason: s.Reason, Next: s.Advice,
		Timeline: s.Path, Round: s.Counters.Round, CostUSD: s.CostUSD(), Started: s.Started, Seconds: s.seconds(),
		Branch: pub.Branch, PullRequest: pub.PullRequest, PullRequestURL: pub.URL,
		Findings: []FindingStatus{}, Reviews: s.Inspection.Reviews,
		Signature: s.Breaker.Signature, RefusedHosts: s.Work.RefusedHosts,
		Diagnoses: s.Progress.Diagnoses, Decisions: s.Decisions, Ledger: s.Ledger.Charges,
	}
	for _, visit := range s.Path {
		status.Path = append(status.Path, visit.Stage)
	}
	for _, f := range s.Findings {
		status.Findings = append(status.Findings, FindingStatus{
			ID: f.ID, Source: f.Source.String(), Path: f.Path, Line: f.Line, Text: f.Text, State: f.State,
			Minor: f.Minor, Answer: f.Answer, FalseClaim: f.FalseClaim, WaivedBy: f.WaivedBy,
		})
	}
	if s.Text != nil {
		status.Title, status.URL = s.Text.Title, s.Text.URL
	}
	if change := s.Latest(); change != nil {
		status.Change = &ChangeStatus{ID: change.ID, Tree: change.Tree, Head: pub.Head, Base: change.Base, Diff: change.Diff, Stat: change.Stat}
	}
	if a := s.Approval; a != nil && !a.granted() && s.Stop == nil {
		status.Approval = &ApprovalStatus{ID: a.ID, Effect: a.Effect, What: a.What}
	}
	if s.Survey != nil && s.Survey.Gates != nil {
		status.BaseGates = s.Survey.Gates.Results
	}
	if gates := s.Inspection.Gates; gates != nil {
		status.Gates, status.Tests = gates.Results, gates.Tests
	}
	if s.Facts.Pull != nil {
		status.CI = &s.Facts.Pull.CI
	}
	if s.Merge != nil {
		status.MergeCommit, status.Receipt = s.Merge.Commit, s.Merge.Digest
	}
	return status
}

// CostUSD is the run's total, rounded to a millionth of a dollar.
func (s *State) CostUSD() float64 { return float64(int64(s.Ledger.Total()*1e6+0.5)) / 1e6 }

func (s *State) seconds() float64 {
	end := s.Now
	if s.Ended() {
		end = s.Path[len(s.Path)-1].At
	}
	return end.Sub(s.Started).Round(time.Millisecond).Seconds()
}

// Summary is the little that lists and reports need of a run. It is the workflow's memo and its result.
type Summary struct {
	Issue       string    `json:"issue"`
	Title       string    `json:"title"`
	Run         string    `json:"run"`
	State       Stage     `json:"state"`
	Reason      string    `json:"reason"`
	Round       int       `json:"round"`
	CostUSD     float64   `json:"cost_usd"`
	Started     time.Time `json:"started"`
	Seconds     float64   `json:"seconds"`
	Branch      string    `json:"branch,omitempty"`
	PullRequest int       `json:"pull_request,omitempty"`

	Categories []string  `json:"categories,omitempty"`
	Signatures []string  `json:"signatures,omitempty"`
	Symptoms   []Symptom `json:"symptoms,omitempty"`
	Missing    []string  `json:"missing_inputs,omitempty"`
	// Stops counts the times that it stopped for a person.
	Stops int `json:"stops,omitempty"`
}

// NeedsPerson reports whether nothing will happen until someone acts.
func (s Summary) NeedsPerson() bool { return needsPerson(s.State) }

// Summary returns the state in brief.
func (s *State) Summary() Summary {
	summary := Summary{
		Issue: s.Issue.String(), Run: s.Run, State: s.Stage, Reason: Clip(s.Reason, 200),
		Round: s.Counters.Round, CostUSD: s.CostUSD(), Started: s.Started, Seconds: s.seconds(),
		Branch: s.Publication.Branch, PullRequest: s.Publication.PullRequest,
		Categories: s.Categories(), Signatures: s.Breaker.Seen,
	}
	if s.Text != nil {
		summary.Title = Clip(s.Text.Title, 200)
	}
	for _, d := range s.Progress.Diagnoses {
		summary.Symptoms = appendNew(summary.Symptoms, d.Stuck.Symptom)
		summary.Missing = appendNew(summary.Missing, slices.Concat(d.Inputs, d.NotFound)...)
	}
	for _, visit := range s.Path {
		if visit.Stage.Stopped() {
			summary.Stops++
		}
	}
	return summary
}

// Categories group an issue with its like: its labels, then the top folders that it changes.
func (s *State) Categories() []string {
	var categories []string
	for _, label := range s.Facts.Labels {
		if !IsStateLabel(label) {
			categories = append(categories, "label:"+label)
		}
	}
	if change := s.Latest(); change != nil {
		for _, path := range change.Stat.Paths {
			folder, _, nested := strings.Cut(path, "/")
			if !nested {
				folder = "."
			}
			categories = appendNew(categories, "path:"+folder)
		}
	}
	return categories[:min(len(categories), 10)]
}
