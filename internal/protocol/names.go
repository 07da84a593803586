// Package protocol names drover's workflows, signals, queries and updates, and
// defines what they carry. All of it is stored format and public interface.
package protocol

import (
	"fmt"
	"strconv"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/pipeline"
)

// The workflow types.
const (
	IssueWorkflow   = "Issue"
	RepoWorkflow    = "Repo"
	BudgetWorkflow  = "Budget"
	LaneWorkflow    = "Lane"
	LessonsWorkflow = "Lessons"
)

// Queue is a task queue. They are split by what a worker must hold.
type Queue string

// The task queues.
const (
	ControlQueue Queue = "drover-control"
	AgentsQueue  Queue = "drover-agents"
	GatesQueue   Queue = "drover-gates"
)

// Queues lists the task queues.
func Queues() []Queue { return []Queue{ControlQueue, AgentsQueue, GatesQueue} }

// For is the queue's name or, given a private name, that of its twin that serves one task file alone.
func (q Queue) For(private string) string {
	if private == "" {
		return string(q)
	}
	return string(q) + "@" + private
}

// The signals, besides one for each pipeline.DecisionKind.
const (
	SyncSignal    = "sync"
	LeaseSignal   = "lease"
	ResumedSignal = "resumed"
	PauseSignal   = "pause"
	ResumeSignal  = "resume"
	WatchSignal   = "watch"
	LearnSignal   = "learn"
	// ConsolidateSignal tidies a repository's lessons.
	ConsolidateSignal = "consolidate"
)

// The updates.
const (
	DecideUpdate   = "decide"
	LeaseUpdate    = "lease"
	ReportUpdate   = "report"
	LabelledUpdate = "labelled"
	EditUpdate     = "edit"
)

// StatusQuery is answered by every workflow.
const StatusQuery = "status"

// SummaryMemo is the key of an Issue's pipeline.Summary.
const SummaryMemo = "summary"

// The search attributes of an Issue.
var (
	RepoAttribute      = temporal.NewSearchAttributeKeyKeyword("DroverRepo")
	StateAttribute     = temporal.NewSearchAttributeKeyKeyword("DroverState")
	SignatureAttribute = temporal.NewSearchAttributeKeyKeyword("DroverSignature")
	CostAttribute      = temporal.NewSearchAttributeKeyFloat64("DroverCostUSD")
)

// SearchAttributes lists what a namespace must have registered.
func SearchAttributes() map[string]enumspb.IndexedValueType {
	types := map[string]enumspb.IndexedValueType{}
	for _, key := range []temporal.SearchAttributeKey{RepoAttribute, StateAttribute, SignatureAttribute, CostAttribute} {
		types[key.GetName()] = key.GetValueType()
	}
	return types
}

// RepoID is the id of a repository's Repo workflow.
func RepoID(repo string) string { return "repo:" + repo }

// BudgetID is the id of a named Budget workflow.
func BudgetID(name string) string { return "budget:" + name }

// LaneID is the id of a base branch's Lane workflow.
func LaneID(repo, base string) string { return "lane:" + repo + ":" + base }

// LessonsID is the id of a repository's Lessons workflow.
func LessonsID(repo string) string { return "lessons:" + repo }

// ParseIssueID reads an Issue workflow's id, such as acme/api#42.
func ParseIssueID(id string) (pipeline.IssueID, error) {
	repo, digits, _ := strings.Cut(strings.TrimSpace(id), "#")
	number, err := strconv.Atoi(digits)
	if err != nil || number <= 0 || repo == "" {
		return pipeline.IssueID{}, fmt.Errorf("%q is no issue: write REPO#NUMBER, such as acme/api#42, or the issue's URL", id)
	}
	return pipeline.IssueID{Repo: repo, Number: number}, nil
}

// IssueSummary is the line that the Web UI shows for an Issue.
func IssueSummary(id pipeline.IssueID) string {
	return fmt.Sprintf("Take issue %d of %s to a merged pull request", id.Number, id.Repo)
}

// StartingAttributes make an Issue findable before it has taken a step.
func StartingAttributes(id pipeline.IssueID) temporal.SearchAttributes {
	return temporal.NewSearchAttributes(RepoAttribute.ValueSet(id.Repo), StateAttribute.ValueSet(string(pipeline.StageIntake)))
}
