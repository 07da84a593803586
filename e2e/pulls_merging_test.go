package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func redActionsJobs(t *testing.T, w *pullWorld) {
	fake := w.repo.FakeRepo
	// report gives a head a green job on push, and a red namesake on the pull request, whose re-run ends as given.
	report := func(head, rerun string) (failed int64) {
		job := githubfake.Job{Name: "test", Conclusion: "failure", Log: "--- FAIL: TestTotal",
			Annotations: []forge.Annotation{{Path: "issue-1.txt", Line: 1, Level: "failure", Message: "want 3"}}}
		fake.AddWorkflow(head, githubfake.Workflow{Name: "CI", Event: "pull_request", Jobs: []githubfake.Job{job}})
		fake.AddWorkflow(head, githubfake.Workflow{Name: "CI", Event: "push", Jobs: []githubfake.Job{{Name: "test", Conclusion: "success"}}})
		eventually(t, func() bool { return len(fake.RunningJobs(head)) == 1 }, func() string { return "the re-run" })
		failed = fake.RunningJobs(head)[0]
		fake.FinishJob(failed, rerun)
		return failed
	}
	issue := file(w.repo, "Add a total", "")
	first := w.awaitReason(issue, "required check test")
	job := report(first.Change.Head, "failure")
	second := w.awaitNewHead(issue, first, pipeline.StageAwaitingCI)
	for _, said := range []string{fmt.Sprintf("%s/runs/%d", w.repo.URL, job), "issue-1.txt:1: failure: want 3", "--- FAIL: TestTotal"} {
		assert.Contains(t, w.prompted(), said)
	}

	report(second.Change.Head, "success")
	merged := w.await(issue.id, pipeline.StageMerged)
	assert.Equal(t, 1, w.calls(issue, agent.Applier), "a job that passes on its re-run costs no repair")
	assert.Equal(t, "ci:test closed", fmt.Sprint(merged.Findings[0].Source, " ", merged.Findings[0].State))
}

func movingBase(t *testing.T, w *pullWorld) {
	w.repo.Protect(forge.Protection{RequiredApprovals: 1})
	issue := file(w.repo, "Add a total", "")
	waiting := w.awaitReason(issue, "wants 1 more approving review")
	require.NotContains(t, waiting.Path, pipeline.StageMerge)
	paid := len(w.agent.Calls(t))

	// The second move comes after drover's last look, which only the forge could rule out.
	w.repo.Push(scene.DefaultBranch, scene.Files{"other.txt": "Someone else's.\n"})
	merging, moved := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(merging) })
	w.repo.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if strings.HasSuffix(call.Path, fmt.Sprintf("/%s/pulls/%d/merge", w.repo.Name, waiting.PullRequest)) {
			announce()
			select {
			case <-moved:
			case <-t.Context().Done():
			}
		}
		return githubfake.NoFault
	})
	w.repo.Review(scene.Maintainer, waiting.PullRequest, forge.Approved, "")
	select {
	case <-merging:
	case <-time.After(patience):
		t.Fatal(w.status(issue.id).Reason)
	}
	w.repo.Push(scene.DefaultBranch, scene.Files{"poison.txt": "Fails the gate.\n"})
	close(moved)

	merged := w.await(issue.id, pipeline.StageMerged)
	assert.Contains(t, merged.Reason, "WARNING: what landed fails test")
	assert.Equal(t, waiting.Change.Head, w.repo.PullRequests()[0].Head, "a push could have dismissed the approval")
	assert.Len(t, w.agent.Calls(t), paid)
}

// hiddenUpToDateRule is classic protection, of which the Bot is not shown that part.
func hiddenUpToDateRule(t *testing.T, w *pullWorld) {
	w.repo.FakeRepo.Protect(scene.DefaultBranch, githubfake.Protection{Classic: true, Protection: forge.Protection{RequiredChecks: []string{"test"}, UpToDate: true}})
	issue := file(w.repo, "Add a total", "")
	first := w.awaitReason(issue, "required check test")
	paid := len(w.agent.Calls(t))
	base := w.repo.Push(scene.DefaultBranch, scene.Files{"other.txt": "Someone else's.\n"})
	w.passTests(first)
	second := w.awaitNewHead(issue, first, pipeline.StageAwaitingCI)
	w.passTests(second)
	w.await(issue.id, pipeline.StageMerged)

	parents := func(commit string) []string {
		return strings.Fields(w.repo.Git().Output("log", "-1", "--format=%P", commit))
	}
	assert.Equal(t, []string{base, second.Change.Head}, parents(scene.DefaultBranch))
	assert.Equal(t, []string{first.Change.Head, base}, parents(second.Change.Head), "a merge from the base, never a rewrite")
	assert.Len(t, w.agent.Calls(t), paid)
}

func ownerAndMergeQueue(t *testing.T, w *pullWorld) {
	w.repo.FakeRepo.Protect(scene.DefaultBranch, githubfake.Protection{Owner: scene.Maintainer, Protection: forge.Protection{CodeOwners: true, MergeQueue: true}})
	issue := file(w.repo, "Add a total", "")
	waiting := w.awaitReason(issue, "a code owner's review from maintainer")
	require.NotContains(t, waiting.Path, pipeline.StageMerge)
	pull := waiting.PullRequest
	w.repo.Review(scene.Maintainer, pull, forge.Approved, "")
	w.awaitReason(issue, "in the forge's merge queue")

	w.repo.Label(scene.Maintainer, pull, "do-not-merge")
	w.awaitReason(issue, "held by the label")
	w.repo.FakeRepo.RunQueue()
	require.False(t, w.repo.PullRequests()[0].Merged, "it was left in the queue")

	w.repo.Unlabel(scene.Maintainer, pull, "do-not-merge")
	w.awaitReason(issue, "in the forge's merge queue")
	w.repo.FakeRepo.RunQueue()
	merged := w.await(issue.id, pipeline.StageMerged)
	assert.Equal(t, "merged into trunk as "+pipeline.Short(w.repo.Git().Branches()[scene.DefaultBranch]), merged.Reason)

	calledOff := file(w.repo, "Add another", "")
	w.repo.Review(scene.Maintainer, w.awaitReason(calledOff, "a code owner's review").PullRequest, forge.Approved, "")
	w.awaitReason(calledOff, "in the forge's merge queue")
	w.run("cancel", calledOff.id)
	require.NoError(t, w.temporal().AwaitClose(t.Context(), w.id(calledOff.id)))
	w.repo.FakeRepo.RunQueue()
	assert.Equal(t, merged.MergeCommit, w.repo.Git().Branches()[scene.DefaultBranch], "a cancelled run's pull request was left in the queue")
}

func TestAnAppPublishesASignedDraftOnceARefusedPushIsAllowed(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "signing-key")
	require.NoError(t, exec.CommandContext(t.Context(), parts.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	server := scene.GitHub(t)
	// A token this short is always due for renewal.
	app := server.Fake.AddApp("drover", 50*time.Second)
	w := &pullWorld{world: *newWorld(t, server, nil, scripted.Agent{}, "")}
	w.configure(strings.Replace(w.settings(fmt.Sprintf(`
app: {id: %d, installation_id: %d, private_key_file: %s}
commit: {name: Shop Bot, email: bot@example.test, signing_key: %s, signing_format: ssh}
ci: {checks: [test]}
draft: true
delete_branch: false`, app.ID, app.InstallationID, w.write("app.pem", string(app.PrivateKey)), key)), "    token_env: "+scene.TokenEnv+"\n", "", 1))
	const rule = "refusing to allow a GitHub App to create or update workflow without `workflows` permission"
	w.repo.FakeRepo.RefusePushes(rule)
	w.serve()

	issue := file(w.repo, "Add a total", "")
	assert.Contains(t, w.await(issue.id, pipeline.StageBlocked).Reason, rule)
	w.repo.FakeRepo.RefusePushes("")
	w.repo.Comment(scene.Maintainer, issue.number, "/drover unblock")
	waiting := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.CI != nil })
	require.True(t, w.repo.PullRequests()[0].Draft)
	w.passTests(waiting)
	w.await(issue.id, pipeline.StageMerged)

	assert.Equal(t, 1, w.calls(issue, agent.Builder), "the work was kept")
	commit := w.repo.Git().Output("cat-file", "commit", waiting.Branch)
	assert.Contains(t, commit, "author Shop Bot <bot@example.test>")
	assert.Contains(t, commit, "BEGIN SSH SIGNATURE")
	assert.Equal(t, "drover[bot]", w.repo.Comments(issue.number)[0].User.Login)
	assert.Contains(t, statusComment(t, w.repo, issue), "merged")
}
