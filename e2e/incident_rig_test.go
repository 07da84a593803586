package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// backstage is a folder through which a test and its scripts, in the host sandbox, talk to each other.
type backstage struct {
	t   *testing.T
	dir string
}

func newBackstage(t *testing.T) backstage { return backstage{t, t.TempDir()} }

// script puts these before a snippet:
//
//	$B          the folder
//	$TITLE      the issue's title, for an agent
//	first NAME  succeeds once
//	cue NAME    waits, visibly alive, until the test gives that cue
//	stray NAME  leaves an orphan that would outlive its parent, and writes down its pid
func (b backstage) script(snippet string) string {
	return fmt.Sprintf(`B='%s'
TITLE=$(sed -n 's/.*"issue":{"number":[0-9]*,"title":"\([^"]*\)".*/\1/p' "${DROVER_REQUEST:-/dev/null}")
first() { mkdir "$B/$1.once" 2>/dev/null; }
cue() { until [ -e "$B/$1" ]; do echo waiting; sleep 0.3; done; }
stray() { (sleep 600 >/dev/null 2>&1 & echo $! >"$B/$1"); }
%s`, b.dir, snippet)
}

func (b backstage) cue(name string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, name), nil, 0o600))
}

// read waits for a script to have written a file, and returns its text.
func (b backstage) read(name string) string {
	b.t.Helper()
	var text []byte
	eventually(b.t, func() bool {
		text, _ = os.ReadFile(filepath.Join(b.dir, name))
		return len(text) > 0
	}, func() string { return "no script wrote " + name })
	return strings.TrimSpace(string(text))
}

// strayIsGone reports whether the orphan that a script left has ended.
func (b backstage) strayIsGone(name string) bool {
	pid, err := strconv.Atoi(b.read(name))
	require.NoError(b.t, err)
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// setbacksIn lists the failed attempts on an issue's path.
func setbacksIn(status pipeline.Status) []pipeline.Visit {
	return slices.DeleteFunc(slices.Clone(status.Timeline), func(v pipeline.Visit) bool {
		return v.Stage != pipeline.StageWorkerError && v.Stage != pipeline.StageWorkerTimeout
	})
}

func (d *drover) awaitReason(issue ticket, words string) pipeline.Status {
	d.t.Helper()
	return d.awaitStatus(issue.id, func(s pipeline.Status) bool { return strings.Contains(s.Reason, words) })
}

func (d *drover) awaitRepo(repo string, condition func(protocol.RepoStatus) bool) (status protocol.RepoStatus) {
	d.t.Helper()
	var err error
	eventually(d.t, func() bool {
		status, err = d.temporal().RepoStatus(d.t.Context(), repo)
		return err == nil && condition(status)
	}, func() string { return fmt.Sprint(quoted(status), err) })
	return status
}

func (d *drover) defaultBudget() (state protocol.BudgetState) {
	d.t.Helper()
	answer, err := d.temporal().Temporal.QueryWorkflow(d.t.Context(), protocol.BudgetID("default"), "", protocol.StatusQuery)
	require.NoError(d.t, err)
	require.NoError(d.t, answer.Get(&state))
	return state
}

func (d *drover) eventsOf(issue ticket) (events []*historypb.HistoryEvent) {
	d.t.Helper()
	history := d.temporal().Temporal.GetWorkflowHistory(d.t.Context(), issue.id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for history.HasNext() {
		event, err := history.Next()
		require.NoError(d.t, err)
		events = append(events, event)
	}
	return events
}

// scheduling finds the first time that an activity was asked for.
func (d *drover) scheduling(issue ticket, activity string) *historypb.HistoryEvent {
	d.t.Helper()
	events := d.eventsOf(issue)
	i := slices.IndexFunc(events, func(e *historypb.HistoryEvent) bool {
		return e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == activity
	})
	require.NotEqual(d.t, -1, i, "%s was never scheduled", activity)
	return events[i]
}

// awaitHeartbeat waits until Temporal has had a heartbeat that meets a condition.
func (d *drover) awaitHeartbeat(issue ticket, condition func(activities.Progress) bool) {
	d.t.Helper()
	var progress activities.Progress
	eventually(d.t, func() bool {
		described, _ := d.temporal().Temporal.DescribeWorkflowExecution(d.t.Context(), issue.id, "")
		for _, pending := range described.GetPendingActivities() {
			progress = activities.Progress{}
			require.NoError(d.t, converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &progress))
			if condition(progress) {
				return true
			}
		}
		return false
	}, func() string { return "the last heartbeat: " + quoted(progress) })
}

func (d *drover) awaitCheckpoint(issue ticket, path string) {
	d.t.Helper()
	d.awaitHeartbeat(issue, func(p activities.Progress) bool {
		return p.Checkpoint != nil && slices.Contains(p.Checkpoint.Change.Stat.Paths, path)
	})
}

// withAgent adds an entry to the agents of a world's settings.
func withAgent(settings, agent string) string {
	return strings.Replace(settings, "agents:\n", "agents:\n  "+agent+"\n", 1)
}

// awaitNoWorkspace waits until no attempt's files are left.
func (d *drover) awaitNoWorkspace() {
	d.t.Helper()
	var left []string
	eventually(d.t, func() bool {
		left, _ = filepath.Glob(filepath.Join(d.dataDir(), "work", "*"))
		return len(left) == 0
	}, func() string { return fmt.Sprint("left behind: ", left) })
}
