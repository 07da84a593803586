package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestTheBuilderIsGivenTheJudgesSpecAndPriorArt(t *testing.T) {
	t.Parallel()
	received := filepath.Join(t.TempDir(), "prompt")
	files := scene.Files{
		"AGENTS.md": "a convention\n", "checks/rules.txt": "a gate's rule\n", ".github/workflows/ci.yml": "# a CI job\n",
		".editorconfig": "# a root linter rule\n", "web/.eslintrc.json": "// a nested linter rule\n", "unrelated.txt": "not for the prompt\n",
	}
	for n := range 31 {
		files[fmt.Sprintf("checks/z%02d.txt", n)] = fmt.Sprintln("fixture", n)
	}
	w := newWorld(t, scene.GitHub(t), files, scripted.Agent{
		Planner: `answer '{"verdict":"ready","summary":"Do it.","tests":["e2e/checkout_test.go"]}'`,
		Builder: fmt.Sprintf(`cp "$PROMPT" '%s'; echo "drover's first try" >try.txt`, received),
	}, `gates: [{name: lint, dir: web, run: test -e .eslintrc.json, spec: [checks]}]
context: echo "context sees $(cat AGENTS.md)"
reviewers: [{name: api, focus: Exported names stay.}]
ci: {checks: none}
require_approval: [merge]`)
	issue := file(w.repo, "Round the totals", "")
	closedTry := func(who, branch, words string) int {
		w.repo.Push(branch, scene.Files{"total.txt": words + " diff\n"})
		pull := w.repo.OpenPull(who, branch, fmt.Sprintf("%s title, for #%d", words, issue.number))
		w.repo.Comment(scene.Outsider, pull, "a stranger's comment")
		w.repo.Review(scene.Bot, pull, forge.Commented, "a writer's review of "+branch)
		w.repo.Close(scene.Maintainer, pull)
		return pull
	}
	w.repo.Comment(scene.Maintainer, closedTry(scene.Maintainer, "mine", "a maintainer's"), "Closed: it rounds each item.")
	closedTry(scene.Outsider, "theirs", "a stranger's")
	w.serve()

	first := w.await(issue.id, pipeline.StageAwaitingReview)
	prompts := w.promptsByRole(issue)
	exact, err := os.ReadFile(received)
	require.NoError(t, err)
	require.Equal(t, []string{string(exact)}, prompts["builder"], "logs --prompt shows exactly what the agent read")
	for _, role := range []string{"planner", "builder"} {
		for _, given := range []string{
			"a convention", "test -e .eslintrc.json", "a gate's rule", "Read them in the workspace:\nchecks/z29.txt\nchecks/z30.txt",
			"a CI job", "a root linter rule", "a nested linter rule", "Exported names stay.", "context sees a convention",
			"a maintainer's title", "+a maintainer's diff", "Closed: it rounds each item.", "a writer's review of mine", "a writer's review of theirs",
		} {
			assert.Contains(t, prompts[role][0], given, role)
		}
		assert.NotContains(t, prompts[role][0], "a stranger's", role)
		assert.NotContains(t, prompts[role][0], "not for the prompt", role)
	}
	assert.Contains(t, prompts["builder"][0], "e2e/checkout_test.go")
	assert.Contains(t, prompts["reviewer"][0], "e2e/checkout_test.go")

	w.repo.Close(scene.Maintainer, first.PullRequest)
	w.repo.Comment(scene.Maintainer, first.PullRequest, "Closed: drover missed the refunds.")
	w.await(issue.id, pipeline.StageClosed)
	w.repo.Unlabel(scene.Maintainer, issue.number, "drover")
	w.repo.Label(scene.Maintainer, issue.number, "drover")
	eventually(t, func() bool { return w.status(issue.id).Run != first.Run }, func() string { return "no second run" })
	w.await(issue.id, pipeline.StageAwaitingReview)
	again := w.givenPrompts(issue, "planner")[0]
	assert.Contains(t, again, "Closed: drover missed the refunds.")
	assert.Contains(t, again, "It ended as closed after 1 round")
	assert.Equal(t, 1, strings.Count(again, "+drover's first try"), "the run and its pull request share one diff")
}

func TestWhatIsCutFromAPromptCanBeReadInTheSandbox(t *testing.T) {
	t.Parallel()
	parts.Program(t, "bwrap")
	padding := strings.Repeat("Nothing to see on this line.\n", 3800)
	w := newWorld(t, scene.GitHub(t), scene.Files{"SPEC.md": padding + "needle: heron\n" + padding}, scripted.Agent{
		Builder: `if prompt_has needle:; then exit 1; fi
grep needle: "$(sed -n 's/^That was cut to fit.* are in //p' "$PROMPT")" >found.txt`,
	}, "")
	w.agent.Log = "" // out of the sandbox's reach
	w.configure(w.settings("gates: [{name: check, run: 'true', spec: [SPEC.md]}]\nsandbox: {kind: bwrap}"))
	issue := file(w.repo, "Find the needle", "")

	w.run("run", issue.id)

	assert.Equal(t, "needle: heron\n", w.repo.Git().Output("show", scene.DefaultBranch+":found.txt"))
	assert.LessOrEqual(t, len(w.givenPrompts(issue, "builder")[0]), prompt.DefaultBudget)
}
