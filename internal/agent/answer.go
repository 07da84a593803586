package agent

// Role is the job that an agent is given for one attempt.
type Role string

// The five roles.
const (
	Planner   Role = "planner"
	Builder   Role = "builder"
	Reviewer  Role = "reviewer"
	Applier   Role = "applier"
	Architect Role = "architect"
)

// Edits reports whether the role's edits are kept. The others work on a throw-away copy.
func (r Role) Edits() bool { return r == Builder || r == Applier }

// Evidence is a claim that a file holds some text.
type Evidence struct {
	Path  string `json:"path" jsonschema_description:"The file, relative to the repository's root."`
	Quote string `json:"quote" jsonschema_description:"Text copied exactly from that file as it is now."`
	SHA   string `json:"sha,omitempty" jsonschema_description:"The file's blob id from git hash-object, or empty."`
}

// PlanVerdict says whether an issue can be built.
type PlanVerdict string

// The planner's verdicts.
const (
	Ready       PlanVerdict = "ready"
	NeedsInfo   PlanVerdict = "needs_info"
	AlreadyDone PlanVerdict = "already_done"
	TooLarge    PlanVerdict = "too_large"
)

// Plan is the planner's answer.
type Plan struct {
	Verdict    PlanVerdict `json:"verdict" jsonschema:"enum=ready,enum=needs_info,enum=already_done,enum=too_large"`
	Summary    string      `json:"summary" jsonschema_description:"The approach, or the reason for any other verdict."`
	Steps      []string    `json:"steps,omitempty" jsonschema_description:"What to change, in order, naming files."`
	Acceptance []string    `json:"acceptance,omitempty" jsonschema_description:"Observable behaviours that show the issue is resolved."`
	Tests      []string    `json:"tests,omitempty" jsonschema_description:"Tests to add or that will be affected, end-to-end ones included."`
	Question   string      `json:"question,omitempty" jsonschema_description:"For needs_info: what a person must answer."`
	Evidence   []Evidence  `json:"evidence,omitempty" jsonschema_description:"For already_done: the code that does it."`
	Split      []string    `json:"split,omitempty" jsonschema_description:"For too_large: smaller issues, in order."`
}

// Build is the builder's answer.
type Build struct {
	Summary  string   `json:"summary" jsonschema_description:"What changed and why, for the pull request."`
	Followed []string `json:"followed,omitempty" jsonschema_description:"Ids of the tips that you acted on."`
}

// ReviewVerdict says whether a change may go on.
type ReviewVerdict string

// The reviewer's verdicts.
const (
	Approve        ReviewVerdict = "approve"
	RequestChanges ReviewVerdict = "request_changes"
)

// Severity says whether a reviewer's finding blocks.
type Severity string

// The severities.
const (
	Blocker Severity = "blocker"
	Minor   Severity = "minor"
)

// ReviewFinding is one objection by a reviewer.
type ReviewFinding struct {
	ID       string   `json:"id,omitempty" jsonschema_description:"The id of an earlier finding that still stands; empty for a new one."`
	Severity Severity `json:"severity" jsonschema:"enum=blocker,enum=minor"`
	Path     string   `json:"path,omitempty" jsonschema_description:"The file, relative to the repository's root, or empty."`
	Line     int      `json:"line,omitempty" jsonschema_description:"The line in the file as it is now, or 0."`
	Quote    string   `json:"quote,omitempty" jsonschema_description:"Text copied exactly from that file, or empty."`
	Text     string   `json:"text" jsonschema_description:"What is wrong, when it shows, and what would settle it."`
}

// Review is a reviewer's answer.
type Review struct {
	Verdict  ReviewVerdict   `json:"verdict" jsonschema:"enum=approve,enum=request_changes"`
	Findings []ReviewFinding `json:"findings,omitempty"`
	Resolved []string        `json:"resolved,omitempty" jsonschema_description:"Ids of findings that are settled, or that you waive."`
}

// Reply is what the applier says of one finding.
type Reply string

// The applier's replies.
const (
	Fixed          Reply = "fixed"
	AlreadyCorrect Reply = "already_correct"
	Disputed       Reply = "disputed"
)

// FindingAnswer is the applier's answer to one finding.
type FindingAnswer struct {
	Finding  string     `json:"finding" jsonschema_description:"The finding's id."`
	Answer   Reply      `json:"answer" jsonschema:"enum=fixed,enum=already_correct,enum=disputed"`
	Evidence []Evidence `json:"evidence,omitempty"`
	Note     string     `json:"note,omitempty" jsonschema_description:"What you did, or why the finding is mistaken."`
}

// Repair is the applier's answer.
type Repair struct {
	Summary  string          `json:"summary" jsonschema_description:"What you changed in this round."`
	Answers  []FindingAnswer `json:"answers,omitempty" jsonschema_description:"One for each open finding."`
	Followed []string        `json:"followed,omitempty" jsonschema_description:"Ids of the tips that you acted on."`
	Lesson   string          `json:"lesson,omitempty" jsonschema_description:"One sentence for later work on this repository, or empty."`
}

// DiagnosisVerdict says how a stuck issue goes on.
type DiagnosisVerdict string

// The architect's verdicts.
const (
	Continue      DiagnosisVerdict = "continue"
	Pivot         DiagnosisVerdict = "pivot"
	Escalate      DiagnosisVerdict = "escalate"
	MissingInput  DiagnosisVerdict = "missing_input"
	SkipUntilDeps DiagnosisVerdict = "skip_until_deps"
)

// Diagnosis is the architect's answer.
type Diagnosis struct {
	Diagnosis string           `json:"diagnosis" jsonschema_description:"Why the rounds are not converging."`
	Verdict   DiagnosisVerdict `json:"verdict" jsonschema:"enum=continue,enum=pivot,enum=escalate,enum=missing_input,enum=skip_until_deps"`
	Guidance  string           `json:"guidance,omitempty" jsonschema_description:"What the next agent should do differently."`
	Inputs    []string         `json:"inputs,omitempty" jsonschema_description:"For missing_input: file paths or gate names."`
	Issues    []int            `json:"issues,omitempty" jsonschema_description:"For skip_until_deps: issue numbers."`
	Lesson    string           `json:"lesson,omitempty" jsonschema_description:"One sentence for later work on this repository, or empty."`
}
