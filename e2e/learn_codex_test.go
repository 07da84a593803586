package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
)

// greetingScript fails twice in one way, pivots, and then needs one repair for its reviewer.
func greetingScript(c model.Call) model.Reply {
	write := func(text string, answer model.Reply) model.Reply {
		return c.Step(model.WriteFile("greeting.txt", text), answer)
	}
	switch {
	case c.Role == agent.Planner:
		return model.Answer(agent.Plan{Verdict: agent.Ready, Summary: "Greet.", Steps: []string{"Write greeting.txt"}})
	case c.Role == agent.Architect:
		return model.Answer(agent.Diagnosis{Diagnosis: "The gate wants English.", Verdict: agent.Pivot, Guidance: "Greet in English."})
	case c.Role == agent.Builder && strings.Contains(c.Prompt, "Greet in English."):
		return write("hello\n", model.Answer(agent.Build{Summary: "Greeted in English."}))
	case c.Role == agent.Builder:
		return write("bonjour\n", model.Answer(agent.Build{Summary: "Greeted in French."}))
	case c.Role == agent.Applier && strings.Contains(c.Prompt, "It greets nobody."):
		return write("hello, world\n", model.Answer(agent.Repair{Summary: "Named the world."}))
	case c.Role == agent.Applier:
		return write("salut\n", model.Answer(agent.Repair{Summary: "Tried another word."}))
	case !strings.Contains(c.Prompt, "+hello, world"):
		return model.Answer(agent.Review{Verdict: agent.RequestChanges, Findings: []agent.ReviewFinding{{Severity: agent.Blocker, Text: "It greets nobody."}}})
	}
	return model.Answer(agent.Review{Verdict: agent.Approve})
}

func TestCodexCompletesAnIssueThatClaudeCodeReviews(t *testing.T) {
	t.Parallel()
	parts.Program(t, "codex")
	parts.Program(t, "claude")
	openAI, anthropic := model.Start(t, greetingScript), model.Start(t, greetingScript)
	repo := scene.GitHub(t).NewRepo(t, scene.Files{"greeting.txt": "hello?\n"})
	// At these prices each reply of the scripted model costs ten cents.
	d := newDrover(t, fmt.Sprintf(`agents:
  codex: {kind: codex, base_url: %s/v1, prices: {input: 50, cached_input: 125, output: 500}}
  claude: {kind: claude, base_url: %s}
repos:
%s`, openAI.URL, anthropic.URL, entry(repo, `
poll: 1s
agent: codex
reviewers: [{name: correctness, agent: claude}]
sandbox: {kind: host}
require_approval: []
gates: [{name: greets, run: grep -q hello greeting.txt}]`)), repo.Env(), "OPENAI_API_KEY=made-up-codex-key", "ANTHROPIC_API_KEY=made-up-claude-key")
	d.serve()

	status := d.await(file(repo, "Greet the world", "").id, pipeline.StageMerged)

	assert.Equal(t, "hello, world\n", repo.Git().Output("show", scene.DefaultBranch+":greeting.txt"))
	assert.Equal(t, 4, status.Round)
	for _, call := range openAI.Calls() {
		assert.NotEqual(t, agent.Reviewer, call.Role)
		assert.Equal(t, "made-up-codex-key", call.Credential())
		assert.Equal(t, call.Role == agent.Applier, call.Resumed, "the %s's conversation", call.Role)
		if strings.Contains(call.Prompt, "Greet in English.") {
			assert.NotContains(t, call.Body, "bonjour", "a pivot starts a fresh conversation")
		}
	}
	require.NotEmpty(t, anthropic.Calls())
	for _, call := range anthropic.Calls() {
		assert.Equal(t, agent.Reviewer, call.Role)
		assert.Equal(t, "made-up-claude-key", call.Credential())
	}
	codexUSD := 0.0
	for _, charge := range status.Ledger {
		if charge.Agent == "codex" {
			codexUSD += charge.USD
		}
	}
	assert.InDelta(t, 0.1*float64(len(openAI.Calls())), codexUSD, 1e-6)
}
