package agent_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

// follow returns a session with no process behind it, and its reader of lines.
func (k cliKind) follow(t *testing.T, dir string, transcript io.Writer) (agent.Session, func([]byte) (sandbox.Signal, error)) {
	t.Helper()
	a, err := k.make(agent.Options{Getenv: func(string) string { return madeUpKey }})
	require.NoError(t, err)
	session, err := a.Prepare(agent.Launch{
		Request:    agent.Request{Role: agent.Builder, BudgetUSD: 100},
		Outside:    sandbox.Paths{Home: dir, Exchange: dir},
		Transcript: agent.NewTranscript(transcript),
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
		session, read := kind.follow(t, t.TempDir(), nil)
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

func TestCodexIsMeteredPastAHugeRecord(t *testing.T) {
	const id = "01234567-89ab-cdef-0123-456789abcdef"
	const call = `{"type":"token_usage_record","payload":{"usage":{"output_tokens":7}}}` + "\n"
	home := t.TempDir()
	session, read := codexCLI.follow(t, home, nil)
	_, err := read([]byte(`{"type":"thread.started","thread_id":"` + id + `"}`))
	require.NoError(t, err)
	file := filepath.Join(home, ".codex/sessions/2026/01/01/rollout-x-"+id+".jsonl")
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))

	unfinished := call + `{"output":"` + strings.Repeat("x", 1<<20)
	writeFile(t, file, unfinished)
	assert.EqualValues(t, 7, session.Tally().Usage.Output)
	writeFile(t, file, unfinished+"\"}\n"+call)
	assert.EqualValues(t, 14, session.Tally().Usage.Output)
}

func FuzzClaudeStream(f *testing.F) {
	f.Add([]byte(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798700000000}}
{"type":"result","is_error":true,"api_error_status":429}`))
	f.Add([]byte(`{"type":"result","model_usage_since_last_result":{"a":{"costUSD":1e308},"b":{"costUSD":1e308}}}`))
	f.Add([]byte(`{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":1e18}`))
	fuzzStream(f, claudeCode)
}

func FuzzCodexStream(f *testing.F) {
	f.Add([]byte(`{"type":"turn.failed","error":{"message":"rate limit, try again in ` + strings.Repeat("99999d ", 40) + `"}}`))
	f.Add([]byte(`{"type":"item.started","item":{"type":"command_execution","command":"\u001b[2J\u009b"}}`))
	fuzzStream(f, codexCLI)
}

func fuzzStream(f *testing.F, kind cliKind) {
	var seed []byte
	for _, line := range streams[kind.program] {
		seed = append(seed, line.text+"\n"...)
		f.Add(bytes.Clone(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, stream []byte) {
		var transcript strings.Builder
		session, read := kind.follow(t, dir, &transcript)
		finished := false
		for line := range bytes.Lines(stream) {
			signal, err := read(line)
			finished = finished || signal == sandbox.Finished
			requireStorable(t, err)
			cost := session.Tally().CostUSD
			require.True(t, cost >= 0 && cost < 1e12, "it cost %v, which a ledger can't add up", cost)
		}
		_, err := session.Answer(sandbox.Result{}, nil)
		require.True(t, finished || err != nil, "a stream with no end gave an answer")
		requireStorable(t, err)
		require.True(t, utf8.ValidString(transcript.String()))
		require.False(t, strings.ContainsFunc(transcript.String(), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	})
}

// requireStorable checks that a failure could go into workflow history.
func requireStorable(t *testing.T, err error) {
	if err == nil {
		return
	}
	failure, ok := errors.AsType[*agent.Failure](err)
	require.True(t, ok, "%v has no class", err)
	require.Less(t, len(failure.Cause), 1000)
	_, err = json.Marshal(failure.RetryAt)
	require.NoError(t, err)
}
