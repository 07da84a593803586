package forgetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
)

// pullRequests follows one pull request through its life, so each subtest needs those before.
func pullRequests(t *testing.T, x Fixture) {
	ctx, f, people, git := t.Context(), x.Forge, x.People, x.People.Git()
	const branch = "drover/1"
	first := scene.NewGit(t, Must(f.Remote(ctx))(t)).Push(branch, scene.Files{"a.txt": "one\ntwo\n"})
	proposal := forge.Proposal{Branch: branch, Base: scene.DefaultBranch, Title: "Add a", Body: "Why.", Draft: true}
	pr := Must(f.OpenPullRequest(ctx, proposal))(t)

	t.Run("opening again adopts it", func(t *testing.T) {
		assert.Equal(t, forge.PullRequest{Number: pr.Number, URL: pr.URL, Title: "Add a", Body: "Why.", Author: x.Bot, Branch: branch,
			Head: first, Base: scene.DefaultBranch, Open: true, Draft: true}, pr)
		assert.Equal(t, pr.Number, Must(f.OpenPullRequest(ctx, proposal))(t).Number)
		assert.Equal(t, []forge.PullHead{{Number: pr.Number, Branch: branch, Head: first, Base: scene.DefaultBranch}}, Must(f.OpenPullRequests(ctx))(t))
	})

	t.Run("it is no issue", func(t *testing.T) {
		people.Label(x.Maintainer, pr.Number, "hold")
		assert.Empty(t, Must(f.Labelled(ctx, "hold"))(t))
		assert.Equal(t, forge.Labels{"hold"}, Must(f.PullRequest(ctx, pr.Number))(t).Labels)
		_, err := f.Issue(ctx, pr.Number)
		assert.ErrorIs(t, err, forge.ErrNotFound)
	})

	t.Run("a draft stays one until it is marked ready", func(t *testing.T) {
		require.NoError(t, f.EditPullRequest(ctx, pr.Number, "Add\na file", "Better."))
		_, err := f.Merge(ctx, Squash(pr))
		assert.Equal(t, forge.WhyDraft, Why(err))
		require.NoError(t, f.MarkReady(ctx, pr.Number))
		require.NoError(t, f.MarkReady(ctx, pr.Number))
		ready := Must(f.PullRequest(ctx, pr.Number))(t)
		assert.False(t, ready.Draft)
		assert.Equal(t, []string{"Add a file", "Better."}, []string{ready.Title, ready.Body})
	})

	t.Run("a thread is answered once", func(t *testing.T) {
		people.Review(x.Maintainer, pr.Number, forge.ChangesRequested, "Not yet.",
			forge.ReviewComment{Path: "a.txt", Line: 1, Body: "Why one?"}, forge.ReviewComment{Path: "a.txt", Line: 2, Body: "Why two?"})
		review := Must(f.Reviews(ctx, pr.Number))(t)[0]
		assert.Equal(t, forge.Review{ID: review.ID, Author: x.Maintainer, State: forge.ChangesRequested, Commit: first, Body: "Not yet.", At: review.At}, review)

		assert.Empty(t, Must(f.PullRequest(ctx, pr.Number))(t).RequestedReviewers, "who has reviewed is not awaited")

		asked := Must(f.ReviewComments(ctx, pr.Number))(t)[1]
		marker := forge.NewMarker("answer")
		require.NoError(t, f.Reply(ctx, pr.Number, asked.Thread, marker, "Fixed."))
		require.NoError(t, f.Reply(ctx, pr.Number, asked.Thread, marker, "Fixed."))
		comments := Must(f.ReviewComments(ctx, pr.Number))(t)
		require.Len(t, comments, 3)
		assert.Equal(t, forge.ReviewComment{ID: comments[2].ID, Thread: asked.ID, Author: x.Bot, Path: "a.txt", Line: 2,
			Body: marker.Stamp("Fixed."), At: comments[2].At, Own: true}, comments[2])
		assert.ErrorIs(t, f.Reply(ctx, pr.Number, 99999, marker, "Lost."), forge.ErrNotFound)
	})

	t.Run("the newest attempt of each check counts, on any page", func(t *testing.T) {
		assert.Empty(t, Must(f.Checks(ctx, first))(t))
		people.Status(first, forge.Check{Name: "lint", State: forge.Failed, Description: "2 problems", URL: "https://ci.example.test/1"})
		people.Status(first, forge.Check{Name: "test", State: forge.Failed})
		for i := range 101 {
			people.Status(first, forge.Check{Name: fmt.Sprint("shard ", i), State: forge.Passed})
		}
		people.Status(first, forge.Check{Name: "test", State: forge.Pending})

		checks := Must(f.Checks(ctx, first))(t)
		require.Len(t, checks, 103)
		assert.Equal(t, forge.Check{ID: checks[0].ID, Source: forge.FromStatus, Name: "lint", State: forge.Failed,
			URL: "https://ci.example.test/1", Description: "2 problems"}, checks[0])
		assert.Equal(t, []forge.CheckState{forge.Pending}, States(checks)["test"])
		_, err := f.CheckLog(ctx, checks[0])
		assert.ErrorIs(t, err, forge.ErrUnsupported)
		assert.ErrorIs(t, f.Rerun(ctx, checks[0]), forge.ErrUnsupported)
	})

	late := git.Push(branch, scene.Files{"late.txt": "late\n"})
	t.Run("a moved head is neither merged nor deleted", func(t *testing.T) {
		_, err := f.Merge(ctx, Squash(pr))
		assert.ErrorIs(t, err, forge.ErrHeadMoved)
		assert.ErrorIs(t, f.DeleteBranch(ctx, branch, first), forge.ErrHeadMoved)
		assert.Equal(t, late, git.Branches()[branch])
		assert.Equal(t, first, Must(f.Reviews(ctx, pr.Number))(t)[0].Commit)
	})

	t.Run("merging twice lands one commit", func(t *testing.T) {
		pr.Head = late
		merged := Must(Merge(t, f, Squash(pr)))(t)
		assert.Equal(t, merged, Must(f.Merge(ctx, Squash(pr)))(t))
		assert.Equal(t, merged.Commit, Must(f.BranchHead(ctx, scene.DefaultBranch))(t))
		assert.Equal(t, "2\n", git.Output("rev-list", "--count", scene.DefaultBranch))
		assert.Equal(t, "Land drover/1\n\nBecause.\n\n", git.Output("log", "-1", "--format=%B", scene.DefaultBranch))
		assert.Equal(t, "late\n", git.Output("show", scene.DefaultBranch+":late.txt"))
	})

	t.Run("it is still found once its branch is deleted", func(t *testing.T) {
		require.NoError(t, f.DeleteBranch(ctx, branch, late))
		require.NoError(t, f.DeleteBranch(ctx, branch, late))
		branches := git.Branches()
		assert.NotContains(t, branches, branch)
		found := Must(f.PullRequest(ctx, pr.Number))(t)
		assert.True(t, found.Merged && !found.Open)
		assert.Equal(t, []string{branch, late, branches[scene.DefaultBranch], x.Bot}, []string{found.Branch, found.Head, found.MergeCommit, found.MergedBy})
	})

	t.Run("an issue knows the pull requests that mention it", func(t *testing.T) {
		issue, other := people.OpenIssue(x.Maintainer, "Mentioned", ""), people.OpenIssue(x.Maintainer, "Not mentioned", "")
		mention := fmt.Sprintf("See #%d.", issue)
		people.OpenIssue(x.Maintainer, "No pull request", mention)
		git.Push("attempt", scene.Files{"attempt.txt": "a try\n"})
		attempt := Must(f.OpenPullRequest(ctx, forge.Proposal{Branch: "attempt", Base: scene.DefaultBranch, Title: "A try", Body: mention}))(t)
		people.Close(x.Maintainer, attempt.Number)
		linked := Must(f.LinkedPullRequests(ctx, issue))(t)
		require.Len(t, linked, 1)
		assert.Equal(t, attempt.Number, linked[0].Number)
		assert.False(t, linked[0].Open)
		assert.Empty(t, Must(f.LinkedPullRequests(ctx, other))(t))
	})

	t.Run("a conflict or a closed pull request is not merged", func(t *testing.T) {
		other := Propose(t, f, git, "drover/2", scene.Files{"a.txt": "mine\n"})
		base := git.Push(scene.DefaultBranch, scene.Files{"a.txt": "theirs\n"})
		_, err := f.Merge(ctx, Squash(other))
		assert.Contains(t, []forge.Why{forge.WhyConflict, forge.WhyChecking}, Why(err), err)
		people.Close(x.Maintainer, other.Number)
		_, err = f.Merge(ctx, Squash(other))
		assert.Equal(t, forge.WhyClosed, Why(err))
		assert.Equal(t, base, git.Branches()[scene.DefaultBranch])
	})
}
