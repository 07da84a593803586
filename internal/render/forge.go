// Package render writes what people read: comments, pull requests, commit messages and terminal output.
// Whatever an agent or a stranger wrote stays text.
package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
)

// page builds Markdown out of paragraphs.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	fmt.Fprintf(&p.Builder, format+"\n", args...)
}

func (p *page) list(heading string, items []string) {
	if len(items) > 0 {
		p.paragraph("%s\n\n- %s", heading, strings.Join(items, "\n- "))
	}
}

// line makes untrusted text safe as part of one line of Markdown.
func line(text string, limit int) string {
	return syntax.Defuse(pipeline.Clip(strings.Join(strings.Fields(text), " "), limit))
}

// Comment is the one status comment.
func Comment(s pipeline.Status) string {
	var p page
	p.paragraph("**drover: %s**", syntax.Code(string(s.State)))
	p.explain(s)
	if s.Change != nil && s.State.Stopped() {
		p.paragraph("The change so far: %s", line(s.Change.Stat.String(), 1000))
	}
	var open, redBase []string
	for _, f := range s.Findings {
		if f.State != pipeline.Closed {
			open = append(open, finding(f))
		}
	}
	p.list("Findings not yet closed:", open)
	for _, gate := range s.BaseGates {
		if gate.Outcome == pipeline.GateFailed {
			redBase = append(redBase, syntax.Code(gate.Name))
		}
	}
	if len(redBase) > 0 {
		p.paragraph("Already red on the base: %s", pipeline.List(redBase))
	}
	if len(s.RefusedHosts) > 0 {
		p.paragraph("The sandbox refused these hosts: %s", syntax.Code(pipeline.List(s.RefusedHosts)))
	}
	footer := fmt.Sprintf("Round %d · %s", s.Round, Dollars(s.CostUSD))
	if s.PullRequest != 0 {
		footer += fmt.Sprintf(" · pull request #%d", s.PullRequest)
	}
	p.paragraph("%s", footer)
	return p.String()
}

var ownCommand = regexp.MustCompile("`drover (retry|unblock|approve|reject|cancel) [^ `]+(?: --id (\\w+))?[^`]*`")

func (p *page) explain(s pipeline.Status) {
	if s.Reason != "" {
		p.paragraph("%s", syntax.Defuse(s.Reason))
	}
	if s.Next == "" {
		return
	}
	p.paragraph("**Next:** %s", strings.ReplaceAll(s.Next, "\n", " "))
	var comments []string
	for _, match := range ownCommand.FindAllStringSubmatch(s.Next, -1) {
		comments = append(comments, "`"+strings.TrimSpace("/drover "+match[1]+" "+match[2])+"`")
	}
	if len(comments) > 0 {
		p.paragraph("Or comment %s on the issue.", strings.Join(comments, " or "))
	}
}

func finding(f pipeline.FindingStatus) string {
	place := ""
	if f.Path != "" {
		place = " at " + syntax.Code(placeOf(f))
	}
	text := fmt.Sprintf("**%s** from %s%s: %s", f.ID, syntax.Code(f.Source), place, line(f.Text, 500))
	if f.FalseClaim != "" {
		text += " **False claim:** " + line(f.FalseClaim, 300)
	}
	return text
}
