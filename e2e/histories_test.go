package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/gitrepo"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// historyAgent knows each path by a file of that name in the repository.
var historyAgent = scripted.Agent{
	Builder: `if [ -e blocked ] && ! prompt_has 'widgets are back'; then echo 'out of widgets' >&2; exit 1; fi
echo built >work.txt`,
	Reviewer: `if [ -e repair ] && ! grep -q 'round 2' work.txt; then object 'It needs more.' work.txt; fi`,
	Applier:  `echo "repaired in round $ROUND" >work.txt; fixed work.txt repaired`,
	CostUSD:  0.25,
}

// historyPath is one way through the pipeline, in a repository of its own.
type historyPath struct {
	name, settings string
	// drive does what people and CI do on the way.
	drive func(d *drover, repo *scene.Scene, issue ticket)
	// through are states that the issue passes in this order. It ends in the last.
	through []pipeline.Stage
}

var historyPaths = []historyPath{
	{name: "clean", through: []pipeline.Stage{"intake", "survey", "draft", "build", "inspect", "publish", "merge", "merged"}},
	{
		name: "repair", settings: "gates: [{name: test, run: '! grep -s built work.txt'}]",
		through: []pipeline.Stage{"build", "inspect", "apply", "inspect", "apply", "inspect", "publish", "merged"},
	},
	{
		name: "blocked", through: []pipeline.Stage{"worker_error", "worker_error", "worker_error", "blocked", "build", "merged"},
		drive: func(d *drover, _ *scene.Scene, issue ticket) {
			d.await(issue.id, pipeline.StageBlocked)
			signalAsMaintainer(d, issue.id, pipeline.Decision{Kind: pipeline.Unblock, Note: "The widgets are back."})
			d.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.State != pipeline.StageBlocked })
		},
	},
	{
		name: "approval", settings: "require_approval: [plan, merge]",
		through: []pipeline.Stage{"draft", "awaiting_approval", "build", "awaiting_review", "merge", "merged"},
		drive: func(d *drover, _ *scene.Scene, issue ticket) {
			approveAsMaintainer(d, issue)
			approveAsMaintainer(d, issue)
		},
	},
	{
		name: "ci", settings: "ci: {checks: [build]}",
		through: []pipeline.Stage{"publish", "awaiting_ci", "apply", "publish", "awaiting_ci", "merged"},
		drive: func(d *drover, repo *scene.Scene, issue ticket) {
			red := d.await(issue.id, pipeline.StageAwaitingCI).Change.Head
			repo.Status(red, forge.Check{Name: "build", State: forge.Failed, Description: "work.txt is wrong"})
			repaired := d.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Change.Head != red && s.State == pipeline.StageAwaitingCI })
			repo.Status(repaired.Change.Head, forge.Check{Name: "build", State: forge.Passed})
		},
	},
	{
		name: "conflict", settings: "require_approval: [merge]",
		through: []pipeline.Stage{"awaiting_review", "apply", "inspect", "publish", "awaiting_review", "merged"},
		drive: func(d *drover, repo *scene.Scene, issue ticket) {
			first := d.await(issue.id, pipeline.StageAwaitingReview).Change.ID
			repo.Push(scene.DefaultBranch, scene.Files{"work.txt": "someone else's\n"})
			require.NoError(d.t, d.temporal().Sync(d.t.Context(), d.id(issue.id)))
			d.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Change.ID != first })
			approveAsMaintainer(d, issue)
		},
	},
	{
		name: "cancel", settings: "require_approval: [push]", through: []pipeline.Stage{"inspect", "awaiting_approval", "cancelled"},
		drive: func(d *drover, _ *scene.Scene, issue ticket) {
			d.await(issue.id, pipeline.StageAwaitingApproval)
			require.NoError(d.t, d.temporal().Temporal.CancelWorkflow(d.t.Context(), issue.id, ""))
		},
	},
}

func signalAsMaintainer(d *drover, id string, decision pipeline.Decision) {
	d.t.Helper()
	decision.By = scene.Maintainer
	require.NoError(d.t, d.temporal().Temporal.SignalWorkflow(d.t.Context(), id, "", string(decision.Kind), decision))
}

func approveAsMaintainer(d *drover, issue ticket) {
	d.t.Helper()
	request := d.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Approval != nil && s.NeedsPerson() }).Approval
	decided, err := d.temporal().Decide(d.t.Context(), d.id(issue.id), pipeline.Decision{Kind: pipeline.Approve, ID: request.ID, By: scene.Maintainer})
	require.NoError(d.t, err)
	require.Empty(d.t, decided.Refused)
}

func TestHistoriesOfIssuesAndKeepers(t *testing.T) {
	t.Parallel()
	server := scene.GitHub(t)
	settings := "agents:\n  scripted: {kind: command, command: " + quoted(historyAgent.Command()) + "}\n" + usual + "repos:\n"
	var repos []*scene.Scene
	var issues []ticket
	for _, path := range historyPaths {
		repo := server.NewRepo(t, scene.Files{path.name: "\n"})
		repos, issues = append(repos, repo), append(issues, file(repo, "Take the path: "+path.name, ""))
		settings += entry(repo, path.settings)
	}
	d := newDrover(t, settings, repos[0].Env())
	d.serve()

	for i, path := range historyPaths {
		if path.drive != nil {
			path.drive(d, repos[i], issues[i])
		}
	}
	for i, path := range historyPaths {
		status := d.await(issues[i].id, path.through[len(path.through)-1])
		assertPassedThrough(t, status.Path, path.through)
		replayed := recordHistory(d, "issue-"+path.name, issues[i].id)
		assert.Equal(t, status.Path, replayedStates(replayed), "the replay of %s", path.name)
		assert.Len(t, replayedDecisions(replayed), len(status.Decisions), "the replay of %s", path.name)
	}

	repaired := repos[1].Name
	for _, kind := range []pipeline.DecisionKind{protocol.PauseDecision, protocol.ResumeDecision} {
		decided, err := d.temporal().DecideRepo(t.Context(), repaired, pipeline.Decision{Kind: kind, By: scene.Maintainer})
		require.NoError(t, err)
		require.Empty(t, decided.Refused)
	}
	assert.Empty(t, keeperStatus[protocol.RepoStatus](d, protocol.RepoID(repaired)).Active)
	assert.Empty(t, keeperStatus[protocol.BudgetState](d, protocol.BudgetID("default")).Leases.Held)
	assert.Empty(t, keeperStatus[protocol.LaneState](d, protocol.LaneID(repaired, scene.DefaultBranch)).Leases.Held)
	assert.NotZero(t, keeperStatus[protocol.LessonsState](d, protocol.LessonsID(repaired)).Book)
	recordHistory(d, "repo", protocol.RepoID(repaired))
	recordHistory(d, "budget", protocol.BudgetID("default"))
	recordHistory(d, "lane", protocol.LaneID(repaired, scene.DefaultBranch))
	recordHistory(d, "lessons", protocol.LessonsID(repaired))
}

func TestHistoriesOfATaskFile(t *testing.T) {
	t.Parallel()
	repo := gitrepo.New(t, gitrepo.Files{"README.md": "A sample.\n"})
	d := newDrover(t, "agents:\n  scripted: {kind: command, command: "+quoted(historyAgent.Command())+"}\n")
	d.write("TASK.md", "# Take the path: task\n")
	d.serve()

	d.run("run", "TASK.md", "--repo", repo.Dir, "--agent", "scripted", "--sandbox", "host", "--gate", "true")

	assert.Equal(t, "built", repo.Git("show", "drover/1:work.txt"))
	var listed []pipeline.Summary
	eventually(t, func() bool {
		listed = decode[[]pipeline.Summary](t, d.run("list", "--json"))
		return len(listed) == 1
	}, func() string { return quoted(listed) })
	status := d.await(listed[0].Issue, pipeline.StageDelivered)
	assert.Equal(t, status.Path, replayedStates(recordHistory(d, "issue-task", status.Issue)))
}

func keeperStatus[T any](d *drover, id string) (status T) {
	d.t.Helper()
	answer, err := d.temporal().Temporal.QueryWorkflow(d.t.Context(), id, "", protocol.StatusQuery)
	require.NoError(d.t, err, id)
	require.NoError(d.t, answer.Get(&status))
	return status
}

func assertPassedThrough(t *testing.T, path, states []pipeline.Stage) {
	t.Helper()
	rest := path
	for _, state := range states {
		at := slices.Index(rest, state)
		if !assert.GreaterOrEqual(t, at, 0, "the path %v does not pass through %v", path, states) {
			return
		}
		rest = rest[at+1:]
	}
}
