package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// pull is a pull request. go-github's type embeds repositories.
type pull struct {
	Number      int
	NodeID      string `json:"node_id"`
	WebURL      string `json:"html_url"`
	Title       string
	Body        string
	State       string
	User        *gh.User
	Draft       bool
	Head, Base  pullEnd
	Labels      []*gh.Label
	MergedAt    *time.Time `json:"merged_at"`
	MergeCommit string     `json:"merge_commit_sha"`
	MergedBy    *gh.User   `json:"merged_by"`
	MergeState  string     `json:"mergeable_state"`
	Reviewers   []*gh.User `json:"requested_reviewers"`
	Teams       []*gh.Team `json:"requested_teams"`
}

type pullEnd struct {
	Ref  string
	SHA  string
	Repo repository
}

func (p pull) fromFork() bool { return p.Head.Repo.ID != p.Base.Repo.ID }

func (p pull) public() forge.PullRequest {
	pr := forge.PullRequest{Number: p.Number, URL: p.WebURL, Title: p.Title, Body: p.Body, Author: p.User.GetLogin(), Branch: p.Head.Ref,
		Head: p.Head.SHA, Base: p.Base.Ref, Open: p.State == stateOpen, Draft: p.Draft, Merged: p.MergedAt != nil,
		Labels: labelNames(p.Labels), Blocked: p.MergeState == "blocked",
		Behind: p.MergeState == "behind", Checking: p.MergeState == "unknown" && p.State == stateOpen}
	// Before the merge, merge_commit_sha is a trial commit.
	if pr.Merged {
		pr.MergeCommit, pr.MergedBy = p.MergeCommit, p.MergedBy.GetLogin()
	}
	for _, user := range p.Reviewers {
		pr.RequestedReviewers = append(pr.RequestedReviewers, user.GetLogin())
	}
	for _, team := range p.Teams {
		pr.RequestedReviewers = append(pr.RequestedReviewers, "@"+team.GetSlug())
	}
	return pr
}

func (f *Forge) pull(ctx context.Context, number int) (found pull, err error) {
	err = f.get(ctx, f.route("/pulls/%d", number), &found)
	return found, err
}

const queuedQuery = `query Queued($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { isInMergeQueue state } }
}`

// PullRequest implements forge.Forge.
func (f *Forge) PullRequest(ctx context.Context, number int) (forge.PullRequest, error) {
	found, err := f.pull(ctx, number)
	pr := found.public()
	if err != nil || !pr.Open {
		return pr, err
	}
	if queue, err := f.hasQueue(ctx, pr.Base); err != nil || !queue {
		return pr, err
	}
	var data struct {
		Repository struct {
			PullRequest struct {
				IsInMergeQueue bool
				State          string
			}
		}
	}
	owner, repo := f.repo()
	err = f.graphql(ctx, queuedQuery, variables{Owner: owner, Repo: repo, Number: number}, &data)
	// One that landed between the two reads must not look as if it fell out.
	pr.Queued = data.Repository.PullRequest.IsInMergeQueue || data.Repository.PullRequest.State == "MERGED"
	return pr, err
}

// OpenPullRequests implements forge.Forge.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]forge.PullHead, error) {
	if err := f.budget.allow(true); err != nil {
		return nil, err
	}
	pulls, err := list[pull](ctx, f, f.route("/pulls"), url.Values{"state": {stateOpen}, "direction": {"asc"}})
	var heads []forge.PullHead
	for _, p := range pulls {
		heads = append(heads, forge.PullHead{Number: p.Number, Branch: p.Head.Ref, Head: p.Head.SHA, Base: p.Base.Ref, Fork: p.fromFork()})
	}
	return heads, err
}

// openFrom returns the number of the open pull request from a branch of this repository, or zero.
func (f *Forge) openFrom(ctx context.Context, branch string) (int, error) {
	// The filter needs the present owner.
	if _, err := f.repository(ctx); err != nil {
		return 0, err
	}
	owner, _ := f.repo()
	pulls, err := list[pull](ctx, f, f.route("/pulls"), url.Values{"state": {stateOpen}, "head": {owner + ":" + branch}})
	for _, p := range pulls {
		if p.Head.Ref == branch && !p.fromFork() {
			return p.Number, nil
		}
	}
	return 0, err
}

// OpenPullRequest implements forge.Forge.
func (f *Forge) OpenPullRequest(ctx context.Context, proposal forge.Proposal) (forge.PullRequest, error) {
	earlier, err := f.openFrom(ctx, proposal.Branch)
	if err != nil {
		return forge.PullRequest{}, err
	}
	if earlier != 0 {
		return f.PullRequest(ctx, earlier)
	}
	var opened pull
	_, err = f.call(ctx, http.MethodPost, f.route("/pulls"), gh.NewPullRequest{Head: &proposal.Branch, Base: &proposal.Base,
		Title: new(forge.FitTitle(proposal.Title)), Body: new(forge.Fit(proposal.Body)), Draft: &proposal.Draft}, &opened)
	// The list was stale. That is no refusal: the next try will adopt it.
	if strings.Contains(rest.Status(err).Message, "already exists") {
		return forge.PullRequest{}, fmt.Errorf("%s has a pull request that GitHub doesn't list yet", proposal.Branch)
	}
	return opened.public(), err
}

// EditPullRequest implements forge.Forge.
func (f *Forge) EditPullRequest(ctx context.Context, number int, title, body string) error {
	change := gh.PullRequest{Title: new(forge.FitTitle(title)), Body: new(forge.Fit(body))}
	_, err := f.call(ctx, http.MethodPatch, f.route("/pulls/%d", number), change, nil)
	return err
}

const readyMutation = `mutation Ready($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}`

// MarkReady implements forge.Forge.
func (f *Forge) MarkReady(ctx context.Context, number int) error {
	found, err := f.pull(ctx, number)
	if err != nil || !found.Draft {
		return err
	}
	return f.graphql(ctx, readyMutation, variables{ID: found.NodeID}, &struct{}{})
}
