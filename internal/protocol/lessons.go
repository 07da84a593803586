package protocol

import (
	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
)

// TipsQuery asks a Lessons workflow what a prompt should hold.
const TipsQuery = "tips"

// ConsolidateWorkflow is the type of the workflow that a repository's schedule starts.
const ConsolidateWorkflow = "ConsolidateLessons"

// ConsolidateID is the id of a repository's schedule, and the start of the id of each workflow that it starts.
func ConsolidateID(repo string) string { return "consolidate:" + repo }

// LessonsState is the input and status of a Lessons workflow.
type LessonsState struct {
	Book lessons.Book `json:"book"`
}

// Topic is what an agent is about to work on.
type Topic struct {
	Paths []string `json:"paths,omitempty"`
	// Categories are the issue's labels.
	Categories []string `json:"categories,omitempty"`
}

// Tips answers the tips query.
type Tips struct {
	Tips []lessons.Tip `json:"tips,omitempty"`
	// UpFront names the inputs that agents have lacked more than once.
	UpFront []string `json:"up_front,omitempty"`
}

// Learn is the input of the learn signal: how one round went.
type Learn struct {
	Issue pipeline.IssueID `json:"issue"`
	// Key names the round, so that hearing of it twice counts once.
	Key    string          `json:"key"`
	Topic  Topic           `json:"topic"`
	Lesson pipeline.Lesson `json:"lesson"`
	Passed bool            `json:"passed"`
}

// Edit is a person's adding or removing of a tip.
type Edit struct {
	Add *lessons.Tip `json:"add,omitempty"`
	// Remove is a tip's id, or the name of a missing input.
	Remove string `json:"remove,omitempty"`
}
