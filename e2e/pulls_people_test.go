package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/testkit/scene"
)

func reviewsDuringCI(t *testing.T, w *pullWorld) {
	issue := file(w.repo, "Add a total", "")
	first := w.awaitReason(issue, "required check test")
	pull := first.PullRequest
	onLine := func(body string) forge.ReviewComment {
		return forge.ReviewComment{Path: "issue-1.txt", Line: 1, Body: body}
	}
	w.repo.Review(scene.Outsider, pull, forge.ChangesRequested, "", onLine("An outsider's wish."))
	w.repo.Review("lint[bot]", pull, forge.Commented, "", onLine("A line is too long."))
	second := w.awaitNewHead(issue, first, pipeline.StageAwaitingCI)
	w.repo.Review(scene.Maintainer, pull, forge.ChangesRequested, "Think of refunds.", onLine("Use cents."))
	scene.NextSecond()
	third := w.awaitNewHead(issue, second, pipeline.StageAwaitingCI)

	for _, said := range []string{"A line is too long.", "Think of refunds.", "Use cents."} {
		assert.Contains(t, w.prompted(), said)
	}
	assert.NotContains(t, w.prompted(), "An outsider's wish.")
	w.awaitWords(pull, "On the review by maintainer (Think of refunds.): Fixed in "+pipeline.Short(third.Change.Head))

	w.passTests(third)
	w.awaitReason(issue, "maintainer requested changes")
	w.repo.Label(scene.Maintainer, pull, "hold")
	w.repo.Review(scene.Maintainer, pull, forge.Approved, "Good.")
	w.awaitReason(issue, "held by the label hold")
	w.repo.Unlabel(scene.Maintainer, pull, "hold")
	merged := w.await(issue.id, pipeline.StageMerged)

	assert.Equal(t, scene.Maintainer, merged.Decisions[0].By, "the approving review stands for `drover approve`")
	replies := droversWords(w.repo.InlineComments(pull))
	require.Len(t, replies, 2)
	assert.Contains(t, replies[0], "Fixed in "+pipeline.Short(second.Change.Head))
	assert.Contains(t, replies[1], "Fixed in "+pipeline.Short(third.Change.Head))
}

func commentCommands(t *testing.T, w *pullWorld) {
	issue := file(w.repo, "Paint the shed", "")
	say := func(number int, text string) { w.repo.Comment(scene.Maintainer, number, text) }
	w.awaitReason(issue, "Which colour?")
	w.repo.Comment(scene.Outsider, issue.number, "Make it pink.")
	say(issue.number, "/drover unblock")
	say(issue.number, "/drover aprove")
	say(issue.number, "/drover steer Use two coats.")
	say(issue.number, "Make it teal.")
	asked := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Approval != nil && s.State == pipeline.StageAwaitingReview })
	assert.Contains(t, w.prompted(), "Use two coats.")
	assert.NotContains(t, w.prompted(), "pink")

	pull := asked.PullRequest
	w.repo.Comment(scene.Outsider, pull, "/drover approve "+asked.Approval.ID)
	say(pull, "/drover reject "+asked.Approval.ID+" The door too.")
	again := w.awaitNewHead(issue, asked, pipeline.StageAwaitingReview)
	assert.Contains(t, w.prompted(), "The door too.")
	say(pull, "/drover approve "+asked.Approval.ID)
	say(pull, "/drover approve "+again.Approval.ID)
	w.await(issue.id, pipeline.StageMerged)

	acknowledged := append(droversWords(w.repo.Comments(issue.number)), droversWords(w.repo.Comments(pull))...)
	wanted := []string{"unblocking would not help", "did you mean", "Accepted: steer", "Accepted: retry", "Accepted: reject", "is not open", "Accepted: approve"}
	require.Len(t, acknowledged, len(wanted), acknowledged)
	for i, text := range wanted {
		assert.Contains(t, acknowledged[i], text)
	}
}

// labelsAndEndings uses issues that wait for another, which cost nothing.
func labelsAndEndings(t *testing.T, w *pullWorld) {
	blocker := w.repo.OpenIssue(scene.Maintainer, "First", "")
	waiter := func() ticket { return file(w.repo, "Later", fmt.Sprintf("Depends on #%d", blocker)) }
	issue, closed, moved := waiter(), waiter(), waiter()
	newRun := func(old pipeline.Status) pipeline.Status {
		eventually(t, func() bool { return w.status(issue.id).Run != old.Run }, func() string { return "a new run" })
		return w.await(issue.id, pipeline.StageWaitingDeps)
	}
	first := w.await(issue.id, pipeline.StageWaitingDeps)
	w.repo.Unlabel(scene.Maintainer, issue.number, "drover")
	assert.Equal(t, "maintainer removed the label drover", w.await(issue.id, pipeline.StageCancelled).Reason)
	w.repo.Label(scene.Maintainer, issue.number, "drover")
	second := newRun(first)
	w.repo.Comment(scene.Maintainer, issue.number, "/drover cancel Not now.")
	assert.Equal(t, "cancelled by maintainer: Not now.", w.await(issue.id, pipeline.StageCancelled).Reason)
	w.repo.Comment(scene.Maintainer, issue.number, "The label is still on.")

	w.await(closed.id, pipeline.StageWaitingDeps)
	w.repo.Close(scene.Maintainer, closed.number)
	assert.Equal(t, "the issue was closed", w.await(closed.id, pipeline.StageClosed).Reason)
	w.await(moved.id, pipeline.StageWaitingDeps)
	w.repo.FakeRepo.TransferIssue(moved.number, w.repo.NewRepo(t, nil).FakeRepo)
	assert.Contains(t, w.await(moved.id, pipeline.StageClosed).Reason, "transferred")

	require.Equal(t, second.Run, w.status(issue.id).Run, "only a new label event starts an ended issue")
	w.repo.Unlabel(scene.Maintainer, issue.number, "drover")
	w.repo.Label(scene.Maintainer, issue.number, "drover")
	newRun(second)
	w.repo.Block(blocker, w.repo, issue.number)
	w.repo.Comment(scene.Maintainer, issue.number, "They block each other now.")
	assert.Equal(t, "these issues wait for each other: #2, #1", w.await(issue.id, pipeline.StageBlocked).Reason)
	assert.Empty(t, w.agent.Calls(t))
}

func personTakesOver(t *testing.T, w *pullWorld) {
	w.repo.Push("drover/2", scene.Files{"fork.txt": "A stranger's.\n"})
	fork := w.repo.OpenForkPull("drover/2")
	w.repo.Call(scene.Maintainer, http.MethodDelete, "/git/refs/heads/drover/2", nil, nil)
	issue := file(w.repo, "Add a total", "")
	first := w.await(issue.id, pipeline.StageAwaitingReview)
	require.Equal(t, "drover/2", first.Branch)
	require.NotEqual(t, fork, first.PullRequest)

	theirs := w.repo.Push(first.Branch, scene.Files{"mine.txt": "By hand.\n"})
	second := w.awaitNewHead(issue, first, pipeline.StageAwaitingReview)
	assert.Equal(t, theirs, second.Change.Head)
	assert.NotEqual(t, first.Approval.ID, second.Approval.ID)
	assert.Equal(t, 2, w.calls(issue, agent.Reviewer), render.Status(second))

	w.repo.FakeRepo.Rename("acme/renamed")
	// A rename changes nothing that a poll lists, so it is found at the next look.
	require.NoError(t, w.temporal().Sync(t.Context(), w.id(issue.id)))
	w.awaitWords(issue.number, "drover carries on")
	w.repo.Merge(scene.Maintainer, first.PullRequest)
	merged := w.await(issue.id, pipeline.StageMerged)
	assert.Contains(t, merged.Reason, "by maintainer")
	assert.Equal(t, first.Run, merged.Run)
	assert.Equal(t, "By hand.\n", w.repo.Git().Output("show", "trunk:mine.txt"))
}

// webhooksAlone polls once an hour, so only deliveries move it.
func webhooksAlone(t *testing.T, w *pullWorld) {
	deliver := func(secret, fields string) int {
		return deliver(t, w.dashboard+"/webhook/github", secret, w.repo, fields)
	}
	issue := file(w.repo, "Add a total", "")
	labelled := fmt.Sprintf(`"issue": {"number": %d, "state": "closed"}`, issue.number)
	require.Equal(t, http.StatusUnauthorized, deliver("a-wrong-secret", labelled))
	for range 3 {
		require.Equal(t, http.StatusAccepted, deliver(hookSecret, labelled))
	}
	waiting := w.awaitReason(issue, "required check test")
	deliver(hookSecret, fmt.Sprintf(`"pull_request": {"number": %d}`, waiting.PullRequest))
	w.passTests(waiting)
	deliver(hookSecret, fmt.Sprintf(`"sha": %q, "state": "failure"`, waiting.Change.Head))
	w.await(issue.id, pipeline.StageMerged)
	assert.Len(t, w.repo.PullRequests(), 1)
	assert.Equal(t, 1, w.calls(issue, agent.Builder))
}
