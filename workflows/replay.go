package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sort"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// Replayed is what this build makes of one run's history. Its JSON is a public interface.
type Replayed struct {
	Workflow string `json:"workflow"`
	ID       string `json:"id"`
	Run      string `json:"run"`
	// Continues is the run that continued as this one.
	Continues string `json:"continues,omitempty"`
	Events    int    `json:"events"`
	// Timeline is empty for any workflow but an Issue. It ends where the replay diverges.
	Timeline   []Moment    `json:"timeline"`
	Divergence *Divergence `json:"divergence"`
}

// Divergence is the first workflow task in which this build does something else than the history records.
type Divergence struct {
	// Event is the id of the event that started the task.
	Event int64 `json:"event"`
	// Recorded lists what the task did then.
	Recorded []string `json:"recorded"`
	// Cause is the Temporal SDK's account.
	Cause string `json:"cause"`
}

// Replay runs a history through this build's workflow code. It needs no server, and runs no activity.
func Replay(history *historypb.History) (Replayed, error) {
	events := history.GetEvents()
	if len(events) == 0 || events[0].GetWorkflowExecutionStartedEventAttributes() == nil {
		return Replayed{}, errors.New("the history does not begin with the start of a workflow; export all of it, oldest event first")
	}
	for i, event := range events {
		if event.GetEventId() != int64(i+1) {
			return Replayed{}, fmt.Errorf("the history lacks event %d; export all of it, with no filter", i+1)
		}
	}
	started := events[0].GetWorkflowExecutionStartedEventAttributes()
	replayed := Replayed{
		Workflow: started.GetWorkflowType().GetName(), ID: started.GetWorkflowId(), Run: started.GetOriginalExecutionRunId(),
		Continues: started.GetContinuedExecutionRunId(), Events: len(events), Timeline: []Moment{},
	}
	known := []string{
		protocol.IssueWorkflow, protocol.RepoWorkflow, protocol.BudgetWorkflow, protocol.LaneWorkflow, protocol.LessonsWorkflow, protocol.ConsolidateWorkflow,
	}
	if !slices.Contains(known, replayed.Workflow) {
		return Replayed{}, fmt.Errorf("the history is of a workflow of type %q, and drover's are %s", replayed.Workflow, pipeline.List(known))
	}
	tasks := completedTasks(events)
	if len(tasks) == 0 {
		return replayed, nil
	}
	through := func(task int) ([]Moment, error) { return replay(replayed.ID, events[:tasks[task].end]) }
	timeline, err := through(len(tasks) - 1)
	if err != nil {
		// The SDK's error seldom says where, so look for the shortest part of the history that fails.
		first := sort.Search(len(tasks)-1, func(task int) bool {
			_, err := through(task)
			return err != nil
		})
		_, cause := through(first)
		task := tasks[first]
		replayed.Divergence = &Divergence{Event: task.started, Recorded: task.did, Cause: pipeline.Clip(cmp.Or(cause, err).Error(), pipeline.MaxText)}
		timeline = slices.DeleteFunc(timeline, func(m Moment) bool { return int64(m.Event) >= task.started })
	}
	replayed.Timeline = append(replayed.Timeline, timeline...)
	return replayed, nil
}

func replay(id string, events []*historypb.HistoryEvent) ([]Moment, error) {
	w := &witness{}
	// A breakpoint, like a busy machine, would look like a deadlock.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		Interceptors: []interceptor.WorkerInterceptor{w}, DisableDeadlockDetection: true,
	})
	if err != nil {
		return nil, err
	}
	Register(replayer)
	err = replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &historypb.History{Events: events},
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: id}})
	return w.timeline, err
}

// completedTask is a workflow task, whose commands are recorded up to the event with the id end.
type completedTask struct {
	started, end int64
	did          []string
}

func completedTasks(events []*historypb.HistoryEvent) []completedTask {
	var tasks []completedTask
	open := false
	for _, event := range events {
		switch {
		case event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			started := event.GetWorkflowTaskCompletedEventAttributes().GetStartedEventId()
			tasks, open = append(tasks, completedTask{started: started, end: event.GetEventId(), did: []string{}}), true
		case open && isCommand(event):
			task := &tasks[len(tasks)-1]
			name := event.GetEventType().String() + " " + event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()
			task.end, task.did = event.GetEventId(), append(task.did, strings.TrimSpace(name))
		default:
			open = false
		}
	}
	return tasks
}

// isCommand reports whether the workflow itself caused an event. All but those of updates name the task that did.
func isCommand(event *historypb.HistoryEvent) bool {
	message := event.ProtoReflect()
	attributes := message.WhichOneof(message.Descriptor().Oneofs().ByName("attributes"))
	return attributes != nil && attributes.Message().Fields().ByName("workflow_task_completed_event_id") != nil ||
		event.GetWorkflowExecutionUpdateAcceptedEventAttributes() != nil || event.GetWorkflowExecutionUpdateCompletedEventAttributes() != nil
}
