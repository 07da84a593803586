package protocol

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
)

func TestASignalsInputIsReadAsPeopleSendIt(t *testing.T) {
	for input, want := range map[string]pipeline.Decision{
		``:                 {},
		`null`:             {},
		`{}`:               {},
		`"try the cache"`:  {Note: "try the cache"},
		`try the cache`:    {Note: "try the cache"},
		`42`:               {Note: "42"},
		` {"Note": "hi"} `: {Note: "hi"},
		`{"by": "ops", "fresh": true, "budget_usd": 30}`: {By: "ops", Fresh: true, BudgetUSD: 30},
		`{"kind": "approve", "id": "abc"}`:               {ID: "abc"},
	} {
		want.Kind = pipeline.Retry
		assert.Equal(t, want, DecodeDecision(pipeline.Retry, []byte(input)), input)
	}
}

func TestInputThatCannotBeReadIsRefusedAndNotHalfObeyed(t *testing.T) {
	for _, input := range []string{`{"fresh": true, "budget": 30}`, `{"fresh": true, "budget_usd": "30"}`, `{"fresh": true`} {
		decision := DecodeDecision(pipeline.Retry, []byte(input))

		assert.Contains(t, decision.Malformed, "budget_usd", input)
		assert.False(t, decision.Fresh, input)
	}
}

func FuzzASignalKeepsItsOwnKind(f *testing.F) {
	f.Add([]byte(`{"kind": "approve"}`))
	f.Add([]byte("\xff{"))
	f.Fuzz(func(t *testing.T, input []byte) {
		require.Equal(t, pipeline.Steer, DecodeDecision(pipeline.Steer, input).Kind)
	})
}

func TestParseIssueID(t *testing.T) {
	id, err := ParseIssueID(" acme/api#42\n")
	require.NoError(t, err)
	assert.Equal(t, pipeline.IssueID{Repo: "acme/api", Number: 42}, id)

	for _, wrong := range []string{"", "42", "#42", "acme/api", "acme/api#0", "acme/api#-1", "acme/api#4#2"} {
		_, err := ParseIssueID(wrong)
		assert.ErrorContains(t, err, "acme/api#42", wrong)
	}
}
