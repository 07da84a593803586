package agent_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover/drover/internal/agent"
)

func errorOf[T any](decode func([]byte) (T, error)) func(string) error {
	return func(raw string) error {
		_, err := decode([]byte(raw))
		return err
	}
}

func TestUnreadableAnswers(t *testing.T) {
	plan, build := errorOf(agent.Decode[agent.Plan]), errorOf(agent.Decode[agent.Build])
	review, repair := errorOf(agent.Decode[agent.Review]), errorOf(agent.Decode[agent.Repair])
	diagnosis := errorOf(agent.Decode[agent.Diagnosis])
	for _, c := range []struct {
		err    error
		reason string
	}{
		{review(" \r\n"), "empty"},
		{review("I approve."), "not a JSON object"},
		{review("null"), "not a JSON object"},
		{review(`{"verdict":"approve","findings":[`), "cut off"},
		{review(`{"verdict":"approve"} {"verdict":"request_changes"}`), "malformed"},
		{review(`{}`), `verdict is ""`},
		{review(`{"verdict":"lgtm"}`), `verdict is "lgtm"`},
		{review(`{"verdict":"request_changes"}`), "no finding"},
		{review(`{"verdict":"approve","findings":[{"severity":"Blocker","text":"x"}]}`), "approve comes with a blocker"},
		{review(`{"verdict":"approve","findings":[{"severity":"major","text":"x"}]}`), `severity is "major"`},
		{review(`{"verdict":"request_changes","findings":[{"severity":"blocker"}]}`), "no text"},
		{review(`{"verdict":"request_changes","findings":[{"id":"a","severity":"blocker"}],"resolved":["a"]}`), "both kept open and resolved"},
		{plan(`{"verdict":"needs_info"}`), "no question"},
		{build(`{"summary":" "}`), "summary is empty"},
		{repair(`{}`), "neither a summary nor answers"},
		{repair(`{"answers":[{"answer":"fixed"}]}`), "names no finding"},
		{repair(`{"answers":[{"finding":"a","answer":"done"}]}`), `answer is "done"`},
		{diagnosis(`{"verdict":"missing_input"}`), "names no input"},
		{diagnosis(`{"verdict":"skip_until_deps","issues":[0]}`), "needs issue numbers"},
	} {
		var failure *agent.Failure
		require.ErrorAs(t, c.err, &failure, c.reason)
		assert.Equal(t, agent.Unreadable, failure.Class)
		assert.Contains(t, failure.Cause, c.reason)
	}
}

func TestAnAnswerIsReadUpToItsLimit(t *testing.T) {
	const approval = `{"verdict":"approve"}`
	review, largest := errorOf(agent.Decode[agent.Review]), approval+strings.Repeat(" ", agent.MaxAnswerBytes-len(approval))
	require.NoError(t, review(largest))
	assert.ErrorContains(t, review(largest+" "), "longer than 256 KiB")
}

func TestAnAnswerAsPeopleSaveIt(t *testing.T) {
	const typed = "{\r\n\"Verdict\": \" APPROVE\",\r\n\"findings\": [{\"severity\": \"Minor\", \"text\": \"é\", \"line\": null}], \"cost_usd\": 1}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(typed)
	require.NoError(t, err)
	for _, raw := range []string{typed, "\uFEFF" + typed, wide} {
		review, err := agent.Decode[agent.Review]([]byte(raw))
		require.NoError(t, err)
		assert.Equal(t, agent.Review{Verdict: agent.Approve, Findings: []agent.ReviewFinding{{Severity: agent.Minor, Text: "é"}}}, review)
	}
}

func FuzzReview(f *testing.F) {
	f.Add([]byte(`{"verdict":"approve","findings":[{"severity":"minor","text":"x"}]}`))
	f.Add([]byte(`{"verdict":"request_changes","findings":[{"severity":"blocker","id":"a"}],"resolved":["b"]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		review, err := agent.Decode[agent.Review](raw)
		if err != nil {
			require.Zero(t, review)
			return
		}
		require.Contains(t, []agent.ReviewVerdict{agent.Approve, agent.RequestChanges}, review.Verdict)
		for _, finding := range review.Findings {
			require.True(t, review.Verdict == agent.RequestChanges || finding.Severity == agent.Minor)
		}
	})
}

func TestSchemasAcceptTheDocumentedAnswers(t *testing.T) {
	for role, answer := range map[agent.Role]string{
		agent.Planner:   `{"verdict":"too_large","summary":"s","split":["a"],"evidence":[{"path":"p","quote":"q"}]}`,
		agent.Builder:   `{"summary":"s"}`,
		agent.Reviewer:  `{"verdict":"approve","findings":[{"severity":"minor","text":"t"}]}`,
		agent.Applier:   `{"summary":"s","answers":[{"finding":"f","answer":"fixed","evidence":[{"path":"p","quote":"q","sha":"1"}]}]}`,
		agent.Architect: `{"diagnosis":"d","verdict":"skip_until_deps","issues":[4]}`,
	} {
		schema, err := role.Schema()
		require.NoError(t, err)
		assert.NoError(t, validate(t, schema, answer), role)
		assert.Error(t, validate(t, schema, `{}`), role)

		strict, err := role.StrictSchema()
		require.NoError(t, err)
		var top strictNode
		require.NoError(t, json.Unmarshal(strict, &top))
		top.check(t)
	}
}

func validate(t *testing.T, schema []byte, answer string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("answer.json", document))
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(answer))
	require.NoError(t, err)
	return compiler.MustCompile("answer.json").Validate(value)
}

// strictNode checks OpenAI's rules for structured outputs.
type strictNode struct {
	Type                 string
	Properties           map[string]strictNode
	Required             []string
	AdditionalProperties *bool
	Items                *strictNode
}

func (n strictNode) check(t *testing.T) {
	require.NotEmpty(t, n.Type)
	if n.Items != nil {
		n.Items.check(t)
	}
	if n.Type == "object" {
		require.Equal(t, new(false), n.AdditionalProperties)
	}
	for name, property := range n.Properties {
		require.Contains(t, n.Required, name)
		property.check(t)
	}
}
