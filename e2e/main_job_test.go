package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
)

const (
	absStub    = "package calc\n\nfunc Abs(n int) int { return n }\n"
	absWrong   = "package calc\n\nfunc Abs(n int) int { return -n }\n"
	absRight   = "package calc\n\nfunc Abs(n int) int { return max(n, -n) }\n"
	absComment = "// Abs returns the distance of n from zero."
	absTest    = `package calc

import "testing"

func TestAbs(t *testing.T) {
	if Abs(-2) != 2 || Abs(3) != 3 {
		t.Fatal("Abs is wrong")
	}
}
`
	buildersAccount = "I negated the argument"
)

var calcProject = scene.Files{
	"go.mod":    "module example.test/calc\n\ngo 1.24\n",
	"calc.go":   absStub,
	"AGENTS.md": "Every exported name has a doc comment.\n",
}

// absScript first builds something that fails the gate, and then something that a reviewer objects to once.
func absScript(c model.Call) model.Reply {
	documented := strings.Replace(absRight, "func", absComment+"\nfunc", 1)
	fixed := func(id, quote string) model.Reply {
		return model.Answer(agent.Repair{Summary: "Mended.", Answers: []agent.FindingAnswer{
			{Finding: id, Answer: agent.Fixed, Evidence: []agent.Evidence{{Path: "calc.go", Quote: quote}}},
		}})
	}
	switch {
	case c.Role == agent.Planner:
		return model.Answer(agent.Plan{Verdict: agent.Ready, Summary: "Flip negatives.", Steps: []string{"Edit calc.go"}, Acceptance: []string{"Abs(-2) is 2"}})
	case c.Role == agent.Builder:
		return c.Step(model.WriteFile("calc.go", absWrong), model.WriteFile("calc_test.go", absTest), model.Answer(agent.Build{Summary: buildersAccount}))
	case c.Role == agent.Applier && strings.Contains(c.Prompt, "lacks a doc comment"):
		return c.Step(model.WriteFile("calc.go", documented), fixed("F2", absComment))
	case c.Role == agent.Applier:
		return c.Step(model.WriteFile("calc.go", absRight), fixed("F1", "return max(n, -n)"))
	case c.Reviewer == "correctness" && !strings.Contains(c.Prompt, absComment):
		return model.Answer(agent.Review{Verdict: agent.RequestChanges, Findings: []agent.ReviewFinding{
			{Severity: agent.Blocker, Path: "calc.go", Line: 3, Text: "Abs lacks a doc comment."},
		}})
	}
	return model.Answer(agent.Review{Verdict: agent.Approve})
}

func TestALabelledIssueIsMergedByClaudeCode(t *testing.T) {
	t.Parallel()
	parts.Program(t, "claude")
	scene.Each(t, func(t *testing.T, server *scene.Server) {
		llm := model.Start(t, absScript)
		repo := server.NewRepo(t, calcProject)
		d := newDrover(t, fmt.Sprintf("agents:\n  claude: {kind: claude, base_url: %s}\nrepos:\n%s", llm.URL, entry(repo, `
poll: 1s
sandbox: {kind: host}
ci: {checks: [build]}
gates: [{name: test, run: go test ./..., tests: ["**/*_test.go"]}]`)), repo.Env(), "ANTHROPIC_API_KEY=made-up-model-key")
		d.serve()

		issue := file(repo, "Abs is wrong for negative numbers", "Abs(-2) gives -2.")
		waiting := d.await(issue.id, pipeline.StageAwaitingCI)
		repo.Status(waiting.Change.Head, forge.Check{Name: "build", State: forge.Passed})
		waiting = d.await(issue.id, pipeline.StageAwaitingReview)
		require.Equal(t, pipeline.EffectMerge, waiting.Approval.Effect)
		require.False(t, repo.PullRequests()[0].Merged, "merged without the default approval")
		d.run("approve", issue.id, "--id", waiting.Approval.ID)
		status := d.await(issue.id, pipeline.StageMerged)

		assert.Equal(t, []pipeline.Stage{
			"intake", "survey", "draft", "build", "inspect", "apply", "inspect", "apply", "inspect",
			"publish", "awaiting_ci", "awaiting_review", "merge", "merged",
		}, status.Path)
		assert.Equal(t, 3, status.Round)
		assert.Positive(t, status.CostUSD)
		assert.Equal(t, []string{"gate:test", "reviewer:correctness"}, []string{status.Findings[0].Source, status.Findings[1].Source})
		assert.Equal(t, pipeline.TestsProve, status.Tests[0].Outcome)
		assert.Equal(t, status.Change.Tree, strings.TrimSpace(repo.Git().Output("rev-parse", scene.DefaultBranch+"^{tree}")), "what landed is not what was checked")

		pulls := repo.PullRequests()
		require.Len(t, pulls, 1)
		assert.True(t, pulls[0].Merged)
		for _, said := range []string{buildersAccount, "go test ./...", "approved", "$", status.Receipt} {
			assert.Contains(t, pulls[0].Body, said)
		}
		onForge := repo.Issue(issue.number)
		assert.False(t, onForge.Open)
		assert.Equal(t, forge.Labels{"drover"}, onForge.Labels)
		assert.Contains(t, statusComment(t, repo, issue), "merged")
		assert.NotContains(t, repo.Git().Branches(), status.Branch)

		assertPrompts(t, llm.Calls())
		assert.Contains(t, d.run("logs", issue.id), "Abs is wrong")
		assert.Contains(t, d.run("diff", issue.id), "+"+absComment)
	})
}

func assertPrompts(t *testing.T, calls []model.Call) {
	t.Helper()
	for _, call := range calls {
		assert.Equal(t, "made-up-model-key", call.Credential())
		assert.Equal(t, call.Role == agent.Applier, call.Resumed, "only the applier resumes a conversation, not the %s", call.Role)
		if call.Role == agent.Reviewer {
			assert.NotContains(t, call.Body, buildersAccount)
			assert.Contains(t, call.Prompt, "Abs(-2) is 2")
		}
	}
	builder := calls[slices.IndexFunc(calls, func(c model.Call) bool { return c.Role == agent.Builder })]
	for _, given := range []string{"Abs(-2) gives -2.", calcProject["AGENTS.md"], "Edit calc.go", "go test ./..."} {
		assert.Contains(t, builder.Prompt, strings.TrimSpace(given))
	}
}
