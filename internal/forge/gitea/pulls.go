package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const draftPrefix = "WIP: "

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

// OpenPullRequests implements forge.Forge.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]forge.PullHead, error) {
	api, owner, repo := f.api(ctx)
	prs, err := pages(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return api.ListRepoPullRequests(owner, repo, sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen, Sort: "oldest"})
	})
	var heads []forge.PullHead
	for _, pr := range prs {
		if whole(pr) {
			heads = append(heads, forge.PullHead{Number: int(pr.Index), Branch: pr.Head.Name, Head: pr.Head.Sha, Base: pr.Base.Name, Fork: fromFork(pr)})
		}
	}
	return heads, err
}

// PullRequest implements forge.Forge.
func (f *Forge) PullRequest(ctx context.Context, number int) (forge.PullRequest, error) {
	return forge.Once(ctx, f.address("/pulls/%d", number), func() (forge.PullRequest, error) {
		api, owner, repo := f.api(ctx)
		pr, _, err := api.GetPullRequest(owner, repo, int64(number))
		if err != nil {
			return forge.PullRequest{}, err
		}
		return f.complete(ctx, pr)
	})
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

// OpenPullRequest implements forge.Forge. Gitea refuses a second one for a branch, so the
// list, which costs it git calls for each pull request, is read only to adopt the first.
func (f *Forge) OpenPullRequest(ctx context.Context, proposal forge.Proposal) (forge.PullRequest, error) {
	api, owner, repo := f.api(ctx)
	pr, _, err := api.CreatePullRequest(owner, repo, sdk.CreatePullRequestOption{Head: proposal.Branch,
		Base: proposal.Base, Title: titleFor(proposal.Title, proposal.Draft), Body: forge.Fit(proposal.Body)})
	if err == nil {
		return f.complete(ctx, pr)
	}
	if rest.Status(err).Code != http.StatusConflict {
		return forge.PullRequest{}, err
	}
	open, listErr := f.OpenPullRequests(ctx)
	if i := slices.IndexFunc(open, func(pr forge.PullHead) bool { return pr.Branch == proposal.Branch && !pr.Fork }); i >= 0 {
		return f.PullRequest(ctx, open[i].Number)
	}
	return forge.PullRequest{}, cmp.Or(listErr, err)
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
