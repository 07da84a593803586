package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestAdmissionGoesByPriorityAndCIHoldsNoPlace(t *testing.T) {
	t.Parallel()
	server := scene.GitHub(t)
	w := newWorld(t, server, nil, scripted.Agent{}, "")
	other := server.NewRepo(t, scene.Files{"README.md": "Another.\n"})
	w.configure(w.settings("limits: {max_active: 1}\nci: {checks: [build]}") + entry(other, "gates: [{name: test, run: 'true'}]\nrequire_approval: [plan]"))
	w.serve()
	w.run("pause", w.repo.Name)
	var issues []ticket
	for _, label := range []string{"bug", "priority:high", "priority:critical"} {
		number := w.repo.OpenIssue(scene.Maintainer, "Any issue", "")
		w.repo.Label(scene.Maintainer, number, label)
		w.repo.Label(scene.Maintainer, number, "drover")
		issue := ticket{number, fmt.Sprintf("%s#%d", w.repo.Name, number)}
		w.awaitReason(issue, "paused")
		issues = append(issues, issue)
	}
	assert.Empty(t, w.agent.Calls(t))

	w.run("resume", w.repo.Name)
	for _, issue := range issues {
		w.await(issue.id, pipeline.StageAwaitingCI)
	}
	var order []int
	for _, call := range w.agent.Calls(t) {
		order = append(order, call.Issue)
	}
	assert.Equal(t, []int{3, 3, 3, 2, 2, 2, 1, 1, 1}, order)
	w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return len(s.Active) == 0 })

	// The server's ordering of a backlog by these keys is tested with the embedded server.
	elsewhere := file(other, "In another repository", "")
	w.await(elsewhere.id, pipeline.StageAwaitingApproval)
	theirs := w.scheduling(elsewhere, activities.Plan).GetActivityTaskScheduledEventAttributes().GetPriority()
	for i, issue := range issues {
		priority := w.scheduling(issue, activities.Plan).GetActivityTaskScheduledEventAttributes().GetPriority()
		assert.EqualValues(t, 3-i, priority.GetPriorityKey())
		assert.NotEmpty(t, priority.GetFairnessKey())
		assert.NotEqual(t, theirs.GetFairnessKey(), priority.GetFairnessKey())
	}
}

func TestTerminatedAndResetRunsHoldNothingAndDoubleNothing(t *testing.T) {
	t.Parallel()
	parts.Program(t, "temporal")
	parts.Program(t, "claude")
	b := newBackstage(t)
	llm := model.Start(t, func(c model.Call) model.Reply {
		reply := model.Answer(agent.Build{Summary: "Built."})
		if c.Issue == 1 {
			reply = model.Shell(b.script("stray builder; sleep 600"))
		} else if c.Turn == 0 {
			reply = model.WriteFile("work.txt", "done")
		}
		return reply.Using(agent.Usage{Output: 1000}) // a dollar
	})
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{CostUSD: 1}, "")
	w.env = append(w.env, "ANTHROPIC_API_KEY=made-up-model-key")
	// The first issue takes the only place, and reserves all of the day's money.
	settings := w.settings("roles: {builder: claude}\nlimits: {max_active: 1, issue_usd: 10}\nrequire_approval: [merge]")
	w.configure("budgets: {default: {daily_usd: 10}}\n" + withAgent(settings, "claude: {kind: claude, prices: {input: 1, output: 1000}, base_url: "+llm.URL+"}"))
	doomed := file(w.repo, "Doomed", "")
	w.serve()
	b.read("builder")
	w.awaitHeartbeat(doomed, func(p activities.Progress) bool { return p.CostUSD == 1 })
	issue := file(w.repo, "Next in line", "")
	w.awaitReason(issue, "waiting for a place")

	w.temporalWorkflow("terminate", "-w", doomed.id)
	w.await(issue.id, pipeline.StageAwaitingReview)
	eventually(t, func() bool { return b.strayIsGone("builder") }, func() string { return "the terminated run's agent lives on" })
	assert.Contains(t, w.status(doomed.id).Reason, "terminated")

	// The run goes back to a moment at which it held a place, which it must now ask for again.
	w.run("pause", w.repo.Name)
	beforeReview := w.scheduling(issue, activities.Review).GetActivityTaskScheduledEventAttributes().GetWorkflowTaskCompletedEventId()
	w.temporalWorkflow("reset", "-w", issue.id, "--reason", "a test", "--event-id", fmt.Sprint(beforeReview))
	w.awaitReason(issue, "paused")
	w.run("resume", w.repo.Name)
	w.await(issue.id, pipeline.StageAwaitingReview)

	w.temporalWorkflow("reset", "-w", issue.id, "--reason", "a test", "--type", "FirstWorkflowTask")
	w.run("approve", issue.id, "--id", w.await(issue.id, pipeline.StageAwaitingReview).Approval.ID)
	status := w.await(issue.id, pipeline.StageMerged)

	for _, role := range []agent.Role{agent.Planner, agent.Reviewer} {
		assert.Equal(t, 1, w.calls(issue, role), role)
	}
	assert.Len(t, llm.Calls(), 3)
	assert.InDelta(t, 4, status.CostUSD, 1e-9)
	require.Len(t, w.repo.PullRequests(), 1)
	assert.Equal(t, []string{scene.DefaultBranch}, slices.Collect(maps.Keys(w.repo.Git().Branches())))
	assert.Contains(t, statusComment(t, w.repo, issue), "merged")
	budget := w.defaultBudget()
	assert.InDelta(t, 6, budget.Purse.SpentUSD, 1e-9, "the terminated run paid a planner, and a builder for one call")
	assert.Empty(t, budget.Leases.Held)
	w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return len(s.Active) == 0 })
}
