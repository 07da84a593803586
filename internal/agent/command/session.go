package command

import (
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

type session struct {
	spec   sandbox.Spec
	launch agent.Launch
	tally  agent.Tally
}

func (s *session) Process() (sandbox.Spec, sandbox.Watch) {
	return s.spec, sandbox.Watch{Log: s.launch.Transcript}
}

func (s *session) Tally() agent.Tally { return s.tally }

func (s *session) Answer(exit sandbox.Result, stopped error) ([]byte, error) {
	// One byte more than an answer may have lets the decoder say that it is too long.
	raw, readErr := agent.Folder(s.launch.Outside.Exchange).Read(resultFile, agent.MaxAnswerBytes+1)
	costErr := s.readCost(raw)
	lingered := errors.Is(stopped, sandbox.ErrInactive) && json.Valid(agent.Text(raw))
	switch {
	case lingered: // It answered and failed to exit: the work is done and paid for.
	case stopped != nil:
		return nil, stopped
	case exit.ExitCode != 0:
		return nil, agent.Crash(exit.ExitCode, exit.Tail)
	case readErr != nil:
		return nil, noAnswer(readErr, exit.Tail)
	}
	s.launch.Transcript.Said("Answer: " + string(agent.Text(raw)))
	return raw, costErr
}

// readCost takes the cost from an answer, even of a run that failed.
func (s *session) readCost(raw []byte) error {
	var answer struct {
		CostUSD json.RawMessage `json:"cost_usd"`
	}
	// What else is wrong with an answer is for the decoder to say.
	_ = json.Unmarshal(agent.Text(raw), &answer)
	if answer.CostUSD == nil {
		return nil
	}
	var cost float64
	if err := json.Unmarshal(answer.CostUSD, &cost); err != nil || cost < 0 || cost > agent.MaxCostUSD {
		return agent.UnreadableFailure("cost_usd is %s, not a number from 0 to %d", agent.Shorten(string(answer.CostUSD), 40), agent.MaxCostUSD)
	}
	s.tally.CostUSD = cost
	return nil
}

func noAnswer(readErr error, output string) error {
	output = strings.TrimSpace(output)
	if failure := agent.Disguised(output[strings.LastIndexByte(output, '\n')+1:], time.Now()); failure != nil {
		return failure
	}
	if errors.Is(readErr, fs.ErrNotExist) {
		return agent.UnreadableFailure("it exited without writing the file named by DROVER_RESULT")
	}
	return agent.UnreadableFailure("%v", readErr)
}
