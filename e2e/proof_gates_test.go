package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestAChangeMustBringATestThatFailsWithoutIt(t *testing.T) {
	t.Parallel()
	const wanted = "This repository wants a test that fails without the change."
	double := writesFile("lib/double.sh", "echo $(($1 * 2))")
	cases := map[string]struct {
		builder string
		outcome pipeline.TestOutcome
		said    string
		stopped bool
	}{
		"Proves": {double + writesFile("tests/double_test.sh", sumsTest("double", "2", 4)), pipeline.TestsProve, "fails without the change, and passes with it", false},
		"Absent": {double + "touch absent", pipeline.TestsAbsent, "No test came", true},
		"Idle":   {double + "echo true >tests/idle_test.sh", pipeline.TestsPassOnBase, "none of them tests it", true},
		"Unbuilt": {
			double + writesFile("tests/import_test.sh", `[ -e lib/double.sh ] || { echo "ModuleNotFoundError: No module named 'double'"; exit 1; }`),
			pipeline.TestsInconclusive, "Inconclusive: without the change, tests/import_test.sh did not compile or import", false,
		},
	}
	cast := newProofCast(t)
	for title, c := range cases {
		cast.byTitle[title] = scripted.Agent{Builder: c.builder}
	}
	const outsidePaths = "Deletes a test of a gate that its paths skip"
	cast.byTitle[outsidePaths] = scripted.Agent{Builder: "rm spec/page.js"}
	files := maps.Clone(sumsProject)
	files["spec/page.js"] = "it('loads', () => {})\n"
	runs := filepath.Join(t.TempDir(), "runs")
	w := newWorld(t, scene.GitHub(t), files, cast.agent(), fmt.Sprintf(`
gates:
  - {name: test, run: "echo * */* >>%s; sh check.sh", tests: ["tests/*"]}
  - {name: web, run: "true", paths: ["web/**"], tests: ["spec/*"]}
require_failing_test: true
require_approval: [commit]
limits: {review_rounds: 1}`, runs))
	issues := map[string]ticket{}
	for title := range cast.byTitle {
		issues[title] = file(w.repo, title, "")
	}
	w.serve()

	for title, c := range cases {
		status := w.await(issues[title].id, pipeline.StageAwaitingApproval, pipeline.StageReviewRequired)
		require.Len(t, status.Tests, 1, title)
		assert.Equal(t, c.outcome, status.Tests[0].Outcome, title)
		assert.Contains(t, status.Tests[0].Text, c.said, title)
		assert.Equal(t, c.stopped, status.State.Stopped(), title)
		assert.Equal(t, c.stopped, strings.Contains(unsettledText(status), wanted), title)
	}
	status := w.await(issues[outsidePaths].id, pipeline.StageReviewRequired)
	assert.Equal(t, pipeline.GateSkipped, status.Gates[1].Outcome)
	assert.Contains(t, unsettledText(status), `tests:web: The test file "spec/page.js" was deleted.`)

	log, err := os.ReadFile(runs)
	require.NoError(t, err)
	trees := slices.Sorted(strings.Lines(string(log)))
	assert.Greater(t, len(trees), len(cases))
	assert.Equal(t, slices.Compact(slices.Clone(trees)), trees, "a tree that issues share, such as the base, was gated twice")
}

func TestWhatIsNotTheChangesFaultIsNotPaidFor(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	cast := newProofCast(t)
	cast.byTitle["Flaky"] = scripted.Agent{Builder: "touch flaky"}
	cast.byTitle["Outage"] = scripted.Agent{Builder: "touch needs-service"}
	cast.byTitle["Mend"] = scripted.Agent{Builder: "rm broken; echo true >new_test.sh"}
	cast.byTitle["Other"] = scripted.Agent{}
	server := scene.GitHub(t)
	w := newWorld(t, server, scene.Files{"check.sh": fmt.Sprintf(`
if [ -e flaky ] && mkdir %[1]s/failed-once; then exit 1; fi
if [ -e needs-service ]; then test -e %[1]s/service; fi
`, outside)}, cast.agent(), "")
	const redGate = "require_approval: [commit]\ngates: [{name: test, run: test ! -s broken, tests: ['*_test.sh']}]"
	goesOn, stops := server.NewRepo(t, scene.Files{"broken": "yes"}), server.NewRepo(t, scene.Files{"broken": "yes"})
	w.configure(w.settings("gates: [{name: test, run: sh check.sh}]\nrequire_approval: [merge]\nlimits: {review_rounds: 1}") +
		entry(goesOn, redGate) + entry(stops, redGate+"\non_red_base: stop"))
	flaky, outage, mend, other := file(w.repo, "Flaky", ""), file(w.repo, "Outage", ""), file(goesOn, "Mend", ""), file(stops, "Other", "")
	w.serve()

	status := w.await(flaky.id, pipeline.StageAwaitingReview)
	assert.True(t, status.Gates[0].Flaky)
	assert.Empty(t, status.Findings)
	assert.Contains(t, pullRequestOf(t, w.repo, status).Body, "**flaky**")

	status = w.await(outage.id, pipeline.StageReviewRequired)
	assert.Equal(t, pipeline.GateFailed, status.Gates[0].Outcome)
	require.NoError(t, os.WriteFile(filepath.Join(outside, "service"), nil, 0o600))
	w.run("retry", outage.id)
	retried := w.await(outage.id, pipeline.StageAwaitingReview)
	assert.Equal(t, status.Change.ID, retried.Change.ID)
	assert.NotContains(t, retried.Path, pipeline.StageApply, "retry runs the red gate again before anyone is paid")
	assert.True(t, retried.Gates[0].Flaky)

	status = w.await(mend.id, pipeline.StageAwaitingApproval)
	assert.Equal(t, pipeline.GateFailed, status.BaseGates[0].Outcome)
	assert.Equal(t, pipeline.TestsInconclusive, status.Tests[0].Outcome)
	assert.Contains(t, status.Tests[0].Text, "the base was already red")
	assert.Contains(t, w.run("status", mend.id), "gate test is already red there")

	status = w.await(other.id, pipeline.StageBlocked)
	assert.Equal(t, "test is already red on trunk", status.Reason)
	assert.Zero(t, status.CostUSD)
	stops.Push(scene.DefaultBranch, scene.Files{"broken": ""})
	w.run("unblock", other.id)
	assert.Equal(t, pipeline.GatePassed, w.await(other.id, pipeline.StageAwaitingApproval).BaseGates[0].Outcome)
}
