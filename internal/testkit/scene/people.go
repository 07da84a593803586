package scene

import (
	"fmt"
	"net/http"
	"time"

	"github.com/drover/drover/internal/forge"
)

// text is the body of most requests that people make.
type text struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	State string `json:"state,omitempty"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
}

func issueRoute(number int) string { return fmt.Sprint("/issues/", number) }
func pullRoute(number int) string  { return fmt.Sprint("/pulls/", number) }

func (s *Scene) open(who, route string, content text) int {
	var opened struct{ Number int }
	s.Call(who, http.MethodPost, route, content, &opened)
	return opened.Number
}

// OpenIssue opens an issue and returns its number.
func (s *Scene) OpenIssue(who, title, body string) int {
	return s.open(who, "/issues", text{Title: title, Body: body})
}

// EditIssue changes the title and body, where they aren't empty. It returns in
// the next second, since a forge's clock can't order events within one.
func (s *Scene) EditIssue(who string, number int, title, body string) {
	s.Call(who, http.MethodPatch, issueRoute(number), text{Title: title, Body: body}, nil)
	NextSecond()
}

// NextSecond waits until the forge's clock would stamp an event later than the last.
func NextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// Close closes an issue or a pull request.
func (s *Scene) Close(who string, number int) {
	s.Call(who, http.MethodPatch, issueRoute(number), text{State: "closed"}, nil)
}

// Label adds a label, creating it if need be.
func (s *Scene) Label(who string, number int, name string) { s.dialect.label(s, who, number, name) }

// Unlabel removes a label.
func (s *Scene) Unlabel(who string, number int, name string) { s.dialect.unlabel(s, who, number, name) }

// Comment comments on an issue or a pull request.
func (s *Scene) Comment(who string, number int, body string) {
	s.Call(who, http.MethodPost, issueRoute(number)+"/comments", text{Body: body}, nil)
}

// Block records that an issue is blocked by one of other, which may be s itself.
func (s *Scene) Block(number int, other *Scene, blocker int) {
	s.dialect.block(s, number, other, blocker)
}

// OpenPull opens a pull request from a branch into DefaultBranch, and returns its number.
func (s *Scene) OpenPull(who, branch, title string) int {
	return s.open(who, "/pulls", text{Title: title, Head: branch, Base: DefaultBranch})
}

// OpenForkPull has the Outsider fork the repository, and open a pull request
// from the fork's copy of a branch.
func (s *Scene) OpenForkPull(branch string) int {
	s.dialect.fork(s)
	return s.OpenPull(Outsider, Outsider+":"+branch, "From a fork")
}

// Review submits a review. Each inline comment needs a Path, a Line and a Body.
func (s *Scene) Review(who string, number int, verdict forge.ReviewState, body string, inline ...forge.ReviewComment) {
	s.dialect.review(s, who, number, verdict, body, inline)
}

// Merge squashes a pull request into its base.
func (s *Scene) Merge(who string, number int) { s.dialect.merge(s, who, number) }

// Protect sets the rules for merging into DefaultBranch. Gitea has no merge queue.
func (s *Scene) Protect(rules forge.Protection) { s.dialect.protect(s, rules) }

var statusWords = map[forge.CheckState]string{forge.Pending: "pending", forge.Passed: "success", forge.Failed: "failure", forge.Skipped: "warning"}

// Status posts a commit status from a check's Name, State, URL and Description.
// Only Gitea has a status for Skipped.
func (s *Scene) Status(sha string, check forge.Check) {
	s.Call(Maintainer, http.MethodPost, "/statuses/"+sha, struct {
		Context     string `json:"context"`
		State       string `json:"state"`
		URL         string `json:"target_url,omitempty"`
		Description string `json:"description,omitempty"`
	}{check.Name, statusWords[check.State], check.URL, check.Description}, nil)
}
