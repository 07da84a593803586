package render

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/drover/drover/internal/pipeline"
)

// List is the table of `drover list`.
func List(summaries []pipeline.Summary) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ISSUE\tSTATE\tROUND\tCOST\tTIME\tTITLE\tREASON")
	for _, s := range summaries {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\n",
			OneLine(s.Issue, 100), s.State, s.Round, Dollars(s.CostUSD), Duration(s.Seconds), OneLine(s.Title, 40), OneLine(s.Reason, 70))
	}
	_ = table.Flush()
	return text.String()
}

// fields lays out labelled values, and leaves out the empty ones.
type fields struct{ strings.Builder }

func (f *fields) add(label string, values ...string) {
	const width = 11
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(&f.Builder, "%-*s%s\n", width, label, strings.ReplaceAll(Plain(strings.TrimSpace(value)), "\n", "\n"+strings.Repeat(" ", width)))
			label = ""
		}
	}
}

// Status is the text of `drover status`.
func Status(s pipeline.Status) string {
	var f fields
	f.add("issue", s.Issue+"  "+OneLine(s.Title, 200))
	f.add("state", fmt.Sprintf("%s, round %d, %s, %s", s.State, s.Round, Dollars(s.CostUSD), Duration(s.Seconds)))
	f.add("reason", s.Reason)
	f.add("next", s.Next)
	f.add("path", strings.Join(each(s.Path, func(stage pipeline.Stage) string { return string(stage) }), " → "))
	f.add("branch", s.Branch)
	if s.PullRequest != 0 {
		f.add("pull", fmt.Sprintf("#%d  %s", s.PullRequest, s.PullRequestURL))
	}
	if s.Change != nil {
		f.add("change", s.Change.ID+"  "+s.Change.Stat.String())
	}
	f.add("base", each(s.BaseGates, func(g pipeline.GateResult) string {
		if g.Outcome != pipeline.GateFailed {
			return ""
		}
		return "gate " + g.Name + " is already red there"
	})...)
	f.add("gates", each(s.Gates, func(g pipeline.GateResult) string {
		if g.Flaky {
			return fmt.Sprintf("%s: %s, but flaky", g.Name, g.Outcome)
		}
		return fmt.Sprintf("%s: %s", g.Name, g.Outcome)
	})...)
	f.add("tests", each(s.Tests, func(t pipeline.TestCheck) string { return t.Gate + ": " + t.Text })...)
	if s.CI != nil {
		f.add("ci", fmt.Sprintf("%s: %s", s.CI.State, s.CI.Reason))
	}
	f.add("findings", each(s.Findings, findingLine)...)
	f.add("refused", pipeline.List(s.RefusedHosts))
	f.add("signature", s.Signature)
	f.add("diagnoses", each(s.Diagnoses, func(d pipeline.Diagnosis) string {
		return fmt.Sprintf("%s → %s: %s", d.Stuck.Symptom, d.Verdict, OneLine(d.Text, 200))
	})...)
	f.add("decisions", each(s.Decisions, Decision)...)
	f.add("receipt", s.Receipt)
	return f.String()
}

func findingLine(f pipeline.FindingStatus) string {
	place := ""
	if f.Path != "" {
		place = " " + placeOf(f)
	}
	text := fmt.Sprintf("%s [%s] %s%s: %s", f.ID, f.State, f.Source, place, OneLine(f.Text, 160))
	if f.FalseClaim != "" {
		text += "\n   false claim: " + OneLine(f.FalseClaim, 200)
	}
	return text
}

// Decision is one line on who decided what, and why.
func Decision(d pipeline.Decided) string {
	text := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s by %s", d.At.UTC().Format(time.DateTime), d.Kind, d.ID, d.By)), " ")
	if d.Note != "" {
		text += ": " + OneLine(d.Note, 200)
	}
	if d.Refused != "" {
		text += " (refused: " + d.Refused + ")"
	}
	return text
}
