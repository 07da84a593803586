package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

const (
	answerTool = "StructuredOutput"
	// longestRetry is the longest wait worth holding a sandbox and a place for.
	longestRetry = 30 * time.Second
)

// session follows Claude Code's stream of events.
type session struct {
	spec   sandbox.Spec
	launch agent.Launch
	meter  meter
	stderr sandbox.Tail

	id       string
	answered bool           // the latest tool called was the answer's
	retrying *agent.Failure // why the current model call is being tried again
	resetsAt time.Time
	result   *event
}

func (s *session) Process() (sandbox.Spec, sandbox.Watch) {
	s.spec.Stderr = io.MultiWriter(s.launch.Transcript, &s.stderr)
	return s.spec, sandbox.Watch{OnLine: s.read, IgnoreOwnCPU: true}
}

func (s *session) Tally() agent.Tally {
	tally := s.meter.tally()
	tally.ConversationID = s.id
	return tally
}

func (s *session) read(line []byte) (sandbox.Signal, error) {
	var e event
	// A field of an unexpected type is skipped, and the rest of the event still counts.
	_ = json.Unmarshal(line, &e)
	switch e.Type {
	case "":
		s.launch.Transcript.Returned(string(line))
	case "system":
		return s.readSystem(&e)
	case "rate_limit_event":
		if s.resetsAt = (time.Time{}); e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0 {
			s.resetsAt = time.Unix(e.RateLimit.ResetsAt, 0).UTC()
		}
	case "stream_event":
		return s.readTokens(&e), nil
	case "assistant":
		s.record(e.Message)
		return sandbox.Progress, nil
	case "user":
		s.record(e.Message)
		return sandbox.Progress, s.checkBudget()
	case "result":
		s.result = &e
		s.meter.settle(&e)
		return sandbox.Finished, nil
	}
	return sandbox.KeepAlive, nil
}

func (s *session) readSystem(e *event) (sandbox.Signal, error) {
	switch e.Subtype {
	case "init":
		s.id = e.SessionID
		return sandbox.Progress, nil
	case "compact_boundary":
		s.launch.Transcript.Note("the conversation was compacted")
		return sandbox.Progress, nil
	case "api_retry":
		cause := fmt.Sprintf("API Error: %d %s", e.ErrorStatus, e.Error)
		if e.ErrorStatus == 0 {
			cause = "API Error: Connection error"
		}
		s.retrying = agent.Classify(cause, time.Now())
		s.launch.Transcript.Note("the model call is tried again: %s", cause)
		if delay := time.Duration(e.RetryDelayMS) * time.Millisecond; delay > longestRetry {
			s.retrying.LiftsAt(time.Now().Add(delay), time.Now())
			return sandbox.KeepAlive, s.retrying
		}
		// One more try lets a login renew its token; further ones would be refused alike.
		if s.retrying.Class == agent.Fatal && e.Attempt > 1 {
			return sandbox.KeepAlive, s.retrying
		}
	}
	return sandbox.KeepAlive, nil
}

func (s *session) readTokens(e *event) sandbox.Signal {
	switch e.Event.Type {
	case "ping":
		return sandbox.KeepAlive
	case "message_start":
		s.retrying = nil
		s.meter.startCall(e.Event.Message)
	case "message_delta":
		s.meter.updateCall(e.Event.Usage)
	}
	return sandbox.Progress
}

func (s *session) record(m message) {
	for _, b := range m.Content {
		switch b.Type {
		case "text":
			s.launch.Transcript.Said(b.Text)
		case "tool_use":
			if s.answered = b.Name == answerTool; s.answered {
				s.launch.Transcript.Said("Answer: " + string(b.Input))
			} else {
				s.launch.Transcript.Called(b.Name, b.input())
			}
		case "tool_result":
			s.launch.Transcript.Returned(b.result())
		}
	}
}

// checkBudget ends a run that is about to call the model again. An answer that has been paid for is let through.
func (s *session) checkBudget() error {
	budget := s.launch.Request.BudgetUSD
	if budget > 0 && !s.answered && s.meter.prices.Cost(s.meter.tally().Usage) > budget {
		return agent.OverBudgetFailure(budget)
	}
	return nil
}

func (s *session) Answer(exit sandbox.Result, stopped error) ([]byte, error) {
	result := s.result
	switch {
	case result == nil && s.retrying != nil && errors.Is(stopped, sandbox.ErrInactive):
		return nil, s.retrying
	case result == nil && stopped != nil:
		return nil, stopped
	case result == nil:
		return nil, agent.Crash(exit.ExitCode, s.stderr.String())
	case result.Subtype == "error_max_budget_usd":
		return nil, agent.OverBudgetFailure(s.launch.Request.BudgetUSD)
	case result.Subtype == "error_max_structured_output_retries":
		return nil, agent.UnreadableFailure("it never fitted the schema")
	case result.IsError || result.Subtype != "success":
		return nil, s.failure(result)
	case len(result.StructuredOutput) > 0 && string(result.StructuredOutput) != "null":
		return result.StructuredOutput, nil
	}
	return []byte(result.Result), nil
}

func (s *session) failure(result *event) *agent.Failure {
	cause := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.TerminalReason, result.Subtype)
	switch {
	case result.TerminalReason == "prompt_too_long":
		return &agent.Failure{Class: agent.Transient, Cause: "the prompt is too long for the model's context"}
	case result.APIErrorStatus != 0:
		cause = fmt.Sprintf("status %d: %s", result.APIErrorStatus, cause)
	}
	failure := agent.Classify(cause, time.Now())
	if failure.Class == agent.Wait {
		failure.LiftsAt(s.resetsAt, time.Now())
	}
	return failure
}
