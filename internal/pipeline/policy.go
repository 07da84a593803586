package pipeline

import "time"

// Policy is the part of a repository's configuration that the rules need. It holds no secret.
type Policy struct {
	// Digest covers all configuration that an approval is bound to.
	Digest string `json:"digest"`
	Base   string `json:"base"`
	// Deliver ends the run at a pushed branch, where there are no pull requests.
	Deliver bool `json:"deliver,omitempty"`

	Agents    Agents            `json:"agents"`
	Reviewers []Reviewer        `json:"reviewers,omitempty"`
	Fallbacks map[string]string `json:"fallbacks,omitempty"`

	RequireApproval []Effect `json:"require_approval,omitempty"`
	StopOnRedBase   bool     `json:"stop_on_red_base,omitempty"`
	Draft           bool     `json:"draft,omitempty"`
	Lessons         bool     `json:"lessons,omitempty"`

	Budget   string  `json:"budget"`
	DailyUSD float64 `json:"daily_usd"`
	Limits   Limits  `json:"limits"`
}

// Agents names the agent for each role but the reviewers.
type Agents struct {
	Planner   string `json:"planner"`
	Builder   string `json:"builder"`
	Applier   string `json:"applier"`
	Architect string `json:"architect"`
}

// Reviewer is a reviewer and the agent that plays it.
type Reviewer struct {
	Name  string `json:"name"`
	Agent string `json:"agent"`
}

// Limits bound every loop and wait.
type Limits struct {
	ReviewRounds int     `json:"review_rounds"`
	SameError    int     `json:"same_error"`
	TotalErrors  int     `json:"total_errors"`
	CIFixes      int     `json:"ci_fixes"`
	Conflicts    int     `json:"conflicts"`
	MaxActive    int     `json:"max_active"`
	IssueUSD     float64 `json:"issue_usd"`

	WallClock time.Duration `json:"wall_clock"`
	// GateClock is the longest that one pass over all gates may take.
	GateClock   time.Duration `json:"gate_clock"`
	Heartbeat   time.Duration `json:"heartbeat"`
	Backoff     time.Duration `json:"backoff"`
	CIWait      time.Duration `json:"ci_wait"`
	ApprovalTTL time.Duration `json:"approval_ttl"`
}

// limits are the policy's, or enough to bound the failures that come before one is read.
func (s *State) limits() Limits {
	if s.Policy.Digest == "" {
		return Limits{SameError: 3, TotalErrors: 10, Backoff: 5 * time.Second}
	}
	return s.Policy.Limits
}

// adoptPolicy has the change checked again if what defines the checks has changed.
func (s *State) adoptPolicy(policy Policy) {
	if policy.Digest != s.Policy.Digest {
		s.Inspection.Checked, s.Inspection.Gates = false, nil
		if s.Merge == nil {
			s.Landing = nil
		}
	}
	if policy.Limits.MaxActive != s.Policy.Limits.MaxActive {
		s.Leases.Place.Unsure = true
	}
	s.Policy = policy
}
