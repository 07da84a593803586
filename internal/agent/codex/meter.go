package codex

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/drover/drover/internal/agent"
)

// usage is unsigned so that no event can lower the cost.
type usage struct {
	Input       uint32 `json:"input_tokens"` // includes the next two
	CachedInput uint32 `json:"cached_input_tokens"`
	CacheWrite  uint32 `json:"cache_write_input_tokens"`
	Output      uint32 `json:"output_tokens"`
}

// since returns the tokens used between two running totals.
func (u usage) since(before usage) agent.Usage {
	grown := func(now, then uint32) int64 { return max(0, int64(now)-int64(then)) }
	used := agent.Usage{
		CachedInput: grown(u.CachedInput, before.CachedInput),
		CacheWrite:  grown(u.CacheWrite, before.CacheWrite),
		Output:      grown(u.Output, before.Output),
	}
	used.Input = max(0, grown(u.Input, before.Input)-used.CachedInput-used.CacheWrite)
	return used
}

// longestRecord is far above any record that tells of tokens. Longer ones hold tools' output.
const longestRecord = 256 << 10

// meter counts what one process spends. Codex prints its tokens only when a
// whole turn has succeeded, but notes each model call in the conversation's file.
type meter struct {
	store    *agent.Store
	home, id string
	prices   agent.Prices
	budget   float64

	model  string
	lines  *bufio.Reader
	offset int64       // how much of the file has been read
	calls  agent.Usage // the sum of the calls noted there
	// beforeLast is that sum without the latest call.
	beforeLast agent.Usage
	// Running totals for the whole conversation: before this process, and the latest.
	before, total usage
}

// record is a line of the conversation's file.
type record struct {
	Type    string `json:"type"`
	Payload struct {
		Model string `json:"model"`
		Usage usage  `json:"usage"`
		Info  struct {
			Total usage `json:"total_token_usage"`
		} `json:"info"`
	} `json:"payload"`
}

// start leaves out what a resumed conversation has already been charged.
func (m *meter) start() {
	m.lines = bufio.NewReaderSize(nil, longestRecord)
	m.catchUp()
	m.calls, m.beforeLast, m.before = agent.Usage{}, agent.Usage{}, m.total
}

// catchUp reads the lines that have been added. A file that isn't there yet has none.
func (m *meter) catchUp() {
	folder, name, err := m.store.Find(m.home, m.id)
	if err != nil {
		return
	}
	file, err := folder.Open(name)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	m.lines.Reset(io.NewSectionReader(file, m.offset, agent.MaxConversationBytes))
	for {
		// The pieces of a longer record are no JSON, and so count for nothing.
		line, err := m.lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		m.offset += int64(len(line))
		m.note(line)
	}
}

func (m *meter) note(line []byte) {
	var r record
	_ = json.Unmarshal(line, &r) // Other records give these fields other types.
	switch r.Type {
	case "turn_context":
		m.model = cmp.Or(r.Payload.Model, m.model)
	case "token_usage_record":
		m.beforeLast, m.calls = m.calls, m.calls.Plus(r.Payload.Usage.since(usage{}))
	case "event_msg":
		m.reach(r.Payload.Info.Total)
	}
}

func (m *meter) reach(total usage) {
	if total.Input > m.total.Input {
		m.total = total
	}
}

// tally takes the higher of two counts. The running total lags while a tool
// runs, and the file, which the agent can write, may have lost a call.
func (m *meter) tally() agent.Tally {
	m.catchUp()
	used := m.total.since(m.before)
	if m.prices.Cost(m.calls) > m.prices.Cost(used) {
		used = m.calls
	}
	return agent.Tally{
		Usage: used, CostUSD: m.prices.Cost(used), Model: m.model, ConversationID: m.id,
		// Some calls, such as those that poll a running command, print no event.
		Overdrawn: m.budget > 0 && m.prices.Cost(m.beforeLast) > m.budget,
	}
}
