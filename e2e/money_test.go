package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestMoneyIsBoundedForAnIssueAndForADay(t *testing.T) {
	t.Parallel()
	b, server := newBackstage(t), scene.GitHub(t)
	w := newWorld(t, server, nil, scripted.Agent{CostUSD: 1, Planner: b.script(`
if [ "$TITLE" = dear ] && first plan; then answer '{"cost_usd":0.5}'; exit 1; fi`)}, "")
	other := server.NewRepo(t, scene.Files{"README.md": "Another.\n"})
	configure := func(dailyUSD string) {
		w.configure("budgets: {default: {daily_usd: " + dailyUSD + "}, own: {daily_usd: 100}}\n" +
			w.settings("require_approval: [commit]\nlimits: {issue_usd: 3}") +
			entry(other, "require_approval: [commit]\nbudget: own\nlimits: {issue_usd: 2.5}"))
	}
	configure("4")
	// Each needs $3, for a planner, a builder and a reviewer.
	parallel := []ticket{file(w.repo, "One", ""), file(w.repo, "Two", ""), file(w.repo, "Three", "")}
	dear := file(other, "dear", "")
	serve := w.serve()

	status := w.await(dear.id, pipeline.StageBlocked)
	assert.Equal(t, "spent $2.50 of this issue's $2.50", status.Reason)
	require.Len(t, status.Ledger, 3)
	assert.Equal(t, pipeline.Charge{Step: status.Ledger[1].Step, Attempt: 1, Agent: "scripted", USD: 0.5, Failed: true}, status.Ledger[0])
	w.assertRefused("--budget", "unblock", dear.id)
	w.assertRefused("already spent", "retry", dear.id, "--budget", "2")
	w.run("retry", dear.id, "--budget", "10")
	assert.InDelta(t, 3.5, w.await(dear.id, pipeline.StageAwaitingApproval).CostUSD, 1e-9)

	var spent float64
	var waiting []ticket
	for _, issue := range parallel {
		status := w.awaitStatus(issue.id, func(s pipeline.Status) bool {
			return s.State == pipeline.StageAwaitingApproval || strings.Contains(s.Reason, "the daily budget of $4.00 is spent")
		})
		if spent += status.CostUSD; status.State == pipeline.StageQueued {
			waiting = append(waiting, issue)
		}
	}
	assert.InDelta(t, 4, spent, 1e-9)
	assert.InDelta(t, 4, w.defaultBudget().Purse.SpentUSD, 1e-9)
	w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return len(s.Active) == 0 })

	require.Zero(t, serve.stop())
	configure("20")
	w.serve()
	for _, issue := range waiting {
		w.run("unblock", issue.id)
	}
	for _, issue := range parallel {
		w.await(issue.id, pipeline.StageAwaitingApproval)
	}
	assert.InDelta(t, 9, w.defaultBudget().Purse.SpentUSD, 1e-9, "the day's spending did not outlive the restart")
}

func TestAUsageLimitIsWaitedOutOrPassedToTheFallback(t *testing.T) {
	t.Parallel()
	b, server := newBackstage(t), scene.GitHub(t)
	w := newWorld(t, server, nil, scripted.Agent{Planner: b.script(`
if first "$TITLE"; then
	case $TITLE in brief) lifts=$(($(date +%s) + 5));; *) lifts=$(($(date +%s) + 3600));; esac
	echo $lifts >"$B/$TITLE.lifts"; echo "Claude AI usage limit reached|$lifts"; exit 1
fi
date +%s >"$B/$TITLE.resumed"`)}, "")
	covered := server.NewRepo(t, scene.Files{"README.md": "Another.\n"})
	w.configure(withAgent(w.settings("require_approval: [plan]\nlimits: {max_active: 1, backoff: 100ms}"),
		"primary: {kind: command, fallback: scripted, command: "+quoted(w.agent.Command())+"}") +
		entry(covered, "require_approval: [commit]\nagent: primary"))
	long, brief, passedOn := file(w.repo, "long", ""), file(w.repo, "brief", ""), file(covered, "passed-on", "")
	w.serve()

	// They share one place, so the brief wait ends only if the long one holds none.
	assert.Empty(t, w.awaitReason(long, "usage limit reached").Signature)
	w.await(brief.id, pipeline.StageAwaitingApproval)
	lifts, err := strconv.Atoi(b.read("brief.lifts"))
	require.NoError(t, err)
	resumed, err := strconv.Atoi(b.read("brief.resumed"))
	require.NoError(t, err)
	assert.GreaterOrEqual(t, resumed, lifts)
	assert.Equal(t, 2, w.calls(brief, agent.Planner))
	w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return !slices.Contains(s.Active, long.id) })
	assert.Len(t, w.status(long.id).Ledger, 1)

	var agents []string
	for _, charge := range w.await(passedOn.id, pipeline.StageAwaitingApproval).Ledger {
		agents = append(agents, charge.Agent)
	}
	assert.Equal(t, []string{"primary", "scripted", "scripted", "scripted"}, agents)
}
