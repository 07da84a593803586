package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/workflows"
)

// replayOutput is what `drover replay --json` prints.
type replayOutput struct {
	Diverged bool                 `json:"diverged"`
	Runs     []workflows.Replayed `json:"runs"`
}

func replayedStates(replayed replayOutput) (states []pipeline.Stage) {
	for _, run := range replayed.Runs {
		for _, moment := range run.Timeline {
			if moment.Decision == nil {
				states = append(states, moment.State)
			}
		}
	}
	return states
}

func replayedDecisions(replayed replayOutput) (decisions []pipeline.Decided) {
	for _, run := range replayed.Runs {
		for _, moment := range run.Timeline {
			if moment.Decision != nil {
				decisions = append(decisions, *moment.Decision)
			}
		}
	}
	return decisions
}

// recordHistory replays a workflow's history from a file, which is kept if DROVER_TEST_RECORD names a folder.
// One that is there already stays, since it stands for the workflows that users have running.
func recordHistory(d *drover, name, id string) replayOutput {
	t := d.t
	t.Helper()
	histories, err := d.temporal().Histories(t.Context(), id)
	require.NoError(t, err)
	require.Len(t, histories, 1)
	text := portableHistory(d, histories[0])
	replayed := decode[replayOutput](t, d.run("replay", "--json", d.write(name+".json", text)))
	require.False(t, replayed.Diverged)
	folder := os.Getenv("DROVER_TEST_RECORD")
	kept := filepath.Join(folder, name+".json")
	if _, err := os.Stat(kept); folder != "" && err != nil && !t.Failed() {
		require.NoError(t, os.WriteFile(kept, []byte(text), 0o644))
	}
	return replayed
}

// unreplayedFields name the machine or add bulk, and a replay reads none of them.
var unreplayedFields = map[protoreflect.Name]bool{
	"identity": true, "worker_version": true, "binary_checksum": true, "prev_auto_reset_points": true, "stack_trace": true,
	"task_id": true, "request_id": true, "user_metadata": true, "header": true, "history_size_bytes": true,
}

// portableHistory writes one event to a line, with nothing of this machine in it.
func portableHistory(d *drover, history *historypb.History) string {
	t := d.t
	host, err := os.Hostname()
	require.NoError(t, err)
	folders := regexp.MustCompile(regexp.QuoteMeta(filepath.Dir(d.dir)) + "|" + regexp.QuoteMeta(binary))
	// Workers and their sticky queues are named PID@HOST and HOST:UUID.
	worker := regexp.MustCompile("@" + regexp.QuoteMeta(host) + "|" + regexp.QuoteMeta(host) + ":[0-9a-f]{8}-")
	var lines [][]byte
	for _, event := range history.GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			scheduled.Input, scheduled.RetryPolicy = nil, nil
		}
		if scheduled := event.GetWorkflowTaskScheduledEventAttributes(); scheduled != nil {
			scheduled.TaskQueue = nil
		}
		require.NoError(t, protorange.Range(event.ProtoReflect(), func(at protopath.Values) error {
			message, ok := at.Index(-1).Value.Interface().(protoreflect.Message)
			if !ok {
				return nil
			}
			message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
				switch content := value.Interface().(type) {
				case string:
					message.Set(field, protoreflect.ValueOfString(folders.ReplaceAllString(content, "/test")))
				case []byte:
					require.NotRegexp(t, worker, string(content))
					message.Set(field, protoreflect.ValueOfBytes(folders.ReplaceAll(content, []byte("/test"))))
				}
				if unreplayedFields[field.Name()] {
					message.Clear(field)
				}
				return true
			})
			return nil
		}))
		spaced, err := protojson.Marshal(event)
		require.NoError(t, err)
		var line bytes.Buffer
		require.NoError(t, json.Compact(&line, spaced))
		require.NotRegexp(t, worker, line.String())
		lines = append(lines, line.Bytes())
	}
	return "{\"events\":[\n" + string(bytes.Join(lines, []byte(",\n"))) + "\n]}\n"
}
