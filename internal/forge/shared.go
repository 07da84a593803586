package forge

import (
	"context"
	"errors"
	"slices"
)

// OpenIssuesWith keeps the open issues that carry label. A forge's own filter
// is not enough: GitHub's lets pull requests in, and Gitea's ignores a label
// that it doesn't know.
func OpenIssuesWith(items []Item, label string) []Item {
	return slices.DeleteFunc(items, func(item Item) bool {
		return item.IsPull || !item.Open || !item.Labels.Has(label)
	})
}

// ReadPullRequests reads each numbered pull request once, newest first.
func ReadPullRequests(ctx context.Context, pulls PullRequests, numbers []int) (prs []PullRequest, err error) {
	slices.Sort(numbers)
	for _, number := range slices.Backward(slices.Compact(numbers)) {
		pr, err := pulls.PullRequest(ctx, number)
		if err != nil {
			return nil, err
		}
		prs = append(prs, pr)
	}
	return prs, nil
}

// Run carries out the request over a network: it reads the pull request, calls
// send if that doesn't settle it, and after a failure reads again.
func (r MergeRequest) Run(ctx context.Context, pulls PullRequests, send func(PullRequest) (MergeResult, error)) (MergeResult, error) {
	pr, err := pulls.PullRequest(ctx, r.Number)
	if err != nil {
		return MergeResult{}, err
	}
	if result, settled, err := r.Settled(pr); settled {
		return result, err
	}
	result, sendErr := send(pr)
	if sendErr == nil {
		return result, nil
	}
	if pr, err = pulls.PullRequest(ctx, r.Number); err == nil {
		if result, settled, err := r.Settled(pr); settled {
			return result, err
		}
	}
	return MergeResult{}, sendErr
}

// DeleteIfAt is DeleteBranch, given the backend's way to delete.
func DeleteIfAt(ctx context.Context, repo Repositories, branch, expectedHead string, remove func() error) error {
	head, err := repo.BranchHead(ctx, branch)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	case head != expectedHead:
		return HeadMoved(branch, expectedHead, head)
	}
	removeErr := remove()
	if removeErr != nil {
		// The forge may have deleted it first, as some repositories do on merging.
		if _, err := repo.BranchHead(ctx, branch); errors.Is(err, ErrNotFound) {
			return nil
		}
	}
	return removeErr
}

// NewestByName keeps the check with the highest ID of each name.
func NewestByName(checks []Check) []Check {
	SortChecks(checks)
	var newest []Check
	for i, check := range checks {
		if i+1 == len(checks) || checks[i+1].Name != check.Name {
			newest = append(newest, check)
		}
	}
	return newest
}
