package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// longestName is above the length of any signature, label or path that a summary holds.
const longestName = 400

// Table is the report for a terminal. A part with nothing in it is left out.
func (r Report) Table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	list := func(heading string, counts []Count) {
		if len(counts) > 0 {
			line("\nISSUES\t%s", heading)
		}
		for _, count := range counts {
			line("%d\t%s", count.Issues, render.OneLine(count.Name, longestName))
		}
	}
	spread := func(name string, s Spread, write func(float64) string) {
		line("%s\t%s\t%s\t%s\t%s", name, write(s.Mean), write(s.Median), write(s.P90), write(s.Max))
	}

	line("%s, %s, %s", pipeline.Count(r.Issues, "issue"), pipeline.Count(r.Runs, "run"), render.Dollars(r.CostUSD))
	list("OUTCOME", r.Outcomes)
	if m := r.Merged; m.Issues > 0 {
		line("\n%d merged, %d of them in one round; %s each with the cost of the rest spread over them", m.Issues, m.FirstRound, render.Dollars(m.AllInUSD))
		line("\nPER MERGED ISSUE\tMEAN\tMEDIAN\tP90\tMAX")
		spread("cost", m.CostUSD, render.Dollars)
		spread("time", m.Seconds, render.Duration)
		spread("rounds", m.Rounds, func(rounds float64) string { return fmt.Sprintf("%.1f", rounds) })
	}
	if len(r.Categories) > 0 {
		line("\nISSUES\tCHRONIC\tRATE\tCATEGORY")
	}
	for _, c := range r.Categories {
		line("%d\t%d\t%.0f%%\t%s", c.Issues, c.Chronic, 100*c.ChronicRate, render.OneLine(c.Name, longestName))
	}
	list("STUCK BY", r.Symptoms)
	list("MISSING INPUT", r.Missing)
	list("SIGNATURE", r.Signatures)
	_ = table.Flush() // a strings.Builder takes every write
	return text.String()
}
