package agent_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/command"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestACommandGetsItsRequestAndOneSecret(t *testing.T) {
	t.Setenv("MY_API_KEY", "made-up")
	t.Setenv("OTHER_SECRET", "not for agents")
	a, err := command.New(agent.Options{KeyEnv: "MY_API_KEY", BaseURL: "http://model.invalid/v1", Model: "m", Command: []string{"sh", "-c",
		`cat >prompt; env >env; cp "$DROVER_REQUEST" request; echo '{"verdict":"approve","cost_usd":0.25}' >"$DROVER_RESULT"`}})
	require.NoError(t, err)
	w := newWorker(t, a)
	request := requestFor(t, agent.Reviewer)
	request.Findings = []agent.Finding{{ID: "f1", Source: "review", Path: "a.go", Line: 3, Text: "Wrong.", State: "open"}, {ID: "f2"}}

	result := w.mustRun(t, request)

	assert.InDelta(t, 0.25, result.CostUSD, 1e-9)
	assert.Equal(t, request.Prompt, readFile(t, w.file("prompt")))
	env := readFile(t, w.file("env"))
	for _, pair := range []string{
		"DROVER_ROLE=reviewer", "DROVER_REVIEWER=tests", "DROVER_ISSUE=7", "DROVER_ROUND=2", "DROVER_ATTEMPT=1", "DROVER_FINDINGS=f1 f2",
		"DROVER_MODEL=m", "DROVER_MODEL_URL=http://model.invalid/v1", "MY_BASE_URL=http://model.invalid/v1", "MY_API_KEY=made-up",
	} {
		assert.Contains(t, env, pair+"\n")
	}
	assert.NotContains(t, env, "OTHER_SECRET")
	schema, err := agent.Reviewer.Schema()
	require.NoError(t, err)
	findings, err := json.Marshal(request.Findings)
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{"role":"reviewer","reviewer":"tests","repo":"acme/api","round":2,"attempt":1,
		"issue":{"number":7,"title":"Greet","body":"Write a greeting."},"findings":%s,"schema":%s}`, findings, schema),
		readFile(t, w.file("request")))
}

func TestHowACommandFails(t *testing.T) {
	const answer = `echo '{"summary":"Done.","cost_usd":2}' >`
	for _, c := range []struct {
		script, cause string
		class         agent.Class
		cost          float64
	}{
		{`true`, "without writing", agent.Unreadable, 0},
		{`echo "too many open files" >&2; exit 3`, "status 3: too many open files", agent.Transient, 0},
		{answer + `"$DROVER_RESULT"; exit 1`, "status 1", agent.Transient, 2},
		{`echo "Error: rate limit exceeded"`, "rate limit", agent.Wait, 0},
		{`echo "invalid x-api-key"; exit 1`, "x-api-key", agent.Fatal, 0},
		{`echo '{"summary":"Invalid API key · Please run /login"}' >"$DROVER_RESULT"`, "API key", agent.Fatal, 0},
		{`echo '{"summary":"Done.","cost_usd":-5}' >"$DROVER_RESULT"`, "cost_usd is -5", agent.Unreadable, 0},
		{`echo '{"summary":"Done.","cost_usd":1e308}' >"$DROVER_RESULT"`, "cost_usd is 1e308", agent.Unreadable, 0},
		{answer + `real; ln -s "$PWD/real" "$DROVER_RESULT"`, "is a link", agent.Unreadable, 0},
		{`mkfifo "$DROVER_RESULT"`, "not a regular file", agent.Unreadable, 0},
		{`head -c 1000000 /dev/zero >"$DROVER_RESULT"`, "longer than", agent.Unreadable, 0},
	} {
		w := newWorker(t, shellAgent(t, c.script))
		writeFile(t, filepath.Join(w.layout.Exchange, "result.json"), `{"summary":"An earlier run's."}`)
		result, failure := w.mustFail(t, requestFor(t, agent.Builder), c.class)
		assert.Contains(t, failure.Cause, c.cause, c.script)
		assert.InDelta(t, c.cost, result.CostUSD, 1e-9, c.script)
	}
}

func TestACommandThatAnswersAndStaysKeepsItsAnswer(t *testing.T) {
	t.Parallel()
	request := requestFor(t, agent.Builder)
	request.Inactivity = 3 * time.Second
	result := newWorker(t, shellAgent(t, `echo '{"summary":"Done."}' >"$DROVER_RESULT"; sleep 600`)).mustRun(t, request)
	assert.JSONEq(t, `{"summary":"Done."}`, string(result.Answer))
}

func TestTheScriptedAgentsAnswers(t *testing.T) {
	for _, c := range []struct {
		role   agent.Role
		script scripted.Agent
		want   string
	}{
		{agent.Planner, scripted.Agent{}, `"verdict":"ready"`},
		{agent.Builder, scripted.Agent{Builder: `prompt_has greeting; built "$(printf 'a "b"\\\n\tc')"`}, `"a \"b\"\\\n\tc"`},
		{agent.Reviewer, scripted.Agent{}, `"approve"`},
		{agent.Reviewer, scripted.Agent{Reviewer: `object "Says $REVIEWER." a.go`}, `"text":"Says tests.","path":"a.go"`},
		{agent.Reviewer, scripted.Agent{Reviewer: `insist`}, `"id":"f2"`},
		{agent.Reviewer, scripted.Agent{Reviewer: `waive`}, `"resolved":["f1","f2"]`},
		{agent.Applier, scripted.Agent{}, `{"finding":"f2","answer":"fixed"`},
		{agent.Applier, scripted.Agent{Applier: `already_correct a.go '100%s'`}, `"quote":"100%s"`},
		{agent.Applier, scripted.Agent{Applier: `disputed`}, `"disputed"`},
		{agent.Architect, scripted.Agent{}, `"escalate"`},
		{agent.Architect, scripted.Agent{Architect: `diagnose missing_input '"inputs":["spec.md"]'`}, `["spec.md"]`},
	} {
		c.script.Log, c.script.CostUSD = filepath.Join(t.TempDir(), "calls"), 0.5
		a, err := command.New(agent.Options{Command: c.script.Command()})
		require.NoError(t, err)
		request := requestFor(t, c.role)
		request.Findings = []agent.Finding{{ID: "f1"}, {ID: "f2"}}

		result := newWorker(t, a).mustRun(t, request)

		assert.Contains(t, string(result.Answer), c.want)
		assert.InDelta(t, 0.5, result.CostUSD, 1e-9)
		assert.Equal(t, []scripted.Call{{Role: c.role, Reviewer: request.Reviewer, Issue: 7, Round: 2, Attempt: 1}}, c.script.Calls(t))
	}
}
