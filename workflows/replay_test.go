package workflows

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

const historiesFolder = "testdata/histories"

func storedHistory(t *testing.T, name string) *historypb.History {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(historiesFolder, name))
	require.NoError(t, err)
	history, err := client.HistoryFromJSON(strings.NewReader(string(text)), client.HistoryJSONOptions{})
	require.NoError(t, err)
	return history
}

func TestStoredHistoriesReplay(t *testing.T) {
	files, err := os.ReadDir(historiesFolder)
	require.NoError(t, err)
	var covered []string
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			replayed, err := Replay(storedHistory(t, file.Name()))
			require.NoError(t, err)
			covered = append(covered, replayed.Workflow)
			require.Nil(t, replayed.Divergence, "this change would strand running workflows; guard it with workflow.GetVersion")
			if replayed.Workflow == protocol.IssueWorkflow {
				assert.Equal(t, pipeline.StageIntake, replayed.Timeline[0].State)
				assert.True(t, replayed.Timeline[len(replayed.Timeline)-1].State.Ended())
			}
		})
	}
	assert.Subset(t, covered, []string{protocol.IssueWorkflow, protocol.RepoWorkflow, protocol.BudgetWorkflow, protocol.LaneWorkflow, protocol.LessonsWorkflow})
}

func TestATamperedHistoryDivergesWhereItWasChanged(t *testing.T) {
	events := storedHistory(t, "issue-repair.json").GetEvents()
	tasks := completedTasks(events)
	for _, name := range []string{"Observe", "Apply", "Merge", "Archive"} {
		t.Run(name, func(t *testing.T) {
			history := storedHistory(t, "issue-repair.json")
			at := slices.IndexFunc(history.Events, func(event *historypb.HistoryEvent) bool {
				return event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == name
			})
			require.Positive(t, at)
			history.Events[at].GetActivityTaskScheduledEventAttributes().ActivityType.Name = "Other"

			replayed, err := Replay(history)

			require.NoError(t, err)
			require.NotNil(t, replayed.Divergence)
			task := tasks[slices.IndexFunc(tasks, func(task completedTask) bool { return task.end > int64(at) })]
			assert.Equal(t, task.started, replayed.Divergence.Event)
			assert.Contains(t, replayed.Divergence.Recorded, "ActivityTaskScheduled Other")
			for _, moment := range replayed.Timeline {
				assert.Less(t, int64(moment.Event), task.started)
			}
		})
	}
}

func TestAChangedResultLeadsElsewhere(t *testing.T) {
	history := storedHistory(t, "issue-clean.json")
	for _, event := range history.Events {
		for _, payload := range event.GetActivityTaskCompletedEventAttributes().GetResult().GetPayloads() {
			payload.Data = []byte(strings.Replace(string(payload.Data), `"verdict":"ready"`, `"verdict":"needs_info"`, 1))
		}
	}

	replayed, err := Replay(history)

	require.NoError(t, err)
	require.NotNil(t, replayed.Divergence)
	assert.Equal(t, pipeline.StageDraft, replayed.Timeline[len(replayed.Timeline)-1].State)
}

// A running issue's history can end at any event.
func TestEveryBeginningOfAHistoryReplays(t *testing.T) {
	events := storedHistory(t, "issue-approval.json").GetEvents()
	for _, task := range completedTasks(events) {
		replayed, err := Replay(&historypb.History{Events: events[:min(int(task.end)+1, len(events))]})
		require.NoError(t, err)
		require.Nil(t, replayed.Divergence, "through event %d", task.end)
	}
}

func TestAFilteredHistoryIsRefused(t *testing.T) {
	history := storedHistory(t, "issue-clean.json")
	history.Events = slices.Delete(history.Events, 6, 7)

	_, err := Replay(history)

	assert.ErrorContains(t, err, "lacks event 7")
}
