package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// sumsProject is a shell library with tests. Issues that merge side by side each keep to one function.
var sumsProject = scene.Files{
	"README.md":         "Sums in shell.\n",
	"check.sh":          "set -e\nfor t in tests/*_test.sh; do . \"./$t\"; done\n",
	"lib/add.sh":        "echo $(($1 + $2))\n",
	"lib/sub.sh":        "echo $(($1 - $2))\n",
	"lib/neg.sh":        "echo $((0 - $1))\n",
	"lib/half.sh":       "echo $(($1 / 2))\n",
	"tests/add_test.sh": sumsTest("add", "2 3", 5), "tests/sub_test.sh": sumsTest("sub", "5 3", 2),
	"tests/neg_test.sh": sumsTest("neg", "4", -4), "tests/half_test.sh": sumsTest("half", "5", 2),
}

const sumsGate = `gates: [{name: test, run: sh check.sh, tests: ["tests/*"], spec: [check.sh]}]`

func sumsTest(function, arguments string, want int) string {
	return fmt.Sprintf("test_%s() {\n[ \"$(sh lib/%[1]s.sh %s)\" = %d ]\n}\ntest_%[1]s\n", function, arguments, want)
}

// writesFile is a snippet that replaces a file.
func writesFile(path, text string) string {
	return fmt.Sprintf("cat >%s <<'END'\n%s\nEND\n", path, strings.TrimSuffix(text, "\n"))
}

// proofCast is one agent that behaves as a different one for each issue title, and keeps every prompt.
type proofCast struct {
	byTitle map[string]scripted.Agent
	prompts string
}

func newProofCast(t *testing.T) proofCast {
	return proofCast{byTitle: map[string]scripted.Agent{}, prompts: t.TempDir()}
}

func (c proofCast) agent() scripted.Agent {
	role := func(usual string, pick func(scripted.Agent) string) string {
		script := fmt.Sprintf("cp \"$PROMPT\" '%s'/\"$ISSUE-${REVIEWER:-$ROLE}-$ROUND\"\n", c.prompts)
		for title, part := range c.byTitle {
			script += fmt.Sprintf("if grep -qF '\"%s\"' \"$DROVER_REQUEST\"; then\n%s\nfi\n", title, cmp.Or(pick(part), usual))
		}
		return script
	}
	return scripted.Agent{
		Planner:  role("ready", func(a scripted.Agent) string { return a.Planner }),
		Builder:  role(`echo done >"issue-$ISSUE.txt"`, func(a scripted.Agent) string { return a.Builder }),
		Reviewer: role("approve", func(a scripted.Agent) string { return a.Reviewer }),
		Applier:  role("disputed", func(a scripted.Agent) string { return a.Applier }),
		CostUSD:  0.01,
	}
}

// prompt is the last one given in a round to a role, or to a reviewer of that name.
func (c proofCast) prompt(t *testing.T, issue ticket, who agent.Role, round int) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.prompts, fmt.Sprintf("%d-%s-%d", issue.number, who, round)))
	require.NoError(t, err)
	return string(text)
}

func pullRequestOf(t *testing.T, repo *scene.Scene, status pipeline.Status) forge.PullRequest {
	t.Helper()
	pulls := repo.PullRequests()
	i := slices.IndexFunc(pulls, func(p forge.PullRequest) bool { return p.Number == status.PullRequest })
	require.GreaterOrEqual(t, i, 0, "%s has no pull request", status.Issue)
	return pulls[i]
}

// unsettledText joins the findings that are not closed, with their sources and false claims.
func unsettledText(status pipeline.Status) string {
	var text strings.Builder
	for _, f := range status.Findings {
		if f.State != pipeline.Closed {
			fmt.Fprintf(&text, "%s: %s %s\n", f.Source, f.Text, f.FalseClaim)
		}
	}
	return text.String()
}
