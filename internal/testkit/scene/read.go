package scene

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/forge"
)

type account struct{ Login string }

type issue struct {
	ID          int64
	Number      int
	Title, Body string
	State       string
	User        account
	Labels      []label
}

type label struct {
	ID   int64
	Name string
}

func (i issue) labels() (names forge.Labels) {
	for _, label := range i.Labels {
		names = append(names, label.Name)
	}
	return names
}

func (s *Scene) issue(number int) (found issue) {
	s.Call(Maintainer, http.MethodGet, issueRoute(number), nil, &found)
	return found
}

// list reads a route's pages until one brings nothing new.
func list[T any](s *Scene, route string, id func(T) int64) (all []T) {
	for number := 1; ; number++ {
		var page []T
		s.Call(Maintainer, http.MethodGet, fmt.Sprintf("%spage=%d", route, number), nil, &page)
		if len(page) == 0 || len(all) > 0 && id(page[0]) == id(all[0]) {
			slices.SortFunc(all, func(a, b T) int { return cmp.Compare(id(a), id(b)) })
			return all
		}
		all = append(all, page...)
	}
}

// Issue reads an issue's text, state and labels.
func (s *Scene) Issue(number int) forge.Issue {
	found := s.issue(number)
	return forge.Issue{Number: number, Title: found.Title, Body: found.Body, Author: found.User.Login,
		Open: found.State == "open", Labels: found.labels()}
}

// Comment is a comment as people see it. Path is set for an inline one.
type Comment struct {
	ID   int64
	User struct{ Login string }
	Path string
	Body string
}

func (s *Scene) comments(route string) []Comment {
	return list(s, route+"?", func(c Comment) int64 { return c.ID })
}

// Comments reads the conversation of an issue or a pull request.
func (s *Scene) Comments(number int) []Comment { return s.comments(issueRoute(number) + "/comments") }

// InlineComments reads the comments on a pull request's lines.
func (s *Scene) InlineComments(number int) (comments []Comment) {
	if s.Fake != nil {
		return s.comments(pullRoute(number) + "/comments")
	}
	for _, review := range s.comments(pullRoute(number) + "/reviews") {
		comments = append(comments, s.comments(fmt.Sprintf("%s/reviews/%d/comments", pullRoute(number), review.ID))...)
	}
	return comments
}

// PullRequests reads the pull requests of any state, oldest first.
func (s *Scene) PullRequests() (prs []forge.PullRequest) {
	type pull struct {
		issue
		Draft       bool
		Head, Base  struct{ Label, Ref, SHA string }
		MergedAt    *time.Time `json:"merged_at"`
		MergeCommit string     `json:"merge_commit_sha"`
	}
	for _, p := range list(s, "/pulls?state=all&", func(p pull) int64 { return p.ID }) {
		pr := forge.PullRequest{Number: p.Number, Title: p.Title, Body: p.Body, Branch: cmp.Or(p.Head.Label, p.Head.Ref),
			Head: p.Head.SHA, Base: p.Base.Ref, Open: p.State == "open", Draft: p.Draft, Merged: p.MergedAt != nil, Labels: p.labels()}
		if pr.Merged {
			pr.MergeCommit = p.MergeCommit
		}
		prs = append(prs, pr)
	}
	return prs
}
