package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// lane is a set of pull requests on one base that lack only their approval.
type lane struct {
	*bench
	issues    []ticket
	approvals []string
	// passed is a file that gets the tree of each run of the gate that passes.
	passed string
}

func newLane(t testing.TB, server *scene.Server, count int, script scripted.Agent, gate string) *lane {
	l := &lane{passed: filepath.Join(t.TempDir(), "passed")}
	gate = fmt.Sprintf("%s; git rev-parse 'HEAD^{tree}' >>'%s'", gate, l.passed)
	settings := fmt.Sprintf("poll: 4s\nrequire_approval: [merge]\ngates: [{name: test, run: %s}]", quoted(gate))
	l.bench = newBench(t, server, script, settings, fmt.Sprintf("slots: {gates: %d}\n", count))
	l.issues = open(l.repo, count)
	label(l.repo, l.issues...)
	for _, issue := range l.issues {
		l.approvals = append(l.approvals, l.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.Approval != nil }).Approval.ID)
	}
	return l
}

func (l *lane) approve(i int) {
	decided, err := l.temporal().Decide(l.t.Context(), l.id(l.issues[i].id), pipeline.Decision{Kind: pipeline.Approve, ID: l.approvals[i]})
	require.NoError(l.t, err)
	require.Empty(l.t, decided.Refused)
}

func (l *lane) approveAll() {
	for i := range l.issues {
		l.approve(i)
	}
}

func (l *lane) passedTrees() []string {
	text, err := os.ReadFile(l.passed)
	require.NoError(l.t, err)
	return strings.Fields(string(text))
}

func (l *lane) requireEveryLandedTreeWasGated() {
	landed := strings.Fields(l.repo.Git().Output("log", "--format=%T", scene.DefaultBranch))
	require.Greater(l.t, len(landed), 1)
	require.Subset(l.t, l.passedTrees(), landed)
	require.NotContains(l.t, l.serving.stderr.String(), "gated afterwards")
}

func TestALaneGatesAheadAndStillMergesOnlyWhatPasses(t *testing.T) {
	t.Parallel()
	// While the file "held" exists, each run of the gate shows itself and waits. Issues 2 and 3 fail together.
	dir := t.TempDir()
	held, running := filepath.Join(dir, "held"), filepath.Join(dir, "running-")
	gate := fmt.Sprintf(`while test -e '%s'; do touch '%s'"$(echo issue-* | tr -cd 0-9)"; sleep 0.2; done; test ! -e issue-2.txt || test ! -e issue-3.txt`, held, running)
	l := newLane(t, scene.GitHub(t), 5, scripted.Agent{Applier: "mv issue-3.txt moved.txt"}, gate)
	l.approve(0)
	l.await(l.issues[0].id, pipeline.StageMerged)

	require.NoError(t, os.WriteFile(held, nil, 0o600))
	for i, prefix := range []string{"12", "123", "1234", "12345"} {
		l.approve(1 + i)
		eventually(t, func() bool { _, err := os.Stat(running + prefix); return err == nil }, func() string { return "no gate runs on issues " + prefix })
	}
	require.NoError(t, os.Remove(held))

	for _, issue := range []ticket{l.issues[1], l.issues[3], l.issues[4]} {
		l.await(issue.id, pipeline.StageMerged)
		assert.Zero(t, l.calls(issue, agent.Applier), "%s paid for a failure that was not its own", issue.id)
	}
	repaired := l.awaitStatus(l.issues[2].id, func(s pipeline.Status) bool { return s.Approval != nil && s.Approval.ID != l.approvals[2] })
	assert.Contains(t, repaired.Findings[0].Text, "each passes alone")
	l.requireEveryLandedTreeWasGated()
	assert.Equal(t, "README.md\nissue-1.txt\nissue-2.txt\nissue-4.txt\nissue-5.txt\n", l.repo.Git().Output("ls-tree", "--name-only", scene.DefaultBranch))
	recordHistory(l.drover, "issue-in-line", l.issues[4].id)
	recordHistory(l.drover, "lane-crowded", protocol.LaneID(l.repo.Name, scene.DefaultBranch))
}
