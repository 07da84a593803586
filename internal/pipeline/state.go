// Package pipeline holds the rules that take an issue to a merged pull request.
//
// It is pure: Next picks a step from a State, and State.Apply takes in what
// happened. Its types travel in workflow histories, so their JSON is stored format.
package pipeline

import (
	"fmt"
	"time"
)

// IssueID names an issue by drover's name for its repository.
type IssueID struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
}

func (id IssueID) String() string { return fmt.Sprintf("%s#%d", id.Repo, id.Number) }

// Ref is a key in the artifact store. Anything long travels as one.
type Ref string

// State is all that is known of one run of an issue.
type State struct {
	Issue IssueID `json:"issue"`
	// Run tells this run from earlier ones. It outlives continue-as-new and reset.
	Run    string `json:"run"`
	Policy Policy `json:"policy"`

	Started time.Time `json:"started"`
	Now     time.Time `json:"now"`
	Stage   Stage     `json:"stage"`
	Reason  string    `json:"reason,omitempty"`
	Advice  string    `json:"advice,omitempty"`
	Path    []Visit   `json:"path"`

	// Stale says that the forge must be read before anything is decided.
	Stale bool        `json:"stale,omitempty"`
	Text  *IssueText  `json:"text,omitempty"`
	Facts Facts       `json:"facts"`
	Heard Heard       `json:"heard"`
	Needs []int       `json:"needs,omitempty"` // issues that the architect said to wait for
	Owed  []ForgeNote `json:"owed,omitempty"`

	Survey      *Survey     `json:"survey,omitempty"`
	Plan        *Plan       `json:"plan,omitempty"`
	Change      *Change     `json:"change,omitempty"`
	Inspection  Inspection  `json:"inspection"`
	Findings    []Finding   `json:"findings,omitempty"`
	Publication Publication `json:"publication"`
	Landing     *Landing    `json:"landing,omitempty"`
	Foresight   Foresight   `json:"foresight,omitzero"`
	Merge       *Merge      `json:"merge,omitempty"`

	Work     Work     `json:"work"`
	Progress Progress `json:"progress"`
	Counters Counters `json:"counters"`
	Breaker  Breaker  `json:"breaker"`
	Ledger   Ledger   `json:"ledger"`
	Leases   Leases   `json:"leases"`

	Approval  *Approval  `json:"approval,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"` // those that were used
	Decisions []Decided  `json:"decisions,omitempty"`

	Hold *Hold   `json:"hold,omitempty"`
	Stop *Stop   `json:"stop,omitempty"`
	End  *Ending `json:"end,omitempty"`
}

// Counters bound the loops. Only real progress or a person resets one.
type Counters struct {
	// Round counts every inspection of the run; Rounds, those since the last push.
	Round       int `json:"round,omitempty"`
	Rounds      int `json:"rounds,omitempty"`
	CIFixes     int `json:"ci_fixes,omitempty"`
	Conflicts   int `json:"conflicts,omitempty"`
	BotReviews  int `json:"bot_reviews,omitempty"`
	MergeTries  int `json:"merge_tries,omitempty"`
	FalseClaims int `json:"false_claims,omitempty"`
	EmptyRuns   int `json:"empty_runs,omitempty"`
	// Findings and Requests number ids, and are never reset.
	Findings int `json:"findings,omitempty"`
	Requests int `json:"requests,omitempty"`
}

// Event is a result or a decision that changes a State.
type Event interface{ apply(*State) }

// New returns the state of a run that has done nothing yet. labelEvent is the
// forge's id of the label event that started it, or zero if a person did.
func New(issue IssueID, run string, labelEvent int64, now time.Time) State {
	s := State{Issue: issue, Run: run, Started: now, Now: now, Stale: true}
	s.Heard = Heard{LabelEvent: labelEvent, Consumed: labelEvent, Vouched: labelEvent == 0}
	s.enter(StageIntake)
	s.Reason = "reading the forge"
	return s
}

// Apply takes in an event that happened at the given time.
func (s *State) Apply(at time.Time, event Event) {
	if at.After(s.Now) {
		s.Now = at
	}
	event.apply(s)
	s.voidOutdatedApproval()
}

// Ended reports whether the run has reached its last state.
func (s *State) Ended() bool { return s.End != nil }

// keepLast bounds a list, so that a state of any age fits in one payload.
func keepLast[T any](list []T, n int) []T {
	if len(list) <= n {
		return list
	}
	return list[len(list)-n:]
}
