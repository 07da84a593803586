package report

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"

	"github.com/drover/drover/internal/render"
)

// WriteCSV writes one row for each number, under the names that the JSON has.
func (r Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{"section", "name", "measure", "value"}}
	row := func(section, name, measure string, value float64) {
		rows = append(rows, []string{section, inert(name), measure, strconv.FormatFloat(value, 'f', -1, 64)})
	}
	list := func(section string, counts []Count) {
		for _, count := range counts {
			row(section, count.Name, "issues", float64(count.Issues))
		}
	}
	spread := func(name string, s Spread) {
		row("merged", name, "mean", s.Mean)
		row("merged", name, "median", s.Median)
		row("merged", name, "p90", s.P90)
		row("merged", name, "max", s.Max)
	}

	row("total", "", "issues", float64(r.Issues))
	row("total", "", "runs", float64(r.Runs))
	row("total", "", "cost_usd", r.CostUSD)
	list("outcomes", r.Outcomes)
	row("merged", "", "issues", float64(r.Merged.Issues))
	if m := r.Merged; m.Issues > 0 {
		row("merged", "", "first_round", float64(m.FirstRound))
		row("merged", "", "all_in_usd", m.AllInUSD)
		spread("cost_usd", m.CostUSD)
		spread("seconds", m.Seconds)
		spread("rounds", m.Rounds)
	}
	for _, c := range r.Categories {
		row("categories", c.Name, "issues", float64(c.Issues))
		row("categories", c.Name, "chronic", float64(c.Chronic))
		row("categories", c.Name, "chronic_rate", c.ChronicRate)
	}
	list("symptoms", r.Symptoms)
	list("missing_inputs", r.Missing)
	list("signatures", r.Signatures)
	return csv.NewWriter(w).WriteAll(rows)
}

// formula finds where a spreadsheet would start one. Where commas are decimal points, a semicolon starts a new cell.
var formula = regexp.MustCompile(`(^|;)([ "]*[-=+@－＝＋＠])`)

// inert keeps a name that an agent or a stranger chose as text in a spreadsheet.
func inert(name string) string {
	return formula.ReplaceAllString(render.OneLine(name, longestName), "$1'$2")
}
