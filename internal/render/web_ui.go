package render

import (
	"fmt"
	"regexp"

	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// Details is what the Temporal Web UI shows of a running issue.
func Details(s pipeline.Status) string {
	var p page
	p.paragraph("**%s** · %s · round %d · %s", syntax.Code(string(s.State)), line(s.Title, 200), s.Round, Dollars(s.CostUSD))
	p.explain(s)
	return withoutMaths(p.String())
}

var dollarOrCode = regexp.MustCompile("`[^`]*`|\\$")

// withoutMaths keeps the Web UI from reading the text between two dollar signs as a formula.
func withoutMaths(markdown string) string {
	return dollarOrCode.ReplaceAllStringFunc(markdown, func(match string) string {
		if match == "$" {
			return `\$`
		}
		return match
	})
}

// RepoDetails is what the Temporal Web UI shows of a repository.
func RepoDetails(repo string, pause *protocol.Pause) string {
	if pause == nil {
		return "Running. Send the `pause` signal to stop paid work."
	}
	return withoutMaths(fmt.Sprintf("**Paused** %s\n\n**Next:** `drover resume %s`, or the `resume` signal.", line(pause.Reason, 500), repo))
}
