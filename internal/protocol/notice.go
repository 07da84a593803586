package protocol

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/drover/drover/internal/pipeline"
)

// NoticeEvent is what a notification tells of.
type NoticeEvent string

// The events.
const (
	NeedsPerson NoticeEvent = "needs_person"
	RepoPaused  NoticeEvent = "repo_paused"
)

// Notice says that nothing will happen until a person acts.
type Notice struct {
	// ID is the same whenever the same event is told of.
	ID     string      `json:"id"`
	Event  NoticeEvent `json:"event"`
	Repo   string      `json:"repo"`
	Reason string      `json:"reason"`
	Next   string      `json:"next,omitempty"`

	// The rest is set for an issue. URL is its pull request's, or else its own.
	Number int            `json:"number,omitempty"`
	Title  string         `json:"title,omitempty"`
	State  pipeline.Stage `json:"state,omitempty"`
	URL    string         `json:"url,omitempty"`
}

// IssuePath is an issue's place under one of the dashboard's folders, such as /issues/acme/api/42.
func IssuePath(folder string, issue pipeline.IssueID) string {
	return fmt.Sprintf("/%s/%s/%d", folder, strings.ReplaceAll(url.PathEscape(issue.Repo), "%2F", "/"), issue.Number)
}
