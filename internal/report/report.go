// Package report works out what drover's runs cost and how they ended. It is pure.
// docs/learning.md defines each measure.
package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/pipeline"
)

// Report is the measures of a set of runs. Its JSON is a public interface.
type Report struct {
	Issues  int     `json:"issues"`
	Runs    int     `json:"runs"`
	CostUSD float64 `json:"cost_usd"`

	Outcomes   []Count    `json:"outcomes"`
	Merged     Merged     `json:"merged"`
	Signatures []Count    `json:"signatures"`
	Symptoms   []Count    `json:"symptoms"`
	Categories []Category `json:"categories"`
	Missing    []Count    `json:"missing_inputs"`
}

// Count is how many issues something is true of.
type Count struct {
	Name   string `json:"name"`
	Issues int    `json:"issues"`
}

// Merged measures the issues that were merged or delivered, each over all its runs.
type Merged struct {
	Issues int `json:"issues"`
	// FirstRound counts those that took one round.
	FirstRound int `json:"first_round"`
	// AllInUSD spreads the cost of all issues, merged or not, over these.
	AllInUSD float64 `json:"all_in_usd"`
	CostUSD  Spread  `json:"cost_usd"`
	Seconds  Spread  `json:"seconds"`
	Rounds   Spread  `json:"rounds"`
}

// Spread describes some numbers. All of it is zero if there are none.
type Spread struct {
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	P90    float64 `json:"p90"`
	Max    float64 `json:"max"`
}

// Category is how the issues with one label, or in one top folder, have fared.
type Category struct {
	Name        string  `json:"name"`
	Issues      int     `json:"issues"`
	Chronic     int     `json:"chronic"`
	ChronicRate float64 `json:"chronic_rate"`
}

// top is how many signatures and missing inputs are listed.
const top = 10

// New reports on the runs that started at or after since. Of two summaries of one run, the first counts.
func New(runs []pipeline.Summary, since time.Time) Report {
	issues := issuesOf(runs, since)
	r := Report{
		Issues:     len(issues),
		Outcomes:   counts(issues, func(i issue) []pipeline.Stage { return []pipeline.Stage{i.state} }),
		Signatures: counts(issues, func(i issue) []string { return i.signatures }),
		Symptoms:   counts(issues, func(i issue) []pipeline.Symptom { return i.symptoms }),
		Missing:    counts(issues, func(i issue) []string { return i.missing }),
		Categories: categoriesOf(issues),
	}
	r.Signatures, r.Missing = r.Signatures[:min(top, len(r.Signatures))], r.Missing[:min(top, len(r.Missing))]
	var costs, seconds, rounds []float64
	for _, i := range issues {
		r.Runs, r.CostUSD = r.Runs+i.runs, r.CostUSD+i.costUSD
		if i.merged() {
			costs, seconds, rounds = append(costs, i.costUSD), append(seconds, i.seconds), append(rounds, float64(i.rounds))
		}
		if i.merged() && i.rounds == 1 {
			r.Merged.FirstRound++
		}
	}
	r.CostUSD = tidy(r.CostUSD)
	if r.Merged.Issues = len(costs); r.Merged.Issues > 0 {
		r.Merged.AllInUSD = tidy(r.CostUSD / float64(r.Merged.Issues))
		r.Merged.CostUSD, r.Merged.Seconds, r.Merged.Rounds = spreadOf(costs), spreadOf(seconds), spreadOf(rounds)
	}
	return r
}

// counts lists each name with the number of issues that have it, the commonest first.
func counts[T ~string](issues []issue, namesOf func(issue) []T) []Count {
	tally := map[T]int{}
	for _, i := range issues {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(namesOf(i)))) {
			tally[name]++
		}
	}
	list := []Count{}
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		list = append(list, Count{string(name), tally[name]})
	}
	slices.SortStableFunc(list, func(a, b Count) int { return b.Issues - a.Issues })
	return list
}

// categoriesOf puts the highest rate first.
func categoriesOf(issues []issue) []Category {
	named := func(i issue) []string { return i.categories }
	tried := slices.DeleteFunc(slices.Clone(issues), func(i issue) bool { return !i.tried() })
	chronic := map[string]int{}
	for _, count := range counts(slices.DeleteFunc(slices.Clone(tried), func(i issue) bool { return !i.chronic() }), named) {
		chronic[count.Name] = count.Issues
	}
	categories := []Category{}
	for _, all := range counts(tried, named) {
		categories = append(categories, Category{all.Name, all.Issues, chronic[all.Name], tidy(float64(chronic[all.Name]) / float64(all.Issues))})
	}
	slices.SortStableFunc(categories, func(a, b Category) int { return cmp.Compare(b.ChronicRate, a.ChronicRate) })
	return categories
}

func spreadOf(values []float64) Spread {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	sum := 0.0
	for _, value := range sorted {
		sum += value
	}
	return Spread{
		Mean: tidy(sum / float64(n)), Median: tidy((sorted[(n-1)/2] + sorted[n/2]) / 2),
		P90: tidy(sorted[(9*n+9)/10-1]), Max: tidy(sorted[n-1]),
	}
}

// tidy drops the noise that sums of floats carry.
func tidy(value float64) float64 { return math.Round(value*1e6) / 1e6 }
