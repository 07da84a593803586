package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// temporalWorkflow runs `temporal workflow` against the drover's server.
func (d *drover) temporalWorkflow(args ...string) {
	d.t.Helper()
	command := exec.CommandContext(d.t.Context(), parts.Program(d.t, "temporal"), append([]string{"workflow"}, args...)...)
	command.Env = []string{"HOME=" + d.dir, "TEMPORAL_ADDRESS=" + d.host().TemporalAddress}
	output, err := command.CombinedOutput()
	require.NoError(d.t, err, "%s", output)
}

// decisionForm is one way to send a decision. send returns the note that it gave.
type decisionForm struct {
	name string
	// by is who is on record, if the form does not take that from the machine.
	by   string
	send func(d *drover, workflowID, subject string, kind pipeline.DecisionKind) (note string)
}

var decisionForms = []decisionForm{
	{"no input", pipeline.Anonymous, func(d *drover, id, _ string, kind pipeline.DecisionKind) string {
		d.temporalWorkflow("signal", "-w", id, "--name", string(kind))
		return ""
	}},
	{"a string", pipeline.Anonymous, func(d *drover, id, _ string, kind pipeline.DecisionKind) string {
		note := fmt.Sprintf("A bare %s note.", kind)
		d.temporalWorkflow("signal", "-w", id, "--name", string(kind), "--input", quoted(note))
		return note
	}},
	{"an object", "ada", func(d *drover, id, _ string, kind pipeline.DecisionKind) string {
		note := fmt.Sprintf("A signed %s note.", kind)
		d.temporalWorkflow("signal", "-w", id, "--name", string(kind), "--input", quoted(pipeline.Decision{By: "ada", Note: note}))
		return note
	}},
	{"a command", "", func(d *drover, _, subject string, kind pipeline.DecisionKind) string {
		note := fmt.Sprintf("A typed %s note.", kind)
		assert.Contains(d.t, d.run(string(kind), subject, "-m", note), string(kind)+" accepted")
		return note
	}},
}

func (f decisionForm) assertRecorded(t *testing.T, decided pipeline.Decided, kind pipeline.DecisionKind, note string) {
	t.Helper()
	assert.Equal(t, pipeline.Decision{Kind: kind, Note: note, By: decided.By}, decided.Decision, f.name)
	assert.Empty(t, decided.Refused, f.name)
	if f.by == "" {
		assert.NotEqual(t, pipeline.Anonymous, decided.By)
	} else {
		assert.Equal(t, f.by, decided.By, f.name)
	}
}

func TestEveryDecisionWorksInEveryForm(t *testing.T) {
	t.Parallel()
	parts.Program(t, "temporal")
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{
		Planner: b.script(`cp "$PROMPT" "$B/prompt.$ATTEMPT"; echo "Invalid API key"; exit 1`),
	}, "")
	issue := file(w.repo, "Always blocked", "")
	w.serve()
	w.await(issue.id, pipeline.StageBlocked)

	attempts, onIssue, onRepo := 1, 0, 0
	for _, form := range decisionForms {
		var notes []string
		for _, kind := range []pipeline.DecisionKind{pipeline.Steer, pipeline.Unblock, pipeline.Retry} {
			note := form.send(w.drover, issue.id, issue.id, kind)
			if notes = append(notes, note); kind != pipeline.Steer {
				attempts++
			}
			status := w.awaitStatus(issue.id, func(s pipeline.Status) bool {
				return len(s.Decisions) > onIssue && s.State == pipeline.StageBlocked && len(s.Ledger) >= attempts
			})
			form.assertRecorded(t, status.Decisions[onIssue], kind, note)
			assert.Len(t, status.Ledger, attempts, "%s as %s", kind, form.name)
			onIssue++
		}
		for _, note := range notes {
			assert.Contains(t, b.read(fmt.Sprint("prompt.", attempts)), note)
		}
		for _, kind := range []pipeline.DecisionKind{protocol.PauseDecision, protocol.ResumeDecision} {
			note := form.send(w.drover, protocol.RepoID(w.repo.Name), w.repo.Name, kind)
			status := w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return len(s.Decisions) > onRepo })
			form.assertRecorded(t, status.Decisions[onRepo], kind, note)
			assert.Equal(t, kind == protocol.PauseDecision, status.Pause != nil)
			onRepo++
		}
	}

	w.temporalWorkflow("signal", "-w", issue.id, "--name", "retry", "--input", `{"budget":5}`)
	status := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return len(s.Decisions) > onIssue })
	assert.Equal(t, pipeline.StageBlocked, status.State)
	assert.Contains(t, w.run("status", issue.id), "the input could not be read")
	w.assertRefused("not paused", "resume", w.repo.Name)

	w.temporalWorkflow("cancel", "-w", issue.id)
	w.await(issue.id, pipeline.StageCancelled)
	w.assertRefused("has ended as cancelled", "retry", issue.id)
}

func (d *drover) assertRefused(why string, args ...string) {
	d.t.Helper()
	r := d.try(args...)
	assert.Equal(d.t, 1, r.exit, "%v: %s%s", args, r.stdout, r.stderr)
	assert.Contains(d.t, r.stderr, "refused")
	assert.Contains(d.t, r.stderr, why)
}

func TestUnfinishedWorkIsKeptOutsideTheHistory(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	// The last line makes a change and a log of 20 MB each.
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: b.script(`
if [ "$TITLE" = cancelled ]; then echo "half done" >half.txt; stray builder; cue never; fi
if [ "$TITLE" = collected ]; then echo work >"attempt-$ATTEMPT.txt"; [ "$ATTEMPT" != 1 ] || { echo "Invalid API key"; exit 1; }; built; exit; fi
yes "$(printf '%0999d' 0 | tr 0 .)" | head -n 20000 | tee large.txt`)}, "gates: [{name: test, run: 'true'}]\nrequire_approval: [gates]")
	issue, large, collected := file(w.repo, "cancelled", ""), file(w.repo, "large", ""), file(w.repo, "collected", "")
	w.serve()
	b.read("builder")

	w.assertRefused("not blocked", "unblock", issue.id)
	w.assertRefused("has not stopped", "retry", issue.id)
	w.run("cancel", issue.id, "-m", "wrong approach")

	assert.Contains(t, w.run("diff", issue.id), "+half done")
	assert.True(t, b.strayIsGone("builder"))
	status := w.await(issue.id, pipeline.StageCancelled)
	assert.Contains(t, status.Reason, "wrong approach")
	require.Len(t, status.Decisions, 3)
	assert.NotEmpty(t, status.Decisions[0].Refused)
	assert.Empty(t, w.repo.PullRequests())

	assert.Equal(t, []string{"attempt-1.txt"}, w.await(collected.id, pipeline.StageBlocked).Change.Stat.Paths)
	checkpoints, err := filepath.Glob(filepath.Join(w.dataDir(), "artifacts", "runs", "*", fmt.Sprint(collected.number), "*", "checkpoints"))
	require.NoError(t, err)
	require.Len(t, checkpoints, 1)
	require.NoError(t, os.RemoveAll(checkpoints[0]))
	w.run("unblock", collected.id)
	assert.Equal(t, []string{"attempt-2.txt"}, w.await(collected.id, pipeline.StageAwaitingApproval).Change.Stat.Paths, "a lost checkpoint is no failure")

	assert.Equal(t, 20000, w.await(large.id, pipeline.StageAwaitingApproval).Change.Stat.Added)
	described, err := w.temporal().Temporal.DescribeWorkflowExecution(t.Context(), large.id, "")
	require.NoError(t, err)
	assert.Less(t, described.GetWorkflowExecutionInfo().GetHistorySizeBytes(), int64(500<<10), "the history holds more than references")
}
