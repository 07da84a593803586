package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// These tests show the mechanism, and say nothing of a model.

const (
	formatRule = "Every entry ends with the word heron."
	formatTip  = "Entries follow docs/format.md."
	// formatGate tells nothing of the rule when it fails.
	formatGate = `'for f in entries/*; do grep -q "$(sed ''s/.* //'' docs/format.md)" "$f" || { echo bad entry; exit 1; }; done'`
	// writeEntry gets the format right only if the prompt holds the file that defines it.
	writeEntry = `if prompt_has '` + formatRule + `'; then echo heron.; else echo "guess $ROLE $ROUND"; fi >"entries/$ISSUE"`
)

var (
	formatProject = scene.Files{"docs/format.md": formatRule + "\n", "entries/0": "heron.\n"}
	formatAgent   = scripted.Agent{
		Builder: writeEntry + "\n" + `if prompt_has '` + formatTip + `'; then answer '{"summary":"Wrote it.","followed":["L1"]}'; fi`,
		Applier: writeEntry, Architect: `diagnose missing_input '"inputs":["./docs/format.md"],"lesson":"` + formatTip + `"'`,
	}
)

// givenPrompts returns what `drover logs --prompt` shows for a role, oldest first.
func (d *drover) givenPrompts(issue ticket, role string) []string {
	d.t.Helper()
	return d.promptsByRole(issue)[role]
}

func (d *drover) promptsByRole(issue ticket) map[string][]string {
	d.t.Helper()
	prompts := map[string][]string{}
	for pieces := json.NewDecoder(strings.NewReader(d.run("logs", issue.id, "--prompt", "--json"))); ; {
		var piece struct{ Title, Text string }
		err := pieces.Decode(&piece)
		if errors.Is(err, io.EOF) {
			return prompts
		}
		require.NoError(d.t, err)
		role, _, _ := strings.Cut(piece.Title, " ")
		prompts[role] = append(prompts[role], piece.Text)
	}
}

func (w *world) learned() lessons.Listing {
	w.t.Helper()
	return decode[[]lessons.Listing](w.t, w.run("lessons", w.repo.Name, "--json"))[0]
}

func (w *world) lessonSchedule() temporalclient.ScheduleHandle {
	return w.temporal().Temporal.ScheduleClient().GetHandle(w.t.Context(), protocol.ConsolidateID(w.repo.Name))
}

func TestAFileInAGatesSpecGetsItPassedInRoundOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), formatProject, formatAgent, "gates: [{name: format, spec: [docs/format.md], run: "+formatGate+"}]")
	issue := file(w.repo, "Add an entry", "")

	w.run("run", issue.id)

	status := decode[pipeline.Status](t, w.run("status", issue.id, "--json"))
	assert.Equal(t, pipeline.StageMerged, status.State)
	assert.Equal(t, 1, status.Round)
}

func TestAnInputMissedByTwoIssuesIsGivenToTheThird(t *testing.T) {
	t.Parallel()
	const gates = "gates: [{name: format, run: " + formatGate + "}]"
	w := newWorld(t, scene.GitHub(t), formatProject, formatAgent, gates)
	serving := w.serve()
	merge := func(rounds int) (ticket, pipeline.Status) {
		t.Helper()
		number := w.repo.OpenIssue(scene.Maintainer, "Add an entry", "")
		w.repo.Label(scene.Maintainer, number, "Data")
		w.repo.Label(scene.Maintainer, number, "drover")
		issue := ticket{number, pipeline.IssueID{Repo: w.repo.Name, Number: number}.String()}
		status := w.await(issue.id, pipeline.StageMerged)
		require.Equal(t, rounds, status.Round)
		return issue, status
	}

	_, first := merge(3)
	require.Len(t, first.Diagnoses, 1)
	assert.Equal(t, pipeline.VerdictMissingInput, first.Diagnoses[0].Verdict)
	assert.Equal(t, []string{"docs/format.md"}, first.Diagnoses[0].Inputs)
	merge(3)
	_, third := merge(1)
	assert.Empty(t, third.Diagnoses)

	learned := w.learned()
	assert.Equal(t, []lessons.Tally{{Category: "data", Outcomes: 7, Passed: 3}}, learned.Categories, "rounds count with tips or without")
	require.Len(t, learned.Inputs, 1)
	assert.True(t, learned.Inputs[0].UpFront)
	require.Len(t, learned.Tips, 1)
	tip := learned.Tips[0]
	assert.Equal(t, lessons.Tip{
		ID: "L1", Text: formatTip, Paths: []string{"entries"}, Category: "data", Source: first.Issue, Added: tip.Added,
		Retrievals: 4, Credit: 0 + 0 + 0.3 + 1,
	}, tip.Tip)
	assert.InDelta(t, 3.0/7, tip.Score, 1e-9, "under five retrievals the category's rate stands in")

	// With lessons off, the next issue is given nothing and teaches nothing.
	serving.stop()
	w.configure(w.settings(gates + "\nlessons: false"))
	w.serve()
	fourth, _ := merge(3)
	assert.NotContains(t, w.run("logs", fourth.id, "--prompt"), formatTip)
	learned.On = false
	assert.Equal(t, learned, w.learned())
	_, err := w.lessonSchedule().Describe(t.Context())
	assert.ErrorContains(t, err, "not found")
	assert.Contains(t, w.try("lessons", "add", w.repo.Name, "Be brief.").stderr, "lessons: false")

	assertFormatReport(t, w)
}
