package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// enqueueWait bounds the wait for GitHub to take a pull request into its queue.
const enqueueWait = 20 * time.Second

// Merge implements forge.Forge.
func (f *Forge) Merge(ctx context.Context, request forge.MergeRequest) (forge.MergeResult, error) {
	return request.Run(ctx, f, func(pr forge.PullRequest) (forge.MergeResult, error) {
		if request.Queue {
			f.queues.Store(pr.Base, true)
			return f.enqueue(ctx, request)
		}
		if err := withheld(pr); err != nil {
			return forge.MergeResult{}, err
		}
		owner, repo := f.repo()
		merged, _, err := f.api.PullRequests.Merge(ctx, owner, repo, request.Number, request.Message,
			&gh.PullRequestOptions{SHA: request.Head, MergeMethod: string(request.Method), CommitTitle: request.Title})
		switch status := rest.Status(err); {
		case status.Code == http.StatusConflict:
			return forge.MergeResult{}, fmt.Errorf("%w: %s", forge.ErrHeadMoved, status.Message)
		case status.Code == http.StatusMethodNotAllowed:
			return forge.MergeResult{}, f.explainRefusal(ctx, request.Number, status.Message)
		case err == nil && !merged.GetMerged():
			return forge.MergeResult{}, f.explainRefusal(ctx, request.Number, merged.GetMessage())
		}
		return forge.MergeResult{Commit: merged.GetSHA()}, err
	})
}

// withheld refuses what GitHub would refuse most accounts. It lets an admin's merge pass over protection unasked.
func withheld(pr forge.PullRequest) error {
	switch {
	case pr.Blocked:
		return &forge.NotMergeable{Why: forge.WhyProtection, Reason: "GitHub says that a rule of the branch's protection is unmet"}
	case pr.Behind:
		return &forge.NotMergeable{Why: forge.WhyBehind, Reason: "the branch is out of date"}
	case pr.Checking:
		return &forge.NotMergeable{Why: forge.WhyChecking, Reason: "GitHub is still checking whether it can be merged"}
	}
	return nil
}

func (f *Forge) explainRefusal(ctx context.Context, number int, reason string) error {
	found, err := f.pull(ctx, number)
	if err != nil {
		return err
	}
	says := func(words string) bool { return strings.Contains(strings.ToLower(reason), words) }
	why := forge.WhyProtection
	switch {
	case says("merges are not allowed"), says("merge commits are not allowed"), says("can't be rebased"):
		why = forge.WhyMethod
	case found.MergeState == "dirty":
		why = forge.WhyConflict
	case found.MergeState == "behind":
		why = forge.WhyBehind
	case found.MergeState == "unknown", says("base branch was modified"), says("already in progress"):
		why = forge.WhyChecking
	}
	return &forge.NotMergeable{Why: why, Reason: reason}
}

type asyncMerge struct {
	Status  string
	Details struct{ Message, UUID, SHA string }
}

func (f *Forge) enqueue(ctx context.Context, request forge.MergeRequest) (forge.MergeResult, error) {
	route := f.route("/pulls/%d/merge-async", request.Number)
	var reply asyncMerge
	_, err := f.call(ctx, http.MethodPut, route, struct {
		SHA    string `json:"sha"`
		Action string `json:"merge_action"`
	}{request.Head, "merge_queue"}, &reply)
	switch status := rest.Status(err); status.Code {
	case http.StatusNotFound:
		return f.enqueueByGraphQL(ctx, request)
	// These carry a result too: a failure, or the request that is already under way.
	case http.StatusBadRequest, http.StatusConflict:
		err = json.Unmarshal(status.Body, &reply)
	}
	if err == nil && reply.Status == "pending" {
		reply, err = f.awaitEnqueued(ctx, route+"/"+url.PathEscape(reply.Details.UUID))
	}
	switch {
	case err != nil:
		return forge.MergeResult{}, err
	case reply.Status == "enqueued":
		return forge.MergeResult{Enqueued: true}, nil
	case reply.Status == "merged":
		return forge.MergeResult{Commit: reply.Details.SHA}, nil
	}
	return forge.MergeResult{}, f.explainRefusal(ctx, request.Number, reply.Details.Message)
}

func (f *Forge) awaitEnqueued(ctx context.Context, route string) (asyncMerge, error) {
	return backoff.Retry(ctx, func() (reply asyncMerge, err error) {
		if err := f.get(ctx, route, &reply); err != nil {
			return reply, backoff.Permanent(err)
		}
		if reply.Status == "pending" {
			return reply, &forge.NotMergeable{Why: forge.WhyChecking, Reason: "GitHub is still adding it to the merge queue"}
		}
		return reply, nil
	}, backoff.WithMaxElapsedTime(enqueueWait))
}

const enqueueMutation = `mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}`

// enqueueByGraphQL serves Enterprise Servers that have no merge-async route.
func (f *Forge) enqueueByGraphQL(ctx context.Context, request forge.MergeRequest) (forge.MergeResult, error) {
	found, err := f.pull(ctx, request.Number)
	if err == nil {
		err = f.graphql(ctx, enqueueMutation, variables{ID: found.NodeID, Head: request.Head}, &struct{}{})
	}
	if errors.Is(err, errUnprocessable) {
		err = f.explainRefusal(ctx, request.Number, err.Error())
	}
	return forge.MergeResult{Enqueued: err == nil}, err
}

const dequeueMutation = `mutation Dequeue($id: ID!) {
  dequeuePullRequest(input: {id: $id}) { clientMutationId }
}`

// LeaveQueue implements forge.Forge.
func (f *Forge) LeaveQueue(ctx context.Context, number int) error {
	found, err := f.pull(ctx, number)
	if err == nil {
		err = f.graphql(ctx, dequeueMutation, variables{ID: found.NodeID}, &struct{}{})
	}
	if err != nil {
		// It may have left by itself, or the reply was lost.
		if pr, readErr := f.PullRequest(ctx, number); readErr == nil && !pr.Queued {
			return nil
		}
	}
	return err
}
