package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// BenchmarkCleanIssue counts all that one webhook sets off, with no poll in between.
func BenchmarkCleanIssue(b *testing.B) {
	// An issue that ends within two seconds skips the first status comment, which no real one does.
	w := newBench(b, scene.GitHub(b), scripted.Agent{Planner: "sleep 3"}, "poll: 1h\n"+gateSetting, "")
	var before githubfake.Counts
	var issue ticket
	for range 2 { // the first fills the caches that all of a repository's issues share
		issue = file(w.repo, "Add a note", "")
		before = w.repo.Fake.Counts()
		require.Equal(b, http.StatusAccepted, deliver(b, w.hookURL(), hookSecret, w.repo, fmt.Sprintf(`"issue": {"number": %d}`, issue.number)))
		w.await(issue.id, pipeline.StageMerged)
		time.Sleep(10 * time.Second)
	}
	after := w.repo.Fake.Counts()
	addFigure("charged GitHub calls for one clean issue", float64(after.Charged-before.Charged), 40, "", "and %d free 304s", after.Free-before.Free)
	addFigure("  of which writes", float64(after.Writes-before.Writes), 12, "", "the push included")
	addFigure("model runs for one clean issue", float64(len(w.agent.Calls(b)))/2, 4, "", "with two reviewers")

	histories, err := w.temporal().Histories(b.Context(), issue.id)
	require.NoError(b, err)
	require.Len(b, histories, 1)
	addFigure("history of one clean issue", float64(len(histories[0].GetEvents())), 400, " events", "")
	addFigure("  its size", float64(proto.Size(histories[0]))/1e3, 300, " KB", "")
}

func BenchmarkModelRunsAfterARestartAndAMovedBase(b *testing.B) {
	l := newLane(b, scene.GitHub(b), 1, scripted.Agent{}, benchGate)
	before := len(l.agent.Calls(b))
	l.serving.kill()
	l.repo.Push(scene.DefaultBranch, scene.Files{"unrelated.txt": "Another change.\n"})
	l.serve()
	l.approveAll()
	l.await(l.issues[0].id, pipeline.StageMerged)
	addFigure("model runs for a kill, a restart and a move of the base", float64(len(l.agent.Calls(b))-before), 0, "", "")
}

// BenchmarkIdleHour runs an hour's polls at forty times the speed. The poller's whole schedule is counted in polls.
func BenchmarkIdleHour(b *testing.B) {
	const count, pollsInAnHour = 100, 360
	w := newBench(b, scene.GitHub(b), scripted.Agent{}, "poll: 250ms\nrequire_approval: [merge]\n"+gateSetting, "")
	w.repo.Fake.SetQuota(1e9, time.Now().Add(24*time.Hour))
	label(w.repo, open(w.repo, count)...)
	w.awaitEntries(pipeline.StageAwaitingReview, count)
	time.Sleep(90 * time.Second) // for a minute after a change, the poller reads further back

	var lists atomic.Int32
	w.repo.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if strings.HasSuffix(call.Path, "/issues") && strings.Contains(call.Query, "state=all") {
			lists.Add(1)
		}
		return githubfake.NoFault
	})
	before := w.repo.Fake.Counts()
	eventually(b, func() bool { return lists.Load() >= pollsInAnHour }, func() string { return "polling has stopped" })
	after := w.repo.Fake.Counts()
	charged := after.Charged - before.Charged
	addFigure("charged GitHub calls in an idle hour, 100 issues waiting", float64(charged), 30, "", "")
	addFigure("  with the free 304s", float64(charged+after.Free-before.Free), 2000, "", "")
}
