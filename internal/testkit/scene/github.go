package scene

import (
	"net/http"
	"net/url"
	"testing"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/githubfake"
)

// GitHub starts the GitHub fake. The Bot's calls are the ones it counts and faults.
func GitHub(t testing.TB) *Server {
	fake := githubfake.New(t)
	return &Server{Kind: "github", APIURL: fake.APIURL, Fake: fake, url: fake.URL, dialect: github{}, tokens: map[string]string{
		Maintainer: fake.AddUser(githubfake.User{Login: Maintainer, Role: githubfake.Admin}),
		Outsider:   fake.AddUser(githubfake.User{Login: Outsider, Role: githubfake.Read}),
		Bot:        fake.AddUser(githubfake.User{Login: Bot, Role: githubfake.Write, Watched: true}),
	}}
}

type github struct{}

func (github) create(s *Scene, _ string) { s.FakeRepo = s.Fake.AddRepo(s.Name, DefaultBranch) }

func (github) label(s *Scene, who string, number int, name string) {
	s.Call(who, http.MethodPost, issueRoute(number)+"/labels", gh.IssueRequest{Labels: &[]string{name}}, nil)
}

func (github) unlabel(s *Scene, who string, number int, name string) {
	s.Call(who, http.MethodDelete, issueRoute(number)+"/labels/"+url.PathEscape(name), nil, nil)
}

func (github) review(s *Scene, who string, number int, verdict forge.ReviewState, body string, inline []forge.ReviewComment) {
	events := map[forge.ReviewState]string{forge.Approved: "APPROVE", forge.ChangesRequested: "REQUEST_CHANGES", forge.Commented: "COMMENT"}
	review := gh.PullRequestReviewRequest{Event: new(events[verdict]), Body: &body}
	for _, comment := range inline {
		review.Comments = append(review.Comments, &gh.DraftReviewComment{Path: &comment.Path, Line: &comment.Line, Body: &comment.Body})
	}
	s.Call(who, http.MethodPost, pullRoute(number)+"/reviews", review, nil)
}

func (github) merge(s *Scene, who string, number int) {
	s.Call(who, http.MethodPut, pullRoute(number)+"/merge", map[string]string{"merge_method": "squash"}, nil)
}

func (github) protect(s *Scene, rules forge.Protection) {
	s.FakeRepo.Protect(DefaultBranch, githubfake.Protection{Protection: rules})
}

func (github) block(s *Scene, number int, other *Scene, blocker int) {
	s.Call(Maintainer, http.MethodPost, issueRoute(number)+"/dependencies/blocked_by", map[string]int64{"issue_id": other.issue(blocker).ID}, nil)
}

// fork has nothing to do: the fake takes any "user:branch" as a fork's.
func (github) fork(*Scene) {}
