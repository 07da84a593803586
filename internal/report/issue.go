package report

import (
	"slices"
	"time"

	"github.com/drover/drover/internal/pipeline"
)

// issue is the sum of an issue's runs.
type issue struct {
	// state is that of the latest run.
	state               pipeline.Stage
	runs, rounds, stops int
	costUSD, seconds    float64

	categories, signatures, missing []string
	symptoms                        []pipeline.Symptom
}

func (i issue) merged() bool {
	return i.state == pipeline.StageMerged || i.state == pipeline.StageDelivered
}

// tried is false for an issue that has only queued, which says nothing of its category.
func (i issue) tried() bool { return i.rounds > 0 || i.stops > 0 }

func (i issue) chronic() bool { return len(i.symptoms) > 0 || i.stops >= 2 }

func (i *issue) add(run pipeline.Summary) {
	i.state = run.State
	i.runs, i.rounds, i.stops = i.runs+1, i.rounds+run.Round, i.stops+run.Stops
	i.costUSD, i.seconds = i.costUSD+run.CostUSD, i.seconds+run.Seconds
	i.categories = append(i.categories, run.Categories...)
	i.signatures = append(i.signatures, run.Signatures...)
	i.missing = append(i.missing, run.Missing...)
	i.symptoms = append(i.symptoms, run.Symptoms...)
}

func issuesOf(runs []pipeline.Summary, since time.Time) []issue {
	seen := map[string]bool{}
	runs = slices.DeleteFunc(slices.Clone(runs), func(run pipeline.Summary) bool {
		repeat := seen[run.Run]
		seen[run.Run] = true
		return repeat || run.Started.Before(since)
	})
	slices.SortStableFunc(runs, func(a, b pipeline.Summary) int { return a.Started.Compare(b.Started) })
	var issues []issue
	index := map[string]int{}
	for _, run := range runs {
		if _, known := index[run.Issue]; !known {
			index[run.Issue], issues = len(issues), append(issues, issue{})
		}
		issues[index[run.Issue]].add(run)
	}
	return issues
}
