package web

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// done is what the next page says of a decision that was accepted.
var done = map[pipeline.DecisionKind]string{
	pipeline.Approve:        "Approved.",
	pipeline.Reject:         "Rejected.",
	pipeline.Unblock:        "Unblocked. The issue carries on where it stopped.",
	pipeline.Retry:          "The issue has new rounds.",
	pipeline.Steer:          "Your guidance goes to the next agent run.",
	pipeline.Cancel:         "Cancelled. The work is kept, and nothing is undone.",
	protocol.PauseDecision:  "Paused. Steps that are running will finish.",
	protocol.ResumeDecision: "Resumed.",
}

// readDecision reads a form, whose button holds the kind and, after a colon, the id of the request that it answers.
func (d *dashboard) readDecision(r *http.Request) (pipeline.Decision, error) {
	err := r.ParseForm()
	kind, id, _ := strings.Cut(r.PostFormValue("decision"), ":")
	note := strings.TrimSpace(strings.ReplaceAll(r.PostFormValue("note"), "\r\n", "\n"))
	return pipeline.Decision{Kind: pipeline.DecisionKind(kind), ID: id, Note: d.Site.Redactor().String(note), By: d.who(r)}, err
}

func (d *dashboard) decide(w http.ResponseWriter, r *http.Request) error {
	issue, err := issueOf(r)
	if err != nil {
		return err
	}
	decision, err := d.readDecision(r)
	if err != nil {
		return err
	}
	ctx, cancel := withPatience(r)
	defer cancel()
	refused, err := d.send(ctx, issue, decision, r)
	switch {
	case err != nil:
		return fmt.Errorf("%w; the decision may not have arrived, so go back and look at the issue", err)
	case refused != "":
		return d.showIssue(w, r, http.StatusConflict, page{Problem: "Refused: " + refused})
	}
	http.Redirect(w, r, protocol.IssuePath("issues", issue)+"?done="+string(decision.Kind), http.StatusSeeOther)
	return nil
}

// send returns why the decision was refused, if it was.
func (d *dashboard) send(ctx context.Context, issue pipeline.IssueID, decision pipeline.Decision, r *http.Request) (string, error) {
	if decision.Kind == pipeline.Steer && decision.Note == "" {
		return "write the guidance in the note first", nil
	}
	if decision.Kind == pipeline.Retry {
		decision.Fresh = r.PostFormValue("fresh") != ""
		if typed := strings.Trim(r.PostFormValue("budget"), "$ "); typed != "" {
			usd, err := strconv.ParseFloat(typed, 64)
			if err != nil || math.IsNaN(usd) || math.IsInf(usd, 0) {
				return "write the budget in dollars, such as 30 or 12.50", nil
			}
			decision.BudgetUSD = usd
		}
	}
	decided, err := d.Client.Decide(ctx, issue, decision)
	if errors.Is(err, client.ErrNoWorkflow) {
		return "the issue has ended", nil
	}
	return decided.Refused, err
}

func (d *dashboard) decideRepo(w http.ResponseWriter, r *http.Request) error {
	decision, err := d.readDecision(r)
	if err != nil {
		return err
	}
	repo, err := d.Site.Config().Repo(r.PostFormValue("repo"))
	if err != nil {
		return notFound("That repository is not configured.")
	}
	ctx, cancel := withPatience(r)
	defer cancel()
	decided, err := d.Client.DecideRepo(ctx, repo.Name, decision)
	switch {
	case err != nil:
		return err
	case decided.Refused != "":
		return d.showOverview(w, r, http.StatusConflict, page{Problem: "Refused: " + decided.Refused})
	}
	http.Redirect(w, r, "/?done="+string(decision.Kind), http.StatusSeeOther)
	return nil
}
