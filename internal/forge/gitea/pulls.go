package gitea

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
)

const (
	draftPrefix = "WIP: "
	// closedSearched bounds the search for a branch's earlier pull requests.
	closedSearched = 200
)

// draftMark matches the prefixes that make a pull request a draft by default.
var draftMark = regexp.MustCompile(`(?i)^(\s*(WIP:|\[WIP\]))+\s*`)

func titleFor(title string, draft bool) string {
	title = draftMark.ReplaceAllString(forge.FitTitle(title), "")
	if draft {
		return draftPrefix + title
	}
	return title
}

// whole reports whether a pull request came with both of its ends.
func whole(pr *sdk.PullRequest) bool { return pr != nil && pr.Head != nil && pr.Base != nil }

func fromFork(pr *sdk.PullRequest) bool { return pr.Head.RepoID != pr.Base.RepoID }

// pullRequest takes branch names from the labels: a ref changes when its branch is deleted.
func pullRequest(pr *sdk.PullRequest) forge.PullRequest {
	result := forge.PullRequest{Number: int(pr.Index), URL: pr.HTMLURL, Title: draftMark.ReplaceAllString(pr.Title, ""),
		Body: pr.Body, Author: loginOf(pr.Poster), Branch: pr.Head.Name, Head: pr.Head.Sha, Base: pr.Base.Name, Open: pr.State == sdk.StateOpen,
		Draft: pr.Draft, Merged: pr.HasMerged, Labels: labelNames(pr.Labels)}
	if pr.HasMerged && pr.MergedCommitID != nil {
		result.MergeCommit, result.MergedBy = *pr.MergedCommitID, loginOf(pr.MergedBy)
	}
	return result
}

func (f *Forge) listPulls(ctx context.Context, state sdk.StateType, order string, limit int) ([]*sdk.PullRequest, error) {
	api, owner, repo := f.api(ctx)
	prs, err := pages(limit, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return api.ListRepoPullRequests(owner, repo, sdk.ListPullRequestsOptions{ListOptions: page, State: state, Sort: order})
	})
	return slices.DeleteFunc(prs, func(pr *sdk.PullRequest) bool { return !whole(pr) }), err
}

func (f *Forge) listOpen(ctx context.Context) ([]*sdk.PullRequest, error) {
	return f.listPulls(ctx, sdk.StateOpen, "oldest", 0)
}

func from(branch string, listed []*sdk.PullRequest) (prs []forge.PullRequest) {
	for _, pr := range listed {
		if pr.Head.Name == branch && !fromFork(pr) {
			prs = append(prs, pullRequest(pr))
		}
	}
	return prs
}

// OpenPullRequests implements forge.Forge.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]forge.PullHead, error) {
	prs, err := f.listOpen(ctx)
	var heads []forge.PullHead
	for _, pr := range prs {
		heads = append(heads, forge.PullHead{Number: int(pr.Index), Branch: pr.Head.Name, Head: pr.Head.Sha, Base: pr.Base.Name, Fork: fromFork(pr)})
	}
	return heads, err
}

// PullRequestsFor implements forge.Forge.
func (f *Forge) PullRequestsFor(ctx context.Context, branch string) ([]forge.PullRequest, error) {
	open, err := f.listOpen(ctx)
	if err != nil {
		return nil, err
	}
	closed, err := f.listPulls(ctx, sdk.StateClosed, "recentupdate", closedSearched)
	if err != nil {
		return nil, err
	}
	prs := from(branch, slices.Concat(open, closed))
	slices.SortFunc(prs, func(a, b forge.PullRequest) int { return b.Number - a.Number })
	// One that closed between the two reads is in both.
	prs = slices.CompactFunc(prs, func(a, b forge.PullRequest) bool { return a.Number == b.Number })
	for i, listed := range prs {
		// A list leaves out who merged.
		if prs[i], err = f.PullRequest(ctx, listed.Number); err != nil {
			return nil, err
		}
	}
	return prs, nil
}

// PullRequest implements forge.Forge.
func (f *Forge) PullRequest(ctx context.Context, number int) (forge.PullRequest, error) {
	api, owner, repo := f.api(ctx)
	pr, _, err := api.GetPullRequest(owner, repo, int64(number))
	if err != nil {
		return forge.PullRequest{}, err
	}
	return f.complete(ctx, pr)
}

func (f *Forge) complete(ctx context.Context, pr *sdk.PullRequest) (result forge.PullRequest, err error) {
	if !whole(pr) {
		return forge.PullRequest{}, fmt.Errorf("pull request %d came without its branches", pr.Index)
	}
	result = pullRequest(pr)
	// Gitea's own list also names those who have already reviewed.
	if len(pr.RequestedReviewers)+len(pr.RequestedReviewersTeams) > 0 {
		result.RequestedReviewers, err = f.awaitedReviewers(ctx, result.Number)
	}
	return result, err
}

// OpenPullRequest implements forge.Forge.
func (f *Forge) OpenPullRequest(ctx context.Context, proposal forge.Proposal) (forge.PullRequest, error) {
	open, err := f.listOpen(ctx)
	if err != nil {
		return forge.PullRequest{}, err
	}
	if pr, found := forge.FirstOpen(from(proposal.Branch, open)); found {
		return f.PullRequest(ctx, pr.Number)
	}
	api, owner, repo := f.api(ctx)
	pr, _, err := api.CreatePullRequest(owner, repo, sdk.CreatePullRequestOption{Head: proposal.Branch,
		Base: proposal.Base, Title: titleFor(proposal.Title, proposal.Draft), Body: forge.Fit(proposal.Body)})
	if err != nil {
		return forge.PullRequest{}, err
	}
	return f.complete(ctx, pr)
}

// EditPullRequest implements forge.Forge.
func (f *Forge) EditPullRequest(ctx context.Context, number int, title, body string) error {
	pr, err := f.PullRequest(ctx, number)
	if err != nil {
		return err
	}
	api, owner, repo := f.api(ctx)
	_, _, err = api.EditPullRequest(owner, repo, int64(number),
		sdk.EditPullRequestOption{Title: titleFor(title, pr.Draft), Body: new(forge.Fit(body))})
	return err
}

// MarkReady implements forge.Forge.
func (f *Forge) MarkReady(ctx context.Context, number int) error {
	pr, err := f.PullRequest(ctx, number)
	if err != nil || !pr.Draft {
		return err
	}
	api, owner, repo := f.api(ctx)
	_, _, err = api.EditPullRequest(owner, repo, int64(number), sdk.EditPullRequestOption{Title: pr.Title})
	return err
}
