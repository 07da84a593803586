// Package forgetest is the contract that every forge backend must meet.
package forgetest

import (
	"errors"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
)

// People act on a repository from outside, as a *scene.Scene does.
type People interface {
	OpenIssue(who, title, body string) int
	Close(who string, number int)
	Label(who string, number int, name string)
	Unlabel(who string, number int, name string)
	Comment(who string, number int, body string)
	Review(who string, number int, verdict forge.ReviewState, body string, inline ...forge.ReviewComment)
	Status(sha string, check forge.Check)
	Git() *scene.Git
}

// Fixture is a repository with a commit on scene.DefaultBranch.
type Fixture struct {
	Forge  forge.Forge
	People People
	// Maintainer and Bot are logins.
	Maintainer, Bot string
}

// Contract tests what all backends share.
func Contract(t *testing.T, start func(*testing.T) Fixture) {
	t.Run("issues", func(t *testing.T) { issues(t, start(t)) })
	t.Run("pull requests", func(t *testing.T) { pullRequests(t, start(t)) })
}

// Must returns a value, and fails the test on an error: Must(f.Issue(ctx, 1))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// Merge merges as a caller should: again, while the forge is still checking.
func Merge(t *testing.T, f forge.Forge, request forge.MergeRequest) (forge.MergeResult, error) {
	return backoff.Retry(t.Context(), func() (forge.MergeResult, error) {
		result, err := f.Merge(t.Context(), request)
		if err != nil && Why(err) != forge.WhyChecking {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithMaxElapsedTime(2*time.Minute))
}

// Why returns the reason in a *forge.NotMergeable, or nothing for another error.
func Why(err error) forge.Why {
	if refusal, ok := errors.AsType[*forge.NotMergeable](err); ok {
		return refusal.Why
	}
	return ""
}

// Propose pushes files to a branch and opens its pull request.
func Propose(t *testing.T, f forge.Forge, git *scene.Git, branch string, files scene.Files) forge.PullRequest {
	t.Helper()
	git.Push(branch, files)
	return Must(f.OpenPullRequest(t.Context(), forge.Proposal{Branch: branch, Base: scene.DefaultBranch, Title: "Change " + branch}))(t)
}

// Squash asks for a pull request to be squashed at its head.
func Squash(pr forge.PullRequest) forge.MergeRequest {
	return forge.MergeRequest{Number: pr.Number, Head: pr.Head, Method: forge.Squash, Title: "Land " + pr.Branch, Message: "Because."}
}

// Numbers returns the numbers of items.
func Numbers(items []forge.Item) (numbers []int) {
	for _, item := range items {
		numbers = append(numbers, item.Number)
	}
	return numbers
}

// States returns the states of checks, by name.
func States(checks []forge.Check) map[string][]forge.CheckState {
	states := map[string][]forge.CheckState{}
	for _, check := range checks {
		states[check.Name] = append(states[check.Name], check.State)
	}
	return states
}
