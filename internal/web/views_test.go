package web

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
)

func TestChartsCountTheLastDays(t *testing.T) {
	now := time.Date(2030, 3, 14, 9, 0, 0, 0, time.UTC)
	c := newCharts([]pipeline.Summary{
		{State: pipeline.StageMerged, CostUSD: 3, Started: now},
		{State: pipeline.StageBlocked, CostUSD: 1, Started: now.Add(20 * time.Hour)}, // another machine's clock
		{State: pipeline.StageDelivered, CostUSD: 1, Started: now.Add(-13 * day)},
		{State: pipeline.StageCancelled, Started: now.Add(-10 * time.Hour)},
		{State: pipeline.StageMerged, CostUSD: 50, Started: now.Add(-14 * day)},
	}, now)
	assert.Equal(t, spending{Day: now.Truncate(day), USD: 4, Height: 100}, c.Today())
	assert.Equal(t, []float64{75, 25}, []float64{c.Days[0].Top, c.Days[0].Height})
	assert.Equal(t, outcome{"Landed", "good", 2, 50}, c.Outcomes[landed])
	assert.Equal(t, []int{1, 1, 4}, []int{c.Outcomes[needsPerson].Runs, c.Outcomes[cancelled].Runs, c.Runs})
	assert.InDelta(t, 2.5, c.USDPerLanded(), 0)
	assert.Zero(t, newCharts(nil, now).Today().Height)
}

func TestEachStayHasItsOwnTimeAndCost(t *testing.T) {
	start := time.Unix(0, 0)
	list := stays(pipeline.Status{Started: start, Seconds: 50, CostUSD: 3, Timeline: []pipeline.Visit{
		{Stage: pipeline.StageDraft, At: start}, {Stage: pipeline.StageBuild, At: start.Add(10 * time.Second), CostUSD: 1},
	}})
	assert.Equal(t, []float64{10, 1, 25}, []float64{list[0].Seconds, list[0].USD, list[0].Width})
	assert.Equal(t, []float64{40, 2, 100}, []float64{list[1].Seconds, list[1].USD, list[1].Width})
}

func TestADiffHidesNoLineOfTheChange(t *testing.T) {
	view := readDiff("diff --git a/my file.sql b/my file.sql\nold mode 100644\nindex 1..2\n--- a/my file.sql\n+++ b/my file.sql\n" +
		"@@ -1 +1 @@\n--- a comment\n+++ i\u202e\ndiff --git a/old b/new\nrename from old\n")
	require.Len(t, view.Files, 2)
	assert.Equal(t, diffFile{Name: "my file.sql", Added: 1, Deleted: 1, Lines: []diffLine{
		{"hunk", "old mode 100644"}, {"hunk", "@@ -1 +1 @@"}, {"del", "--- a comment"}, {"add", "+++ i\ufffd"},
	}}, view.Files[0])
	assert.Equal(t, "a/old b/new", view.Files[1].Name)
	assert.False(t, view.Cut)
	assert.True(t, readDiff("diff --git a/a b/a\n@@\n"+strings.Repeat("+x\n", maxDiffLines)).Cut)
}

func FuzzReadDiff(f *testing.F) {
	f.Add("diff --git a/a b/a\n@@ -1 +1 @@\n-a\n+b\n")
	f.Add("diff --git \n+")
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range readDiff(text).Files {
			require.LessOrEqual(t, file.Added+file.Deleted, len(file.Lines))
		}
	})
}
