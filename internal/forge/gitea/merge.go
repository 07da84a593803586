package gitea

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// Merge implements forge.Forge.
func (f *Forge) Merge(ctx context.Context, request forge.MergeRequest) (forge.MergeResult, error) {
	if request.Queue {
		return forge.MergeResult{}, fmt.Errorf("a merge queue: %w", forge.ErrUnsupported)
	}
	return request.Run(ctx, f, func(forge.PullRequest) (forge.MergeResult, error) {
		// The SDK's own call reports a refusal as "false", and drops the reason.
		options := sdk.MergePullRequestOption{Style: sdk.MergeStyle(request.Method), HeadCommitId: request.Head,
			Title: request.Title, Message: request.Message, DeleteBranchAfterMerge: new(false)}
		if _, err := rest.Call(ctx, f.client, http.MethodPost, f.address("/pulls/%d/merge", request.Number), options, nil); err != nil {
			return forge.MergeResult{}, explainRefusal(request.Number, err)
		}
		pr, err := f.PullRequest(ctx, request.Number)
		if err == nil && !pr.Merged {
			err = fmt.Errorf("pull request %d isn't merged, though Gitea accepted the merge", request.Number)
		}
		return forge.MergeResult{Commit: pr.MergeCommit}, err
	})
}

func explainRefusal(number int, err error) error {
	status := rest.Status(err)
	says := func(words string) bool { return strings.Contains(strings.ToLower(status.Message), words) }
	because := func(why forge.Why) error { return &forge.NotMergeable{Why: why, Reason: status.Message} }
	switch {
	// A moved head or base is a 409 too, and reading again sorts those out.
	case status.Code == http.StatusConflict && !says("out of date"):
		return because(forge.WhyConflict)
	// A squash that meets a conflict before Gitea's own check does is a bare 500.
	case status.Code == http.StatusInternalServerError:
		return &forge.NotMergeable{Why: forge.WhyChecking, Reason: "Gitea failed to merge it, as it does on a conflict that it hasn't noticed yet"}
	case status.Code != http.StatusMethodNotAllowed:
		return err
	case says("try again later"):
		return &forge.NotMergeable{Why: forge.WhyChecking, Reason: "Gitea is still checking it for conflicts, or sees one that git does not"}
	case says("user not allowed"):
		return &forge.Refusal{Op: fmt.Sprintf("merging pull request %d", number),
			Cause: fmt.Errorf("%w (%w)", forge.ErrForbidden, status),
			Next:  "add drover's account to the branch's merge allowlist, or merge it yourself"}
	case says("merge style"):
		return because(forge.WhyMethod)
	case says("behind"):
		return because(forge.WhyBehind)
	}
	return because(forge.WhyProtection)
}

// LeaveQueue implements forge.Forge. Gitea has no merge queue.
func (f *Forge) LeaveQueue(context.Context, int) error { return nil }
