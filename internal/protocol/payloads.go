package protocol

import (
	"time"

	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
)

// IssueInput starts an Issue. Repo and Number are enough.
type IssueInput struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	// LabelEvent is the forge's id of the labelling that started the run.
	LabelEvent int64 `json:"label_event,omitempty"`
	// Sandbox replaces the repository's sandbox kind.
	Sandbox string `json:"sandbox,omitempty"`
	// Private names the queues of the process that runs a task file. Only it knows the task's settings.
	Private string `json:"private,omitempty"`
	// State is set when the workflow continues as new.
	State *pipeline.State `json:"state,omitempty"`
}

// ID names the issue.
func (in IssueInput) ID() pipeline.IssueID { return pipeline.IssueID{Repo: in.Repo, Number: in.Number} }

// LeaseRequest asks a Repo, Budget or Lane for a lease, or gives one back.
type LeaseRequest struct {
	lease.Entry
	Release bool `json:"release,omitempty"`
	// AsForeseen tells a Lane that the turn ended in the merge that those behind it have counted on.
	AsForeseen bool `json:"as_foreseen,omitempty"`
	// Capacity is max_active or daily_usd. Grantors never see the config, so each ask brings it.
	Capacity float64 `json:"capacity,omitempty"`
	// Account, TotalUSD and SettledUSD tell a Budget what the run has spent.
	Account    string  `json:"account,omitempty"`
	TotalUSD   float64 `json:"total_usd,omitempty"`
	SettledUSD float64 `json:"settled_usd,omitempty"`
}

// LaneState is the input and status of a Lane.
type LaneState struct {
	Leases lease.Table `json:"leases"`
}

// BudgetState is the input and status of a Budget.
type BudgetState struct {
	Leases lease.Table `json:"leases"`
	Purse  lease.Purse `json:"purse"`
}

// RepoState is the input of a Repo.
type RepoState struct {
	Repo      string      `json:"repo"`
	Leases    lease.Table `json:"leases"`
	MaxActive int         `json:"max_active,omitempty"`
	Watching  bool        `json:"watching,omitempty"`
	Pause     *Pause      `json:"pause,omitempty"`
	Strikes   []Strike    `json:"strikes,omitempty"`
	// Consumed holds each issue's last label event that was acted on. Events up to Forgotten count as consumed too.
	Consumed  []Labelled         `json:"consumed,omitempty"`
	Forgotten int64              `json:"forgotten,omitempty"`
	Decisions []pipeline.Decided `json:"decisions,omitempty"`
}

// RepoStatus answers a Repo's status query.
type RepoStatus struct {
	Repo      string             `json:"repo"`
	Pause     *Pause             `json:"pause"`
	Active    []string           `json:"active"`
	Queued    int                `json:"queued"`
	Decisions []pipeline.Decided `json:"decisions,omitempty"`
}

// Pause is why a repository starts no paid work.
type Pause struct {
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	// Strike is the failure that caused the pause, if a person did not.
	Strike string `json:"strike,omitempty"`
}

// Strike is an issue's standing failure.
type Strike struct {
	Issue string    `json:"issue"`
	Text  string    `json:"text"`
	At    time.Time `json:"at"`
}

// Report is what an Issue tells its Repo. An empty Strike withdraws the last one.
type Report struct {
	Labelled
	Strike string `json:"strike,omitempty"`
}

// Labelled is a trusted person's adding of the trigger label.
type Labelled struct {
	Number int   `json:"number"`
	Event  int64 `json:"event"`
}

// LabelOutcome answers the labelled update.
type LabelOutcome struct {
	// Busy says that an earlier run is still open, so the event must be offered again.
	Busy bool `json:"busy,omitempty"`
	// Started says that the event has just started a run.
	Started bool `json:"started,omitempty"`
}

// The decisions that go to a Repo.
const (
	PauseDecision  pipeline.DecisionKind = PauseSignal
	ResumeDecision pipeline.DecisionKind = ResumeSignal
)

// KeeperInput starts a Repo, Budget, Lane or Lessons. Each reads it as its own empty state.
type KeeperInput struct {
	Repo string `json:"repo,omitempty"`
}
