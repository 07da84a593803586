package gitea

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

func (f *Forge) items(ctx context.Context, filter sdk.ListIssueOption) ([]forge.Item, error) {
	api, owner, repo := f.api(ctx)
	issues, err := pages(func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		filter.ListOptions = page
		return api.ListRepoIssues(owner, repo, filter)
	})
	if err != nil {
		return nil, rest.Unseen(*f.name.Load(), err)
	}
	var items []forge.Item
	for _, issue := range issues {
		items = append(items, forge.Item{Number: int(issue.Index), IsPull: issue.PullRequest != nil,
			Open: issue.State == sdk.StateOpen, Labels: labelNames(issue.Labels), Comments: issue.Comments,
			UpdatedAt: issue.Updated.UTC()})
	}
	slices.SortStableFunc(items, func(a, b forge.Item) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return items, nil
}

// Labelled implements forge.Forge.
func (f *Forge) Labelled(ctx context.Context, label string) ([]forge.Item, error) {
	known, err := f.knownLabels(ctx)
	if err != nil {
		return nil, err
	}
	filter := sdk.ListIssueOption{State: sdk.StateOpen, Type: sdk.IssueTypeIssue}
	own, shared := named(known.own, label), named(known.shared, label)
	switch {
	case len(own)+len(shared) == 0 && known.complete:
		return nil, nil
	// The filter knows only the repository's labels, in their own letter case,
	// and demands every one that has the name.
	case len(own) == 1 && len(shared) == 0 && !strings.Contains(label, ","):
		filter.Labels = []string{own[0].Name}
	}
	items, err := f.items(ctx, filter)
	return forge.OpenIssuesWith(items, label), err
}

// Changed implements forge.Forge.
func (f *Forge) Changed(ctx context.Context, since time.Time) ([]forge.Item, error) {
	return f.items(ctx, sdk.ListIssueOption{State: sdk.StateAll, Since: since.UTC()})
}

// issue reads an issue or a pull request.
func (f *Forge) issue(ctx context.Context, number int) (*sdk.Issue, error) {
	return forge.Once(ctx, f.address("/issues/%d", number), func() (*sdk.Issue, error) {
		api, owner, repo := f.api(ctx)
		issue, _, err := api.GetIssue(owner, repo, int64(number))
		return issue, f.explainMissing(ctx, number, err)
	})
}

// explainMissing tells an issue that is gone from a repository that is out of reach.
func (f *Forge) explainMissing(ctx context.Context, number int, err error) error {
	if !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	if _, err := f.repository(ctx); err != nil {
		return err
	}
	return fmt.Errorf("issue %d: %w", number, forge.ErrGone)
}

// Issue implements forge.Forge.
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	issue, err := f.issue(ctx, number)
	if err != nil {
		return forge.Issue{}, err
	}
	if issue.PullRequest != nil {
		return forge.Issue{}, fmt.Errorf("issue %d: %w: it is a pull request", number, forge.ErrNotFound)
	}
	return forge.Issue{Number: number, Title: issue.Title, Body: issue.Body, Author: loginOf(issue.Poster),
		Open: issue.State == sdk.StateOpen, Labels: labelNames(issue.Labels), URL: issue.HTMLURL}, nil
}

// CloseIssue implements forge.Forge. Gitea refuses while a blocker is open.
func (f *Forge) CloseIssue(ctx context.Context, number int) error {
	issue, err := f.issue(ctx, number)
	if err != nil || issue.State == sdk.StateClosed {
		return err
	}
	api, owner, repo := f.api(ctx)
	issue, _, err = api.EditIssue(owner, repo, int64(number), sdk.EditIssueOption{State: new(sdk.StateClosed)})
	if err == nil && issue.State != sdk.StateClosed {
		return fmt.Errorf("issue %d is still open after closing it", number)
	}
	return err
}

// BlockedBy implements forge.Forge.
func (f *Forge) BlockedBy(ctx context.Context, number int) ([]forge.Dependency, error) {
	blockers, err := rawPages[sdk.Issue](ctx, f, f.address("/issues/%d/dependencies", number), nil)
	// A repository can have dependencies turned off.
	if errors.Is(err, forge.ErrNotFound) {
		return nil, nil
	}
	if err != nil || len(blockers) == 0 {
		return nil, err
	}
	here, err := f.repository(ctx)
	if err != nil {
		return nil, err
	}
	var dependencies []forge.Dependency
	for _, blocker := range blockers {
		dependency := forge.Dependency{Number: int(blocker.Index), Open: blocker.State != sdk.StateClosed}
		if blocker.Repository != nil && blocker.Repository.ID != here.ID {
			dependency.Repo = blocker.Repository.FullName
		}
		dependencies = append(dependencies, dependency)
	}
	return dependencies, nil
}

// IssueOpen implements forge.Forge.
func (f *Forge) IssueOpen(ctx context.Context, repo string, number int) (bool, error) {
	api, _, _ := f.api(ctx)
	name, err := f.name.Load().Or(repo)
	if err != nil {
		return false, err
	}
	issue, _, err := api.GetIssue(name.Owner, name.Repo, int64(number))
	return err == nil && issue.State == sdk.StateOpen, err
}
