package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/pipeline"
)

func day(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }

var (
	bug  = []string{"label:bug"}
	both = []string{"label:bug", "path:api"}
	// sample is newest first, as Temporal lists runs.
	sample = []pipeline.Summary{
		{Issue: "a/b#6", Run: "6", Started: day(7), State: pipeline.StageQueued, Categories: bug},
		{Issue: "a/b#5", Run: "5", Started: day(6), State: pipeline.StageBlocked, CostUSD: 2, Stops: 2, Categories: bug, Signatures: []string{"build: crash", "build: oom"}},
		{Issue: "a/b#4", Run: "4", Started: day(5), State: pipeline.StageDelivered, CostUSD: 0.1, Seconds: 30, Round: 1, Categories: []string{"path:docs"}},
		{Issue: "a/b#1", Run: "1b", Started: day(4), State: pipeline.StageMerged, CostUSD: 2, Seconds: 100, Round: 1, Categories: both, Signatures: []string{"build: oom"}, Missing: []string{"SPEC.md"}},
		{Issue: "a/b#3", Run: "3", Started: day(3), State: pipeline.StageMerged, CostUSD: 0.2, Seconds: 60, Round: 2, Stops: 1, Categories: bug},
		{Issue: "a/b#1", Run: "1a", Started: day(1), State: pipeline.StageCancelled, CostUSD: 4, Seconds: 500, Round: 5, Categories: both,
			Signatures: []string{"build: oom"}, Symptoms: []pipeline.Symptom{pipeline.SpecGap}, Missing: []string{"SPEC.md"}},
	}
)

func TestMeasures(t *testing.T) {
	assert.Equal(t, Report{
		Issues: 5, Runs: 6, CostUSD: 8.3,
		Outcomes: []Count{{"merged", 2}, {"blocked", 1}, {"delivered", 1}, {"queued", 1}},
		Merged: Merged{
			Issues: 3, FirstRound: 1, AllInUSD: 2.766667,
			CostUSD: Spread{Mean: 2.1, Median: 0.2, P90: 6, Max: 6},
			Seconds: Spread{Mean: 230, Median: 60, P90: 600, Max: 600},
			Rounds:  Spread{Mean: 3, Median: 2, P90: 6, Max: 6},
		},
		Signatures: []Count{{"build: oom", 2}, {"build: crash", 1}},
		Symptoms:   []Count{{"spec_gap", 1}},
		Categories: []Category{{"path:api", 1, 1, 1}, {"label:bug", 3, 2, 0.666667}, {"path:docs", 1, 0, 0}},
		Missing:    []Count{{"SPEC.md", 1}},
	}, New(sample, time.Time{}))
}

func TestSinceLeavesOutEarlierRuns(t *testing.T) {
	r := New(sample, day(4))
	assert.Equal(t, 4, r.Runs)
	assert.InDelta(t, 4.1, r.CostUSD, 0)
	assert.Equal(t, 2, r.Merged.FirstRound)
	assert.Empty(t, r.Symptoms)
}

func TestSpread(t *testing.T) {
	assert.Equal(t, Spread{7, 7, 7, 7}, spreadOf([]float64{7}))
	assert.Equal(t, Spread{5.5, 5.5, 9, 10}, spreadOf([]float64{10, 1, 2, 3, 4, 5, 6, 7, 8, 9}))
	assert.Equal(t, Spread{6, 6, 10, 11}, spreadOf([]float64{11, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9}))
}

func TestOnlyTheCommonestSignaturesAreListed(t *testing.T) {
	var runs []pipeline.Summary
	for n := range 2 * top {
		name := fmt.Sprint(n)
		runs = append(runs, pipeline.Summary{Issue: name, Run: name, Signatures: []string{name, "usual"}})
	}
	signatures := New(runs, time.Time{}).Signatures
	assert.Len(t, signatures, top)
	assert.Equal(t, Count{"usual", 2 * top}, signatures[0])
}

func TestOrderAndRepeatsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stale := rapid.SliceOf(rapid.SampledFrom(sample)).Draw(t, "repeats")
		for i := range stale {
			stale[i].State, stale[i].CostUSD = pipeline.StageBuild, 99
		}
		runs := slices.Concat(rapid.Permutation(sample).Draw(t, "order"), stale)
		require.Equal(t, New(sample, time.Time{}), New(runs, time.Time{}))
	})
}

func TestNoRunsGiveNoNull(t *testing.T) {
	text, err := json.Marshal(New(nil, time.Time{}))
	require.NoError(t, err)
	assert.NotContains(t, string(text), "null")
}

func TestTable(t *testing.T) {
	assert.Equal(t, `5 issues, 6 runs, $8.30

ISSUES  OUTCOME
2       merged
1       blocked
1       delivered
1       queued

3 merged, 1 of them in one round; $2.77 each with the cost of the rest spread over them

PER MERGED ISSUE  MEAN   MEDIAN  P90    MAX
cost              $2.10  $0.20   $6.00  $6.00
time              3m50s  1m0s    10m0s  10m0s
rounds            3.0    2.0     6.0    6.0

ISSUES  CHRONIC  RATE  CATEGORY
1       1        100%  path:api
3       2        67%   label:bug
1       0        0%    path:docs

ISSUES  STUCK BY
1       spec_gap

ISSUES  MISSING INPUT
1       SPEC.md

ISSUES  SIGNATURE
2       build: oom
1       build: crash
`, New(sample, time.Time{}).Table())
}

func rowsOf(t require.TestingT, r Report) [][]string {
	var text strings.Builder
	require.NoError(t, r.WriteCSV(&text))
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	return rows
}

func TestCSV(t *testing.T) {
	assert.Subset(t, rowsOf(t, New(sample, time.Time{})), [][]string{
		{"section", "name", "measure", "value"}, {"total", "", "cost_usd", "8.3"}, {"outcomes", "merged", "issues", "2"},
		{"merged", "seconds", "median", "60"}, {"categories", "label:bug", "chronic_rate", "0.666667"},
		{"missing_inputs", "SPEC.md", "issues", "1"}, {"signatures", "build: oom", "issues", "2"},
	})
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=SUM(A1)": "'=SUM(A1)", "\t+1": "'+1", "\r\n-1": "'-1", "@cell": "'@cell", "＝1": "'＝1",
		"a; =1": "a;' =1", `a,"b"=c-d`: `a,"b"=c-d`,
	} {
		rows := rowsOf(t, Report{Missing: []Count{{name, 1}}})
		assert.Equal(t, []string{"missing_inputs", want, "issues", "1"}, rows[len(rows)-1])
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 3600))
	for text, want := range map[string]string{
		"7d": "2026-03-03T11:00:00Z", " 36H ": "2026-03-08T23:00:00Z",
		"2026-03-01": "2026-02-28T23:00:00Z", "2026-03-01T09:00:00Z": "2026-03-01T09:00:00Z",
	} {
		since, err := ParseSince(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, since.UTC().Format(time.RFC3339), text)
	}
	for _, text := range []string{"", "7", "-7d", "-1h", "last week", "03/01/2026"} {
		_, err := ParseSince(text, now)
		assert.ErrorContains(t, err, "30d", text)
	}
}
