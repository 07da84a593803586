package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/report"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestLessonsAreEditedScopedAndConsolidatedOnSchedule(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), scene.Files{"api/a.go": "package api\n", "web/b.js": "\n"}, scripted.Agent{
		Planner: `answer '{"verdict":"ready","summary":"Add it.","steps":["Write api/new.go."]}'`,
		Builder: `echo "package api" >api/new.go`,
	}, "")
	w.serve()
	repo := w.repo.Name
	const forAPI, forWeb = "Run make generate after editing the schema.", "Bundle the scripts."

	added := decode[lessons.Tip](t, w.run("lessons", "add", repo, forAPI, "--path", "api", "--json"))
	assert.Equal(t, "L1", added.ID)
	w.run("lessons", "add", repo, forWeb, "--path", "web/**")
	w.run("lessons", "add", repo, "Always run `make generate` after editing a schema", "--path", "db")
	assert.Contains(t, w.run("lessons"), forWeb)

	issue := file(w.repo, "Add to the API", "")
	w.await(issue.id, pipeline.StageMerged)
	given := w.givenPrompts(issue, "builder")[0]
	assert.Contains(t, given, forAPI)
	assert.NotContains(t, given, forWeb)

	require.NoError(t, w.lessonSchedule().Trigger(t.Context(), temporalclient.ScheduleTriggerOptions{}))
	eventually(t, func() bool {
		book, err := w.temporal().Lessons(t.Context(), repo)
		return err == nil && len(book.Tips) == 2
	}, func() string { return w.run("lessons") })
	w.run("lessons", "remove", repo, "l2")
	tips := w.learned().Tips
	require.Len(t, tips, 1)
	assert.Equal(t, []string{"api", "db"}, tips[0].Paths)
	assert.Equal(t, 1, tips[0].Retrievals)

	for _, refused := range []struct {
		exit int
		says string
		args []string
	}{
		{1, `drover: there is no tip or input "L2"; `, []string{"lessons", "remove", repo, "L2"}},
		{2, "write 1 to 500", []string{"lessons", "add", repo, " "}},
		{2, "acme/none", []string{"lessons", "list", "acme/none"}},
		{2, "30d", []string{"report", "--since", "lately"}},
		{2, "choose one", []string{"report", "--csv", "--json"}},
	} {
		r := w.try(refused.args...)
		assert.Equal(t, refused.exit, r.exit, refused.args)
		assert.Contains(t, r.stderr, refused.says)
	}
}

// assertFormatReport checks the report on four merged issues, three of which lacked the format.
func assertFormatReport(t *testing.T, w *world) {
	t.Helper()
	measures := decode[report.Report](t, w.run("report", "--json", "--repo", w.repo.Name, "--since", "1d"))
	assert.Equal(t, 4, measures.Runs, "a run that is both listed and recorded counts once")
	assert.Equal(t, []report.Count{{Name: "merged", Issues: 4}}, measures.Outcomes)
	assert.Equal(t, report.Spread{Mean: 2.5, Median: 3, P90: 3, Max: 3}, measures.Merged.Rounds)
	assert.Contains(t, measures.Categories, report.Category{Name: "label:Data", Issues: 4, Chronic: 3, ChronicRate: 0.75})
	assert.Equal(t, []report.Count{{Name: "docs/format.md", Issues: 3}}, measures.Missing)
	assert.Contains(t, w.run("report", "--csv"), "\nsymptoms,spec_gap,issues,3\n")
	assert.Contains(t, w.run("report", "--repo", "acme/none"), "0 issues")
	assert.Contains(t, w.run("report", "--since", "2999-01-01"), "0 issues")

	// A Temporal that knows none of the runs stands for one whose retention has passed.
	later := newDrover(t, "")
	assert.Contains(t, later.run("report"), "0 issues")
	require.NoError(t, os.CopyFS(filepath.Join(later.dataDir(), "artifacts", "records"), os.DirFS(filepath.Join(w.dataDir(), "artifacts", "records"))))
	assert.Equal(t, measures, decode[report.Report](t, later.run("report", "--json")))
}
