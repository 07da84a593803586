package render

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
)

// Lessons is the text of `drover lessons`.
func Lessons(listings []lessons.Listing) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintln(table, Plain(fmt.Sprintf(format, args...))) }
	for i, l := range listings {
		if i > 0 {
			row("")
		}
		row("%s: %s; %d of %s passed", l.Repo, pipeline.Count(len(l.Tips), "tip"), l.Overall.Passed, pipeline.Count(l.Overall.Outcomes, "round"))
		if !l.On {
			row("It has `lessons: false`, so nothing is learned or given to agents.")
		}
		if len(l.Tips) > 0 {
			row("\nID\tSCORE\tUSES\tCATEGORY\tPATHS\tFROM\tTIP")
		}
		for _, tip := range l.Tips {
			row("%s\t%.2f\t%d\t%s\t%s\t%s\t%s", tip.ID, tip.Score, tip.Retrievals,
				cmp.Or(tip.Category, "any"), cmp.Or(strings.Join(tip.Paths, ","), "any"), tip.Source, tip.Text)
		}
		if len(l.Inputs) > 0 {
			row("\nISSUES\tGIVEN\tMISSING INPUT")
		}
		for _, input := range l.Inputs {
			given := "if asked for"
			if input.UpFront {
				given = "up front"
			}
			row("%d\t%s\t%s", len(input.Issues), given, input.Input)
		}
	}
	_ = table.Flush()
	return text.String()
}
