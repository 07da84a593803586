package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestOldArtifactsAreCollectedAndOutcomesKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
	dir := t.TempDir()
	w.configure(w.settings("require_approval: [merge]\ngates: [{name: check, run: 'true'}]") + "artifacts: file://" + dir + "\n")
	store, err := artifact.OpenDir(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	count := func(folder artifact.Key) int {
		found, err := store.List(t.Context(), folder+"/")
		require.NoError(t, err)
		return len(found)
	}
	shelved := func(issue ticket) int { return count(site.IssueFolder(site.RunsFolder, w.id(issue.id))) }
	collect := func() {
		w.env = append(w.env, "DROVER_LOG_LEVEL=debug")
		worker := w.start("worker", "--queues", "control")
		worker.awaitOutput("old artifacts were collected")
		worker.stop()
	}

	serving := w.serve()
	ended, open := file(w.repo, "Is merged", ""), file(w.repo, "Waits for weeks", "")
	w.run("approve", ended.id, "--id", w.await(ended.id, pipeline.StageAwaitingReview).Approval.ID)
	w.await(ended.id, pipeline.StageMerged)
	w.await(open.id, pipeline.StageAwaitingReview)
	ctx, soon := t.Context(), time.Now().Add(time.Hour)
	for issue, want := range map[ticket]bool{open: true, ended: false} {
		got, err := w.temporal().OpenSince(ctx, w.id(issue.id), soon)
		require.NoError(t, err)
		assert.Equal(t, want, got, "whether %s would be kept once the retention has passed", issue.id)
	}
	serving.stop()
	ofEnded, ofOpen, receipts := shelved(ended), shelved(open), count(site.ReceiptsFolder)
	require.Positive(t, min(ofEnded, ofOpen, receipts, count(site.GatesFolder)))
	longAgo := time.Now().AddDate(0, 0, -31)
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, longAgo, longAgo) }))

	collect()
	assert.Equal(t, ofOpen, shelved(open))
	assert.Equal(t, ofEnded, shelved(ended), "its files are old, but it has only just ended")
	assert.Zero(t, count(site.GatesFolder))

	// A new data directory is a Temporal that has forgotten the runs.
	w.repo.Unlabel(scene.Maintainer, open.number, "drover")
	require.NoError(t, os.RemoveAll(w.dataDir()))
	collect()
	assert.Zero(t, shelved(ended))
	assert.Equal(t, receipts, count(site.ReceiptsFolder))
	assert.Equal(t, 1, count(site.RecordsFolder))
	assert.Regexp(t, `(?i)merged\W+1\b|\b1 merged`, w.run("report"))
}
