package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/datadir"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox/cache"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func (d *drover) readyWorker(queues string) *process {
	d.t.Helper()
	p := d.start("worker", "--queues", queues)
	p.awaitOutput(" ready ")
	return p
}

func TestIncidentWorkersShareADataDirectoryThatHealsItself(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: b.script(`
touch "$B/running.$ISSUE"; ls "$B" | grep -c '^running' >>"$B/at-once"
cue go; git fsck --no-dangling; echo done >"issue-$ISSUE.txt"; rm "$B/running.$ISSUE"`)}, "")
	w.configure("slots: {agents: 1}\n" + w.settings("gates: [{name: test, run: test -f README.md}]"))
	dir, err := datadir.Open(w.dataDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(dir.Work(), "attempt-of-a-dead-worker", "workspace"), 0o700))
	oversized, err := cache.Borrow(dir.Caches(), "oversized")
	require.NoError(t, err)
	sparse, err := os.Create(filepath.Join(oversized.Dir, "sparse"))
	require.NoError(t, err)
	require.NoError(t, sparse.Truncate(cache.Limit+1))
	require.NoError(t, sparse.Close())
	require.NoError(t, oversized.Close())

	issues := []ticket{file(w.repo, "One", ""), file(w.repo, "Two", ""), file(w.repo, "Three", "")}
	w.readyWorker("control,agents,gates")
	w.readyWorker("control,agents,gates")
	// With one slot each, two builders at once are one on each worker.
	eventually(t, func() bool { return len(strings.Fields(b.read("at-once"))) >= 2 }, func() string { return "only one worker builds" })
	b.cue("go")
	for _, issue := range issues {
		assert.Empty(t, setbacksIn(w.await(issue.id, pipeline.StageMerged)))
	}
	assert.Equal(t, "2", slices.Max(strings.Fields(b.read("at-once"))))
	w.awaitNoWorkspace()
	assert.NoDirExists(t, oversized.Dir)

	packs, err := filepath.Glob(filepath.Join(dir.Mirrors(), "*.git", "objects", "pack", "*.pack"))
	require.NoError(t, err)
	require.NotEmpty(t, packs)
	for _, pack := range packs {
		require.NoError(t, os.Remove(pack))
		require.NoError(t, os.WriteFile(pack, []byte("not a pack"), 0o600))
	}
	assert.Empty(t, setbacksIn(w.await(file(w.repo, "After the damage", "").id, pipeline.StageMerged)))
	assert.Len(t, strings.Fields(w.repo.Git().Output("ls-tree", "--name-only", scene.DefaultBranch)), 5)
}

func TestIncidentARestartKeepsFilesAndConversation(t *testing.T) {
	t.Parallel()
	parts.Program(t, "claude")
	b := newBackstage(t)
	var restarts atomic.Int32
	llm := model.Start(t, func(c model.Call) model.Reply {
		if n := restarts.Load(); n < 2 {
			// Only a conversation that has run the first command holds its sum.
			return c.Step(model.Shell(fmt.Sprintf("echo sum-$((%d+100))", n)),
				model.Shell(b.script(fmt.Sprintf("echo kept >part-%d.txt; stray part-%[1]d; sleep 600", n))))
		}
		return model.Answer(agent.Build{Summary: "Finished."})
	})
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
	w.env = append(w.env, "ANTHROPIC_API_KEY=made-up-model-key")
	w.configure(withAgent(w.settings("roles: {builder: claude}\nlimits: {heartbeat: 15s}\nrequire_approval: [commit]"),
		"claude: {kind: claude, base_url: "+llm.URL+"}"))
	issue := file(w.repo, "A long job", "")

	serve := w.serve()
	b.read("part-0")
	w.run("steer", issue.id, "-m", "Mind the gap.")
	require.Zero(t, serve.stop())
	assert.True(t, b.strayIsGone("part-0"))

	restarts.Add(1)
	serve = w.serve()
	w.awaitCheckpoint(issue, "part-1.txt")
	serve.kill()
	eventually(t, func() bool { return b.strayIsGone("part-1") }, func() string { return "a killed worker left a process" })

	restarts.Add(1)
	w.serve()
	status := w.await(issue.id, pipeline.StageAwaitingApproval)

	assert.Equal(t, []string{"part-0.txt", "part-1.txt"}, status.Change.Stat.Paths)
	calls := llm.Calls()
	last := calls[len(calls)-1]
	assert.True(t, last.Resumed)
	for _, remembered := range []string{"A long job", "sum-100", "sum-101"} {
		assert.Contains(t, last.Body, remembered)
	}
	assert.Contains(t, last.Prompt, "Mind the gap.")
	assert.Equal(t, 1, w.calls(issue, agent.Planner))
	cutShort := slices.DeleteFunc(status.Ledger, func(c pipeline.Charge) bool { return !c.Failed || c.USD == 0 })
	assert.GreaterOrEqual(t, len(cutShort), 2, "the drained and the killed attempt both cost money")
	assert.Empty(t, status.Signature, "a restart counted against the breaker")
	w.awaitNoWorkspace()
}

func TestIncidentAFrozenWorkerThatComesBackPublishesNothing(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: b.script(`
if first build; then echo kept >early.txt; cue thaw; echo stale >late.txt; built; echo done >"$B/late"; else echo fresh >timely.txt; fi`)}, "")
	w.configure("slots: {agents: 1}\n" + w.settings("limits: {heartbeat: 15s}\nrequire_approval: [commit]"))
	issue := file(w.repo, "Outlives a worker", "")
	w.readyWorker("control,gates")
	frozen := w.readyWorker("agents")
	w.awaitCheckpoint(issue, "early.txt")

	frozen.signal(syscall.SIGSTOP)
	t.Cleanup(func() { frozen.signal(syscall.SIGCONT) })
	w.readyWorker("agents")
	waiting := w.await(issue.id, pipeline.StageAwaitingApproval)
	assert.Contains(t, setbacksIn(waiting)[0].Note, "heartbeats")
	b.cue("thaw")
	b.read("late")
	frozen.signal(syscall.SIGCONT)
	w.awaitNoWorkspace()

	w.run("approve", issue.id, "--id", waiting.Approval.ID)
	w.await(issue.id, pipeline.StageMerged)
	assert.Equal(t, []string{"README.md", "early.txt", "timely.txt"}, strings.Fields(w.repo.Git().Output("ls-tree", "--name-only", scene.DefaultBranch)))
}
