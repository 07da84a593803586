package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

// event is one line of `codex exec --json`.
type event struct {
	Type     string `json:"type"`
	ThreadID string `json:"thread_id"`
	Message  string `json:"message"`
	Usage    usage  `json:"usage"`
	Item     item   `json:"item"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
}

type item struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Message string `json:"message"`
	Command string `json:"command"`
	Output  string `json:"aggregated_output"`
	Changes []struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
	} `json:"changes"`
}

// session follows Codex's stream of events.
type session struct {
	spec   sandbox.Spec
	launch agent.Launch
	meter  meter
	stderr sandbox.Tail

	said     string         // the latest message
	retrying *agent.Failure // why the current model call is being tried again
	end      *event
}

func (s *session) Process() (sandbox.Spec, sandbox.Watch) {
	s.spec.Stderr = io.MultiWriter(s.launch.Transcript, &s.stderr)
	return s.spec, sandbox.Watch{OnLine: s.read, IgnoreOwnCPU: true}
}

func (s *session) Tally() agent.Tally { return s.meter.tally() }

func (s *session) read(line []byte) (sandbox.Signal, error) {
	var e event
	// A field of an unexpected type is skipped, and the rest of the event still counts.
	_ = json.Unmarshal(line, &e)
	switch e.Type {
	case "":
		s.launch.Transcript.Returned(string(line))
	case "thread.started":
		s.meter.id = e.ThreadID
		return sandbox.Progress, nil
	case "error":
		s.retrying = agent.Classify(e.Message, time.Now())
		s.launch.Transcript.Note("%s", e.Message)
	case "item.started", "item.updated", "item.completed":
		return s.readItem(e.Type, e.Item)
	case "turn.completed", "turn.failed":
		s.end = &e
		s.meter.reach(e.Usage)
		return sandbox.Finished, nil
	}
	return sandbox.KeepAlive, nil
}

func (s *session) readItem(stage string, it item) (sandbox.Signal, error) {
	transcript := s.launch.Transcript
	if it.Type == "error" {
		transcript.Note("%s", it.Message)
		return sandbox.KeepAlive, nil
	}
	s.retrying = nil
	switch {
	case it.Type == "agent_message":
		s.said = it.Text
		transcript.Said(it.Text)
		return sandbox.Progress, nil
	case it.Type == "reasoning" || it.Type == "todo_list":
		return sandbox.Progress, nil
	case it.Type == "command_execution" && stage == "item.started":
		transcript.Called("shell", it.Command)
	case stage == "item.completed":
		transcript.Returned(it.Output)
		for _, change := range it.Changes {
			transcript.Called(change.Kind, change.Path)
		}
	}
	// A tool is at work, so the model will be called again.
	if budget := s.launch.Request.BudgetUSD; budget > 0 && s.meter.tally().CostUSD > budget {
		return sandbox.Progress, agent.OverBudgetFailure(budget)
	}
	return sandbox.Progress, nil
}

func (s *session) Answer(exit sandbox.Result, stopped error) ([]byte, error) {
	switch {
	case s.end == nil && s.retrying != nil && errors.Is(stopped, sandbox.ErrInactive):
		return nil, s.retrying
	case s.end == nil && stopped != nil:
		return nil, stopped
	case s.end == nil:
		return nil, agent.Crash(exit.ExitCode, s.stderr.String())
	case s.end.Type == "turn.failed":
		return nil, agent.Classify(cmp.Or(s.end.Error.Message, "Codex's turn failed"), time.Now())
	}
	return []byte(s.said), nil
}
