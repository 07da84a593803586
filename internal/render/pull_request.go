package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
)

// Title is the title of the pull request, and the subject of its first commit.
func Title(s *pipeline.State) string { return line(s.Text.Title, 200) }

// CommitMessage describes the commit that is about to be made.
func CommitMessage(s *pipeline.State) string {
	switch {
	case s.Publication.Head == "":
		return fmt.Sprintf("%s\n\n%s\n", Title(s), MergeMessage(s))
	case s.Publication.Refreshed:
		return fmt.Sprintf("Merge %s into %s\n", s.Policy.Base, s.Publication.Branch)
	}
	subject := "Address the findings"
	if s.Change.Base != s.Publication.Base {
		subject = fmt.Sprintf("Merge %s, and address the findings", s.Policy.Base)
	}
	return fmt.Sprintf("%s\n\n%s\n", subject, syntax.Defuse(s.Progress.Rounds[len(s.Progress.Rounds)-1].Summary))
}

// MergeTitle is the subject of the commit that lands.
func MergeTitle(s *pipeline.State) string {
	return fmt.Sprintf("%s (#%d)", Title(s), s.Publication.PullRequest)
}

// MergeMessage is the body of the commit that lands.
func MergeMessage(s *pipeline.State) string {
	summary := syntax.Defuse(strings.TrimSpace(s.Work.Summary))
	if s.Policy.Deliver {
		return summary // a task file's number means nothing on the repository's forge
	}
	return fmt.Sprintf("%s\n\nRefs #%d", summary, s.Issue.Number)
}

// PullRequest says what changed, what was checked and what it cost.
func PullRequest(s *pipeline.State) string {
	status := s.Status()
	var p page
	p.paragraph("Closes #%d", s.Issue.Number)
	p.paragraph("## What changed")
	if s.Work.Summary != "" {
		p.paragraph("The builder's own account:")
		p.paragraph("> %s", strings.ReplaceAll(syntax.Defuse(strings.TrimSpace(s.Work.Summary)), "\n", "\n> "))
	}
	if status.Change != nil {
		p.paragraph("%s", line(status.Change.Stat.String(), 1000))
	}
	p.list("## What was checked", checks(s, status))

	var waived, minor, repaired []string
	for _, f := range status.Findings {
		switch {
		case len(f.WaivedBy) > 0:
			waived = append(waived, fmt.Sprintf("**%s**, accepted by %s: %s", f.ID, syntax.Code(pipeline.List(f.WaivedBy)), line(f.Text, pipeline.MaxText)))
		case f.Minor:
			minor = append(minor, finding(f))
		default:
			repaired = append(repaired, fmt.Sprintf("%s (%s)", finding(f), f.State))
		}
	}
	p.list("### Tests and gate definitions to look at", waived)
	p.list("### False claims that drover caught", each(s.Inspection.Refuted, func(claim string) string { return line(claim, 400) }))
	p.list("### Findings on the way", repaired)
	p.list("### Minor remarks, left as they are", minor)
	p.paragraph("## Cost")
	p.paragraph("%s for %s in %s.", Dollars(status.CostUSD), pipeline.Count(len(status.Ledger), "agent run"), pipeline.Count(status.Round, "round"))
	return p.String()
}

func checks(s *pipeline.State, status pipeline.Status) []string {
	var items []string
	for _, gate := range status.Gates {
		item := fmt.Sprintf("Gate %s (%s): %s", syntax.Code(gate.Name), syntax.Code(pipeline.Clip(gate.Command, 200)), gate.Outcome)
		if gate.Flaky {
			item += ", but **flaky**: it also failed on this same tree"
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		items = append(items, "**No gate ran.**")
	}
	for _, check := range status.Tests {
		items = append(items, fmt.Sprintf("Tests of %s: %s", syntax.Code(check.Gate), line(check.Text, 600)))
	}
	for _, review := range status.Reviews {
		verdict := "requested changes"
		if review.Approved {
			verdict = "approved"
		}
		items = append(items, fmt.Sprintf("Reviewer %s (agent %s): %s", syntax.Code(review.Reviewer), syntax.Code(review.Agent), verdict))
	}
	if len(status.Reviews) == 0 {
		items = append(items, "**No reviewer read the change.**")
	}
	if protected := s.Inspection.Protected; len(protected) > 0 {
		items = append(items, "**Edits protected paths:** "+syntax.Code(pipeline.List(protected)))
	}
	for _, a := range s.StandingApprovals() {
		items = append(items, fmt.Sprintf("Approval of the %s, by %s", syntax.Code(string(a.Effect)), syntax.Code(a.By)))
	}
	if status.Change != nil {
		items = append(items, fmt.Sprintf("Change %s, tree %s", syntax.Code(status.Change.ID), syntax.Code(status.Change.Tree)))
	}
	return items
}

// ReceiptLine ends the body of a merged pull request.
func ReceiptLine(issue pipeline.IssueID, digest string) string {
	return fmt.Sprintf("\nReceipt: `%s`. Check it with `drover verify %s`.\n", digest, issue)
}

var receiptLine = regexp.MustCompile("(?m)^Receipt: `(sha256:[0-9a-f]{64})`")

// ReceiptIn returns the digest of a body's last ReceiptLine, or nothing. People and bots may have added text below it.
func ReceiptIn(body string) string {
	if matches := receiptLine.FindAllStringSubmatch(body, -1); matches != nil {
		return matches[len(matches)-1][1]
	}
	return ""
}
