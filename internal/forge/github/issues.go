package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const stateOpen = "open"

// issue is an issue or pull request. go-github's type may embed a repository.
type issue struct {
	Number        int
	Title         string
	Body          string
	State         string
	User          *gh.User
	Labels        []*gh.Label
	Comments      int
	PullRequest   *struct{} `json:"pull_request"`
	UpdatedAt     time.Time `json:"updated_at"`
	WebURL        string    `json:"html_url"`
	RepositoryURL string    `json:"repository_url"`
}

func (i issue) repo() string {
	parts := strings.Split(i.RepositoryURL, "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

func labelNames(labels []*gh.Label) (names forge.Labels) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

// items lists by last update, back to since. The time stays out of the URL, so
// that a poll which finds nothing new is a free 304.
func (f *Forge) items(ctx context.Context, query url.Values, since time.Time) (items []forge.Item, err error) {
	if err := f.budget.allow(true); err != nil {
		return nil, err
	}
	query.Set("sort", "updated")
	query.Set("direction", "desc")
	err = walk(ctx, f, f.route("/issues"), query, func(page []issue) bool {
		for _, i := range page {
			if i.UpdatedAt.Before(since) {
				return false
			}
			items = append(items, forge.Item{Number: i.Number, IsPull: i.PullRequest != nil, Open: i.State == stateOpen,
				Labels: labelNames(i.Labels), Comments: i.Comments, UpdatedAt: i.UpdatedAt})
		}
		return true
	})
	return items, rest.Unseen(*f.name.Load(), err)
}

// Labelled implements forge.Forge.
func (f *Forge) Labelled(ctx context.Context, label string) ([]forge.Item, error) {
	query := url.Values{"state": {stateOpen}}
	// The filter has no way to quote a comma.
	if !strings.Contains(label, ",") {
		query.Set("labels", label)
	}
	items, err := f.items(ctx, query, time.Time{})
	return forge.OpenIssuesWith(items, label), err
}

// Changed implements forge.Forge.
func (f *Forge) Changed(ctx context.Context, since time.Time) ([]forge.Item, error) {
	return f.items(ctx, url.Values{"state": {"all"}}, since)
}

// issue reads an issue or a pull request. A transfer and a rename both
// redirect, and a 404 may be about the repository: reading that tells which.
func (f *Forge) issue(ctx context.Context, number int) (found issue, err error) {
	err = f.get(ctx, f.route("/issues/%d", number), &found)
	if err != nil && !errors.Is(err, forge.ErrNotFound) {
		return found, err
	}
	if !f.holds(found) {
		if _, err := f.repository(ctx); err != nil {
			return found, err
		}
	}
	if !f.holds(found) || found.Number != number {
		return found, fmt.Errorf("issue %d: %w", number, forge.ErrGone)
	}
	return found, nil
}

func (f *Forge) holds(i issue) bool { return strings.EqualFold(i.repo(), f.name.Load().String()) }

// Issue implements forge.Forge.
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, err := f.issue(ctx, number)
	if err != nil {
		return forge.Issue{}, err
	}
	if found.PullRequest != nil {
		return forge.Issue{}, fmt.Errorf("issue %d: %w: it is a pull request", number, forge.ErrNotFound)
	}
	return forge.Issue{Number: number, Title: found.Title, Body: found.Body, Author: found.User.GetLogin(),
		Open: found.State == stateOpen, Labels: labelNames(found.Labels), URL: found.WebURL}, nil
}

// CloseIssue implements forge.Forge.
func (f *Forge) CloseIssue(ctx context.Context, number int) error {
	found, err := f.issue(ctx, number)
	if err != nil || found.State != stateOpen {
		return err
	}
	change := gh.IssueRequest{State: new("closed"), StateReason: new("completed")}
	_, err = f.call(ctx, http.MethodPatch, f.route("/issues/%d", number), change, &found)
	if err == nil && found.State == stateOpen {
		return fmt.Errorf("issue %d is still open after closing it", number)
	}
	return err
}

// BlockedBy implements forge.Forge.
func (f *Forge) BlockedBy(ctx context.Context, number int) ([]forge.Dependency, error) {
	if _, err := f.issue(ctx, number); err != nil {
		return nil, err
	}
	blockers, err := list[issue](ctx, f, f.route("/issues/%d/dependencies/blocked_by", number), nil)
	// Older Enterprise Servers have no dependencies.
	if errors.Is(err, forge.ErrNotFound) {
		return nil, nil
	}
	var dependencies []forge.Dependency
	for _, blocker := range blockers {
		dependency := forge.Dependency{Number: blocker.Number, Open: blocker.State == stateOpen}
		if !f.holds(blocker) {
			dependency.Repo = blocker.repo()
		}
		dependencies = append(dependencies, dependency)
	}
	return dependencies, err
}

// IssueOpen implements forge.Forge. It follows an issue that was transferred.
func (f *Forge) IssueOpen(ctx context.Context, repo string, number int) (bool, error) {
	name, err := f.name.Load().Or(repo)
	if err != nil {
		return false, err
	}
	var found issue
	err = f.get(ctx, fmt.Sprintf("repos/%s/issues/%d", name, number), &found)
	if errors.Is(err, forge.ErrGone) {
		err = fmt.Errorf("%s#%d was deleted: %w", name, number, forge.ErrNotFound)
	}
	return found.State == stateOpen, err
}
