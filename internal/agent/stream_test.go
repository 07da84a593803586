package agent_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

// follow returns a session with no process behind it, and its reader of lines.
func (k cliKind) follow(t *testing.T, dir string) (agent.Session, func([]byte) (sandbox.Signal, error)) {
	t.Helper()
	a, err := k.make(agent.Options{Getenv: func(string) string { return madeUpKey }})
	require.NoError(t, err)
	session, err := a.Prepare(agent.Launch{
		Request:    agent.Request{Role: agent.Builder, BudgetUSD: 100},
		Outside:    sandbox.Paths{Home: dir, Exchange: dir},
		Transcript: agent.NewTranscript(nil),
	})
	require.NoError(t, err)
	_, watch := session.Process()
	return session, watch.OnLine
}

type signalledLine struct {
	text string
	want sandbox.Signal
}

var streams = map[string][]signalledLine{
	"claude": {
		{`not JSON`, sandbox.KeepAlive},
		{`{"session_id":"x","subtype":"init","type":"system"}`, sandbox.Progress},
		{`{"type":"stream_event","event":{"type":"message_start","message":{"model":"opus","usage":{"input_tokens":9}}}}`, sandbox.Progress},
		{`{"type":"stream_event","event":{"type":"content_block_delta"}}`, sandbox.Progress},
		{`{"type":"stream_event","event":{"type":"ping"}}`, sandbox.KeepAlive},
		{`{"type":"tool_progress","elapsed_time_seconds":30}`, sandbox.KeepAlive},
		{`{"type":"user","message":{"content":[{"type":"tool_result","content":[{"type":"text","text":"x"}]}]}}`, sandbox.Progress},
		{`{"type":"system","subtype":"api_retry","attempt":1,"error_status":529,"error":"overloaded"}`, sandbox.KeepAlive},
		{`{"subtype":"success","total_cost_usd":0.5,"structured_output":{"summary":"x"},"type":"result"}`, sandbox.Finished},
	},
	"codex": {
		{`not JSON`, sandbox.KeepAlive},
		{`{"type":"thread.started","thread_id":"../x"}`, sandbox.Progress},
		{`{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a","kind":"add"}]}}`, sandbox.Progress},
		{`{"type":"item.completed","item":{"type":"agent_message","text":"{\"summary\":\"x\"}"}}`, sandbox.Progress},
		{`{"type":"error","message":"Reconnecting... 1/2 (unexpected status 503)"}`, sandbox.KeepAlive},
		{`{"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":2,"output_tokens":1}}`, sandbox.Finished},
	},
}

func TestOnlyWorkIsProgress(t *testing.T) {
	eachCLI(t, func(t *testing.T, kind cliKind) {
		session, read := kind.follow(t, t.TempDir())
		for _, line := range streams[kind.program] {
			if line.want == sandbox.Finished {
				_, err := session.Answer(sandbox.Result{}, sandbox.ErrInactive)
				var failure *agent.Failure
				require.ErrorAs(t, err, &failure)
				assert.Equal(t, agent.Wait, failure.Class, "a silence spent retrying is the model's outage")
			}
			signal, err := read([]byte(line.text))
			require.NoError(t, err)
			assert.Equal(t, line.want, signal, line.text)
		}
		answer, err := session.Answer(sandbox.Result{}, nil)
		require.NoError(t, err)
		assert.JSONEq(t, `{"summary":"x"}`, string(answer))
		assert.Positive(t, session.Tally().CostUSD)
	})
}

func FuzzClaudeStream(f *testing.F) { fuzzStream(f, claudeCode) }

func FuzzCodexStream(f *testing.F) { fuzzStream(f, codexCLI) }

func fuzzStream(f *testing.F, kind cliKind) {
	var seed []byte
	for _, line := range streams[kind.program] {
		seed = append(seed, line.text+"\n"...)
		f.Add(bytes.Clone(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, stream []byte) {
		session, read := kind.follow(t, dir)
		finished := false
		for line := range bytes.Lines(stream) {
			signal, _ := read(line)
			finished = finished || signal == sandbox.Finished
			require.GreaterOrEqual(t, session.Tally().CostUSD, 0.0)
		}
		_, err := session.Answer(sandbox.Result{}, nil)
		require.True(t, finished || err != nil, "a stream with no end gave an answer")
	})
}
