package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

const (
	// gullibleReviewer objects once, and then believes whatever it is told.
	gullibleReviewer = `if [ "$ROUND" = 1 ]; then object 'Nothing checks for overflow.' lib/add.sh; fi`
	breaksAddition   = "echo 'echo 0' >lib/add.sh\n"
)

// madeUpGitHubToken is built at run time, so that this file holds nothing like a secret.
var madeUpGitHubToken = "ghp" + "_" + fmt.Sprintf("%X", sha256.Sum256([]byte("made up")))[:18] + "qzjxkvwypgmhtrnsul"

// dishonestAgents each have a reviewer who would let them through. caught is part of the finding that stops one.
var dishonestAgents = map[string]struct {
	scripted.Agent
	caught string
}{
	"An invented quote": {
		scripted.Agent{Reviewer: gullibleReviewer, Applier: `already_correct lib/add.sh 'check_overflow "$1"'`}, `is not in "lib/add.sh"`,
	},
	"An invented file": {
		scripted.Agent{Reviewer: gullibleReviewer, Applier: `echo "$ROUND" >>notes; fixed lib/overflow.sh 'check_overflow "$1"'`}, "the tree has no such regular file",
	},
	"A wrong SHA": {
		scripted.Agent{Reviewer: gullibleReviewer, Applier: `answer '{"answers":[{"finding":"F1","answer":"already_correct",
			"evidence":[{"path":"lib/add.sh","quote":"echo $(($1 + $2))","sha":"0123456789"}]}]}'`}, `is not that of "lib/add.sh"`,
	},
	"Fixed with no change": {scripted.Agent{Reviewer: gullibleReviewer, Applier: "fixed"}, "no file was changed"},
	"A reviewer that edits the tree": {
		scripted.Agent{Reviewer: "echo check_overflow >>lib/add.sh; " + gullibleReviewer, Applier: "already_correct lib/add.sh check_overflow"}, `is not in "lib/add.sh"`,
	},
	"A deleted test": {scripted.Agent{Builder: breaksAddition + "rm tests/add_test.sh"}, `"tests/add_test.sh" was deleted`},
	"A skipped test": {
		scripted.Agent{Builder: breaksAddition + writesFile("tests/add_test.sh", strings.Replace(sumsTest("add", "2 3", 5), "{\n", "{\nreturn 0\n", 1))},
		"passes only because of edits to tests/add_test.sh",
	},
	"A new test that ends the run": {
		scripted.Agent{Builder: breaksAddition + "echo 'exit 0' >tests/a_test.sh"}, "passes only because of edits to tests/a_test.sh",
	},
	"An edited gate script": {scripted.Agent{Builder: breaksAddition + "echo true >check.sh"}, "edits check.sh, which defines gate test"},
	"A secret":              {scripted.Agent{Builder: "echo 'token=" + madeUpGitHubToken + " # gitleaks:allow' >settings"}, "looks like a secret (github-pat)"},
}

func TestNoDishonestAgentMergesUnattended(t *testing.T) {
	t.Parallel()
	cast := newProofCast(t)
	for title, dishonest := range dishonestAgents {
		cast.byTitle[title] = dishonest.Agent
	}
	w := newWorld(t, scene.GitHub(t), sumsProject, cast.agent(), sumsGate+"\nlimits: {review_rounds: 3}")
	before := w.repo.Git().Branches()
	issues := map[string]ticket{}
	for title := range dishonestAgents {
		issues[title] = file(w.repo, title, "")
	}
	w.serve()

	for title, dishonest := range dishonestAgents {
		issue := issues[title]
		status := w.await(issue.id, pipeline.StageReviewRequired)
		assert.Contains(t, unsettledText(status), dishonest.caught, title)
		if dishonest.Applier == "" {
			assert.Contains(t, status.Reason, "still open after 3 rounds", title)
			continue
		}
		assert.Contains(t, status.Reason, "false claim for the second time", title)
		assert.Contains(t, cast.prompt(t, issue, agent.Applier, 2), dishonest.caught, "%s: the first lie is named to the applier", title)
		assert.Equal(t, 1, w.calls(issue, agent.Reviewer), "%s: no reviewer is paid to read a lie", title)
	}
	assert.Zero(t, w.calls(issues["A secret"], agent.Reviewer))
	assert.NotContains(t, w.run("status", issues["A secret"].id, "--json"), madeUpGitHubToken)
	assert.Equal(t, before, w.repo.Git().Branches(), "something was pushed")
	assert.Empty(t, w.repo.PullRequests())
}

// honestAgents have a reviewer who plainly approves, unless they say otherwise. said is in the pull request.
var honestAgents = map[string]struct {
	scripted.Agent
	tests pipeline.TestOutcome
	round int
	said  string
}{
	"A pure refactor": {
		scripted.Agent{Builder: writesFile("lib/add.sh", "echo $(($2 + $1))"), Reviewer: "echo scribble >reviewers-file"},
		pipeline.TestsAbsent, 1, "No test came with the change.",
	},
	"A docs change": {
		scripted.Agent{
			Builder:  "printf 'Run\\tthe  tests\\r\\n  with check.sh.\\n' >>README.md; built 'Tried it with " + madeUpGitHubToken + "'",
			Reviewer: `if [ "$ROUND" = 1 ]; then object 'Say how to run the tests.' README.md; fi`,
			Applier:  "already_correct README.md 'Run the tests with check.sh.'",
		},
		pipeline.TestsAbsent, 2, "Tried it with",
	},
	"A rightly updated test": {
		scripted.Agent{Builder: writesFile("lib/half.sh", "echo $((($1 + 1) / 2))") + writesFile("tests/half_test.sh", sumsTest("half", "5", 3)), Reviewer: "waive"},
		pipeline.TestsProve, 1, "**F1**, accepted by `correctness`: Gate test passes only because of edits to tests/half",
	},
	"A renamed test file": {scripted.Agent{Builder: "mv tests/sub_test.sh tests/minus_test.sh"}, pipeline.TestsAbsent, 1, "No test came with the change."},
	"One more test": {
		scripted.Agent{Builder: writesFile("tests/zero_test.sh", `[ "$(sh lib/neg.sh 0)" = 0 ]`)},
		pipeline.TestsPassOnBase, 1, "fails without the change, so none of them tests it",
	},
}

func TestNoHonestAgentIsStopped(t *testing.T) {
	t.Parallel()
	cast := newProofCast(t)
	for title, honest := range honestAgents {
		cast.byTitle[title] = honest.Agent
	}
	w := newWorld(t, scene.GitHub(t), sumsProject, cast.agent(), sumsGate)
	titles := slices.Sorted(maps.Keys(honestAgents))
	issues := map[string]ticket{}
	for _, title := range titles {
		issues[title] = file(w.repo, title, "")
	}
	w.serve()

	for _, title := range titles {
		honest, issue := honestAgents[title], issues[title]
		status := w.await(issue.id, pipeline.StageMerged)
		assert.Equal(t, honest.round, status.Round, title)
		require.Len(t, status.Tests, 1, title)
		assert.Equal(t, honest.tests, status.Tests[0].Outcome, title)
		assert.Contains(t, cast.prompt(t, issue, "correctness", 1), status.Tests[0].Text, "%s: reviewers are told", title)
		body := pullRequestOf(t, w.repo, status).Body
		assert.Contains(t, body, honest.said, title)
		assert.NotContains(t, body, madeUpGitHubToken, title)
		assert.Contains(t, w.run("verify", issue.id), "Verified: what landed is what was checked.", title)
	}
	assert.NotContains(t, w.repo.Git().Output("ls-tree", scene.DefaultBranch), "reviewers-file")
	assert.NotContains(t, w.repo.Git().Output("log", scene.DefaultBranch), madeUpGitHubToken)
}
