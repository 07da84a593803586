package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/receipt"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// failedProofs runs `drover verify`, and names the checks that fail.
func failedProofs(d *drover, issue ticket) (names []string) {
	d.t.Helper()
	ran := d.try("verify", issue.id, "--json")
	require.NotEmpty(d.t, ran.stdout, ran.stderr)
	report := decode[receipt.Report](d.t, ran.stdout)
	for _, check := range report.Checks {
		if !check.Passed {
			names = append(names, check.Name)
		}
	}
	assert.Equal(d.t, min(len(names), 1), ran.exit)
	assert.Equal(d.t, len(names) == 0, report.Verified)
	return names
}

func TestVerifyNeedsOnlyTheReceiptAndTheForge(t *testing.T) {
	t.Parallel()
	scene.Each(t, func(t *testing.T, server *scene.Server) {
		const settings = "gates: [{name: test, run: test -e README.md}]\nrequire_approval: [merge]"
		w := newWorld(t, server, nil, scripted.Agent{CostUSD: 0.25}, settings)
		issue := file(w.repo, "Leave a receipt", "For the auditor.")
		serving := w.serve()
		waiting := w.await(issue.id, pipeline.StageAwaitingReview)
		early := w.try("verify", issue.id)
		assert.Equal(t, 1, early.exit)
		assert.Contains(t, early.stderr, "has no receipt")
		moved := w.repo.Push(scene.DefaultBranch, scene.Files{"meanwhile.txt": "The base moves on.\n"})
		w.run("approve", issue.id, "--id", waiting.Approval.ID)
		status := w.await(issue.id, pipeline.StageMerged)
		serving.stop()
		require.NotContains(t, w.repo.Git().Branches(), status.Branch)

		// The auditor has a copy of the receipts, and no history, mirror or other artifact.
		auditor := newDrover(t, w.settings(settings), w.repo.Env())
		auditor.try("verify", issue.id) // makes the data directory
		receipts := filepath.Join(auditor.dataDir(), "artifacts", "receipts")
		require.NoError(t, os.CopyFS(receipts, os.DirFS(filepath.Join(w.dataDir(), "artifacts", "receipts"))))
		report := decode[receipt.Report](t, auditor.run("verify", issue.id, "--json"))
		said := report.Receipt.Predicate
		assert.Equal(t, []string{status.Receipt, status.MergeCommit, moved}, []string{report.Digest, report.Commit, string(said.Base)})
		assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("Leave a receipt\n\nFor the auditor."))), said.IssueDigest)
		assert.Equal(t, []proof.Gate{{Name: "test", Command: "test -e README.md", Tree: said.GatedTree, Outcome: proof.Passed}}, said.Gates)
		assert.Equal(t, []proof.Review{{Reviewer: "correctness", Agent: "scripted", Change: status.Change.ID, Verdict: proof.Approve}}, said.Reviews)
		assert.NotEqual(t, said.ReviewedTree, said.GatedTree)

		paths, err := filepath.Glob(filepath.Join(receipts, "*", "*", "*.json"))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		original, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		store := func(text string) { require.NoError(t, os.WriteFile(paths[0], []byte(text), 0o600)) }
		store(strings.Replace(string(original), `"cost_usd":0.75`, `"cost_usd":0.01`, 1))
		assert.Equal(t, []string{"statement"}, failedProofs(auditor, issue))
		store(string(original[:len(original)/2]))
		cut := auditor.try("verify", issue.id)
		assert.Equal(t, 1, cut.exit)
		assert.Contains(t, cut.stderr, "damaged or altered")
		store(string(original))

		body := pullRequestOf(t, w.repo, status).Body
		describe := func(text string) {
			w.repo.Call(scene.Maintainer, http.MethodPatch, fmt.Sprint("/pulls/", status.PullRequest), struct {
				Body string `json:"body"`
			}{text}, nil)
		}
		describe("Nothing to see.")
		assert.Equal(t, []string{"statement"}, failedProofs(auditor, issue))
		describe(strings.ReplaceAll(body+"\nA later remark.", "\n", "\r\n"))
		assert.Empty(t, failedProofs(auditor, issue))

		git := w.repo.Git()
		twin := strings.TrimSpace(git.Output("commit-tree", "-p", moved, "-m", "Rewritten", scene.DefaultBranch+"^{tree}"))
		git.Output("-c", "http.extraHeader=", "-c", "http.extraHeader="+forge.BasicAuthHeader(scene.Maintainer, server.Token(scene.Maintainer)),
			"push", "--force", w.repo.URL+".git", twin+":refs/heads/"+scene.DefaultBranch)
		assert.Equal(t, []string{"landed"}, failedProofs(auditor, issue))
		assert.Contains(t, w.try("verify", issue.id).stdout, "Not verified.")
	})
}

func TestARebaseOfSeveralCommitsLandsTheGatedTree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.Gitea(t), nil, scripted.Agent{}, "merge_method: rebase\nrequire_approval: [merge]")
	issue := file(w.repo, "Land in two commits", "")
	w.serve()
	first := w.await(issue.id, pipeline.StageAwaitingReview).Approval.ID
	w.run("reject", issue.id, "--id", first, "-m", "Add a line.")
	second := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Approval != nil && s.Approval.ID != first })
	moved := w.repo.Push(scene.DefaultBranch, scene.Files{"meanwhile.txt": "The base moves on.\n"})
	w.run("approve", issue.id, "--id", second.Approval.ID)

	status := w.await(issue.id, pipeline.StageMerged)
	assert.Equal(t, "merged into trunk as "+pipeline.Short(status.MergeCommit), status.Reason, "what landed had been gated")
	git := w.repo.Git()
	require.Equal(t, status.MergeCommit, git.Branches()[scene.DefaultBranch])
	git.Output("fetch", "--quiet", w.repo.URL+".git", scene.DefaultBranch)
	assert.Equal(t, moved, strings.TrimSpace(git.Output("rev-parse", status.MergeCommit+"~2")))
	w.run("verify", issue.id)
}

func TestVerifyFailsAMergeOfWhatNobodyChecked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "require_approval: [merge]")
	issue := file(w.repo, "Slip something in", "")
	serving := w.serve()
	waiting := w.await(issue.id, pipeline.StageAwaitingReview)
	serving.stop()
	w.repo.Push(waiting.Branch, scene.Files{"unseen.txt": "No reviewer read this.\n"})
	w.repo.Merge(scene.Maintainer, waiting.PullRequest)
	w.serve()
	w.await(issue.id, pipeline.StageMerged)

	assert.Equal(t, []string{"change"}, failedProofs(w.drover, issue))
}
