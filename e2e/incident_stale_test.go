package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestIncidentStaleRepliesAndWrongLabelsMoveNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Planner: `echo "Invalid API key"; exit 1`}, "")
	blocked, ended := file(w.repo, "Stays blocked", ""), file(w.repo, "Stays cancelled", "")
	// Each read is answered as it first was: both issues newly labelled, and untouched by drover.
	var lists atomic.Int32
	var fresh atomic.Bool
	w.repo.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if strings.HasSuffix(call.Path, "/issues") {
			lists.Add(1)
		}
		if fresh.Load() || strings.HasSuffix(call.Path, "/comments") {
			return githubfake.NoFault
		}
		return githubfake.StaleRead
	})
	awaitPolls := func() {
		enough := lists.Load() + 4
		eventually(t, func() bool { return lists.Load() >= enough }, func() string { return "drover does not poll" })
	}
	serve := w.serve()
	before := w.await(blocked.id, pipeline.StageBlocked)
	w.await(ended.id, pipeline.StageBlocked)
	w.run("cancel", ended.id)
	cancelled := w.await(ended.id, pipeline.StageCancelled)

	require.Zero(t, serve.stop())
	w.serve() // a new poller knows nothing but the stale list
	awaitPolls()
	fresh.Store(true)
	w.repo.Label(scene.Maintainer, ended.number, string(pipeline.LabelQueued))
	w.repo.Unlabel(scene.Maintainer, blocked.number, string(pipeline.LabelBlocked))
	w.repo.Label(scene.Maintainer, blocked.number, string(pipeline.LabelWorking))
	labels := func() []string { return slices.Sorted(slices.Values(w.repo.Issue(blocked.number).Labels)) }
	eventually(t, func() bool { return slices.Equal(labels(), []string{"drover", string(pipeline.LabelBlocked)}) },
		func() string { return fmt.Sprint("the labels are still ", labels()) })
	awaitPolls()

	after := w.status(blocked.id)
	assert.Equal(t, before.Run, after.Run)
	assert.Equal(t, before.Path, after.Path)
	assert.Equal(t, cancelled.Run, w.status(ended.id).Run)
	assert.Equal(t, 1, w.calls(blocked, agent.Planner))
	assert.Equal(t, 1, w.calls(ended, agent.Planner))
}
