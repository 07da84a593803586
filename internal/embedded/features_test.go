package embedded

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"
)

func TestFeatures(t *testing.T) {
	opts := options(filepath.Join(t.TempDir(), "t.db"))
	opts.UIListen = "localhost:0"
	s := start(t, opts)
	c := dial(t, s.Address)
	runWaiters(t, c)

	t.Run("search attributes and summaries", func(t *testing.T) {
		_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
			ID: "described", TaskQueue: "waiters", StaticSummary: "Fix the typo",
			TypedSearchAttributes: temporal.NewSearchAttributes(colour.ValueSet("blue")),
		}, waiter)
		require.NoError(t, err)
		requireListed(t, c, `Colour="blue"`)
		description, err := c.DescribeWorkflow(t.Context(), "described", "")
		require.NoError(t, err)
		summary, err := description.GetStaticSummary()
		require.NoError(t, err)
		require.Equal(t, "Fix the typo", summary)
	})

	t.Run("many updates with start at once", func(t *testing.T) {
		var group errgroup.Group
		doubled := make([]int, 40)
		for n := range doubled {
			group.Go(func() error { return double(t.Context(), c, n, &doubled[n]) })
		}
		require.NoError(t, group.Wait())
		require.Equal(t, 78, doubled[39])
	})

	t.Run("schedules", func(t *testing.T) {
		_, err := c.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
			ID: "nightly", TriggerImmediately: true,
			Action: &client.ScheduleWorkflowAction{ID: "scheduled", Workflow: "tidy", TaskQueue: "idle"},
		})
		require.NoError(t, err)
		requireListed(t, c, `WorkflowType="tidy"`)
	})

	t.Run("priority and fairness order a backlog", func(t *testing.T) {
		order := drain(t, c, []temporal.Priority{
			{FairnessKey: "big"}, {FairnessKey: "big"}, {FairnessKey: "big"}, {FairnessKey: "big"}, {FairnessKey: "big"},
			{FairnessKey: "small"}, {FairnessKey: "urgent", PriorityKey: 1},
		})
		require.Equal(t, "urgent-6", order[0])
		require.Contains(t, order[1:4], "small-5")
	})

	t.Run("web UI", func(t *testing.T) { testUI(t, s.UIURL) })
}

func double(ctx context.Context, c client.Client, n int, result *int) error {
	handle, err := c.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: c.NewWithStartWorkflowOperation(client.StartWorkflowOptions{
			ID: "shared", TaskQueue: "waiters", WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, waiter),
		UpdateOptions: client.UpdateWorkflowOptions{UpdateName: "double", Args: []any{n}, WaitForStage: client.WorkflowUpdateStageCompleted},
	})
	if err != nil {
		return err
	}
	return handle.Get(ctx, result)
}

// drain queues a workflow for each priority, and lists the order in which they are handed out.
func drain(t *testing.T, c client.Client, priorities []temporal.Priority) []string {
	queue := &taskqueuepb.TaskQueue{Name: "backlog"}
	for i, priority := range priorities {
		id := fmt.Sprintf("%s-%d", priority.FairnessKey, i)
		_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: queue.Name, Priority: priority}, "queued")
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool {
		found, err := c.WorkflowService().DescribeTaskQueue(t.Context(), &workflowservice.DescribeTaskQueueRequest{
			Namespace: "default", TaskQueue: queue, TaskQueueType: enumspb.TASK_QUEUE_TYPE_WORKFLOW, ReportStats: true,
		})
		return err == nil && found.GetStats().GetApproximateBacklogCount() == int64(len(priorities))
	}, patience, 100*time.Millisecond)
	var order []string
	for range priorities {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		task, err := c.WorkflowService().PollWorkflowTaskQueue(ctx, &workflowservice.PollWorkflowTaskQueueRequest{Namespace: "default", TaskQueue: queue})
		cancel()
		require.NoError(t, err)
		order = append(order, task.GetWorkflowExecution().GetWorkflowId())
	}
	return order
}

func testUI(t *testing.T, root string) {
	const workflows = "/api/v1/namespaces/default/workflows"
	for _, c := range []struct {
		name, method, path, host, origin string
		status                           int
		body                             string
	}{
		{"page", "GET", "/namespaces/default/workflows", "", "", 200, "<html"},
		{"list", "GET", workflows, "", "", 200, "described"},
		{"tunnel", "GET", workflows, "localhost:9999", "", 200, "described"},
		{"rebound name", "GET", workflows, "other.example", "http://other.example", 403, "loopback"},
		{"other origin", "POST", workflows + "/described/signal/end", "", "http://localhost:1", 403, "other origins"},
		{"own origin", "POST", workflows + "/described/signal/end", "", root, 200, ""},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, root+c.path, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, c.status, response.StatusCode, "%s: %s", c.name, body)
		require.Contains(t, string(body), c.body, c.name)
	}
}
