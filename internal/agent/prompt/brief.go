// Package prompt turns what drover knows about an issue into the text that an agent is given.
package prompt

import "github.com/drover/drover/internal/agent"

// Brief is all that a prompt can hold. Each role's template takes what that
// role should see and ignores the rest, so one Brief can serve every role.
type Brief struct {
	Role     agent.Role
	Reviewer string // which of Reviewers is asked
	Repo     string
	Issue    agent.Issue
	Comments []Remark // by trusted people, answers to the planner's questions included
	// RoundsLeft is how many more changes will be inspected; 0 leaves it unsaid.
	RoundsLeft int

	Plan      *agent.Plan
	Setup     string
	Gates     []Gate
	Documents []Document
	Reviewers []Reviewer
	Protected []string

	Findings []Finding // the open ones; for a reviewer, only its own
	Waivable []Finding // about tests: a reviewer closes these only by id
	Notes    []Remark  // from retry, unblock, steer and reject
	Guidance []string  // the architect's, oldest first
	Notices  []Notice
	Tips     []Tip

	Diff       string   // the change against the base
	DiffSince  string   // what changed since this reviewer's last round
	TestChecks []string // what drover found by running tests on the other tree, a sentence each

	History []Round // for the architect
	Stuck   string  // the named reason for calling the architect

	FilesDir string // where the agent will find Prompt.Files, as the sandbox sees it
	Budget   int    // bytes; 0 means DefaultBudget
}

// Remark is something that a person wrote.
type Remark struct {
	By   string
	Text string
}

// Gate is a command that the change must pass.
type Gate struct {
	Name   string
	Run    string
	Dir    string
	Paths  []string // it runs only if these change
	OnBase string   // such as "passes" or "fails"; empty if it wasn't run there
	Log    string   // its output on the base, if that is worth reading
}

// DocumentKind says what a document is for, and so where it stands in a prompt and how soon it is cut.
type DocumentKind string

// The kinds of document, most valuable first.
const (
	Instructions DocumentKind = "instructions"    // AGENTS.md or CLAUDE.md from the base
	Input        DocumentKind = "requested input" // fetched because the architect asked
	GateSpec     DocumentKind = "gate spec"
	Context      DocumentKind = "context output" // of the context command
	CIDefinition DocumentKind = "CI definition"
	LinterConfig DocumentKind = "linter config"
	PriorArt     DocumentKind = "prior art" // diffs and closing remarks of earlier pull requests and runs
)

// Document is a named text.
type Document struct {
	Kind DocumentKind
	Name string
	Text string
}

// Reviewer is one of those who will judge the change.
type Reviewer struct {
	Name  string
	Focus string // empty: the built-in focus for that name
}

// Finding is something wrong with the change.
type Finding struct {
	ID         string
	Source     string
	Path       string
	Line       int
	Text       string
	Detail     string               // a log or the like
	Answer     *agent.FindingAnswer // the applier's last, with only evidence that drover has checked
	FalseClaim string               // what drover found untrue in the applier's last answer
}

// NoticeKind names something that drover itself has to tell an agent.
type NoticeKind string

// The notices. The comments say what Detail holds.
const (
	NoChange         NoticeKind = "no_change"
	FilesIgnored     NoticeKind = "files_ignored"     // their paths
	AnswerUnreadable NoticeKind = "answer_unreadable" // why
	FromCheckpoint   NoticeKind = "from_checkpoint"
	HostsRefused     NoticeKind = "hosts_refused" // their names
	ClaimUntrue      NoticeKind = "claim_untrue"  // which quote was not found
)

// Notice is drover's own word on an earlier attempt.
type Notice struct {
	Kind   NoticeKind
	Detail string
}

// Tip is a lesson from earlier issues.
type Tip struct {
	ID   string
	Text string
}

// Round is one past attempt at the change, and what was found wrong with it.
type Round struct {
	Number   int
	Tree     string
	Summary  string // the builder's or applier's account
	Diff     string // against the base; empty for the change as it stands, and for old rounds
	Findings []Finding
}
