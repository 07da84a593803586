package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/receipt"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// approver answers one issue's requests, and holds each to having an id of its own.
type approver struct {
	*world
	issue ticket
	seen  []string
}

// next waits for a request that it has not seen.
func (a *approver) next(effect pipeline.Effect) pipeline.Status {
	a.t.Helper()
	status := a.awaitStatus(a.issue.id, func(s pipeline.Status) bool {
		return s.State.Stopped() || s.NeedsPerson() && s.Approval != nil && !slices.Contains(a.seen, s.Approval.ID)
	})
	require.NotNil(a.t, status.Approval, status.Reason)
	require.Equal(a.t, effect, status.Approval.Effect)
	a.seen = append(a.seen, status.Approval.ID)
	return status
}

func (a *approver) approve() { a.run("approve", a.issue.id, "--id", a.seen[len(a.seen)-1]) }

func (a *approver) assertRefused(id string) {
	a.t.Helper()
	refused := a.try("approve", a.issue.id, "--id", id)
	assert.Equal(a.t, 1, refused.exit)
	assert.Contains(a.t, refused.stderr, "is not open")
}

func TestEachEffectWaitsForItsOwnApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{
		Applier: `prompt_has 'Say it twice.'; echo again >>issue-1.txt; fixed issue-1.txt again`, CostUSD: 0.25,
	}, "gates: [{name: test, run: test -e README.md}]\nrequire_approval: [plan, gates, commit, push, pull_request, merge]")
	a := &approver{world: w, issue: file(w.repo, "Approve everything", "")}
	w.serve()

	status := a.next(pipeline.EffectPlan)
	assert.Contains(t, status.Approval.What, "have scripted build this plan: Do what the issue asks.\n- Make the change.")
	assert.Zero(t, w.calls(a.issue, agent.Builder))
	a.approve()

	status = a.next(pipeline.EffectGates)
	assert.Contains(t, status.Approval.What, "test -e README.md")
	assert.Empty(t, status.Gates)
	a.assertRefused(a.seen[0])
	a.approve()

	rejected := a.next(pipeline.EffectCommit)
	assert.Contains(t, rejected.Approval.What, pipeline.Short(rejected.Change.Tree))
	w.run("reject", a.issue.id, "--id", rejected.Approval.ID, "-m", "Say it twice.")
	a.next(pipeline.EffectGates)
	a.approve()

	status = a.next(pipeline.EffectCommit)
	assert.NotEqual(t, rejected.Change.ID, status.Change.ID)
	a.assertRefused(rejected.Approval.ID)
	assert.Empty(t, status.Branch)
	a.approve()

	status = a.next(pipeline.EffectPush)
	assert.NotContains(t, w.repo.Git().Branches(), status.Branch)
	a.approve()
	pushing := status.Approval.What

	status = a.next(pipeline.EffectPullRequest)
	assert.Contains(t, pushing, "push commit "+pipeline.Short(w.repo.Git().Branches()[status.Branch]))
	assert.Empty(t, w.repo.PullRequests())
	a.approve()

	status = a.next(pipeline.EffectMerge)
	w.repo.Comment(scene.Outsider, a.issue.number, "/drover approve "+status.Approval.ID)
	w.repo.Comment(scene.Maintainer, a.issue.number, "/drover approve "+a.seen[len(a.seen)-2])
	replayed := w.awaitStatus(a.issue.id, func(s pipeline.Status) bool { return s.Decisions[len(s.Decisions)-1].By == scene.Maintainer })
	assert.Contains(t, replayed.Decisions[len(replayed.Decisions)-1].Refused, "is not open")
	assert.Equal(t, status.Approval, replayed.Approval)
	assert.False(t, w.repo.PullRequests()[0].Merged)
	w.repo.Comment(scene.Maintainer, a.issue.number, "/drover approve "+status.Approval.ID)
	merged := w.await(a.issue.id, pipeline.StageMerged)

	said := decode[receipt.Report](t, w.run("verify", a.issue.id, "--json")).Receipt.Predicate
	var used []string
	for _, approval := range said.Approvals {
		used = append(used, approval.ID)
	}
	assert.Equal(t, slices.Delete(a.seen, 1, 3), used, "the receipt lists every grant but those of the rejected change")
	assert.InDelta(t, merged.CostUSD, said.CostUSD, 0)
	assert.Len(t, said.Evidence, 1)
}

func TestAGrantIsCheckedAgainAfterARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml"}, "")
	a := &approver{world: w, issue: file(w.repo, "Add a workflow", "")}
	server := w.serve()
	status := a.next(pipeline.EffectPush)
	assert.Contains(t, status.Approval.What, "it edits protected paths, which CI would run: .github/workflows/ci.yml")

	// Each grant is given while nothing can use it. The first meets another policy, the second its time limit.
	const ttl = time.Second
	for _, pause := range []time.Duration{0, ttl} {
		server.stop()
		a.approve()
		time.Sleep(pause)
		w.configure(w.settings("merge_method: merge\nlimits: {approval_ttl: " + ttl.String() + "}"))
		server = w.serve()
		again := a.next(pipeline.EffectPush)
		assert.Equal(t, status.Change.ID, again.Change.ID)
		assert.NotContains(t, w.repo.Git().Branches(), status.Branch)
	}

	w.run("reject", a.issue.id, "--id", a.seen[2])
	w.await(a.issue.id, pipeline.StageReviewRequired)
	assert.Contains(t, w.run("diff", a.issue.id), "+on: push")
	w.run("cancel", a.issue.id)
	w.await(a.issue.id, pipeline.StageCancelled)
	assert.Contains(t, w.run("diff", a.issue.id), "+on: push")
	assert.NotContains(t, w.repo.Git().Branches(), status.Branch)
}

func TestAMissingCredentialIsANamedBlocker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "roles: {planner: claude}")
	issue := file(w.repo, "No credentials", "")

	noKey := w.try("run", issue.id)
	assert.Equal(t, 3, noKey.exit)
	assert.Contains(t, noKey.stdout+noKey.stderr, "ANTHROPIC_API_KEY")

	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, scene.TokenEnv+"=") })
	noToken := w.try("run", file(w.repo, "Still none", "").id)
	assert.NotZero(t, noToken.exit)
	assert.Contains(t, noToken.stdout+noToken.stderr, scene.TokenEnv+" is not set")
	assert.Empty(t, w.agent.Calls(t))
}
