package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

type issueView struct {
	pipeline.Status
	// Workflow is the issue's page in Temporal's Web UI.
	Workflow   string
	Stays      []stay
	Diff       diffView
	Transcript transcriptView
	// Note and Budget are what was typed for a decision that was refused.
	Note, Budget string
}

// stay is one entry of the timeline.
type stay struct {
	pipeline.Visit
	Seconds, USD float64
	// Width is its share of the longest stay, as a percentage.
	Width float64
}

func stays(status pipeline.Status) []stay {
	list := make([]stay, len(status.Timeline))
	next := pipeline.Visit{At: status.Started.Add(time.Duration(status.Seconds * float64(time.Second))), CostUSD: status.CostUSD}
	longest := 0.0
	for i, visit := range slices.Backward(status.Timeline) {
		list[i] = stay{Visit: visit, Seconds: max(0, next.At.Sub(visit.At).Seconds()), USD: max(0, next.CostUSD-visit.CostUSD)}
		longest, next = max(longest, list[i].Seconds), visit
	}
	for i := range list {
		list[i].Width = percent(list[i].Seconds, longest)
	}
	return list
}

// find reads the issue that the request's path names.
func (d *dashboard) find(ctx context.Context, r *http.Request) (pipeline.IssueID, pipeline.Status, error) {
	issue, err := issueOf(r)
	if err != nil {
		return issue, pipeline.Status{}, err
	}
	status, err := d.Status(ctx, issue)
	if errors.Is(err, client.ErrNoWorkflow) {
		err = notFound(fmt.Sprintf("drover has no run of %s.", issue))
	}
	return issue, status, err
}

func issueOf(r *http.Request) (pipeline.IssueID, error) {
	named := path.Clean(r.PathValue("issue"))
	issue, err := protocol.ParseIssueID(path.Dir(named) + "#" + path.Base(named))
	if err != nil {
		return issue, notFound("An issue's address is like /issues/acme/api/42.")
	}
	return issue, nil
}

func (d *dashboard) issue(w http.ResponseWriter, r *http.Request) error {
	return d.showIssue(w, r, http.StatusOK, page{Done: done[pipeline.DecisionKind(r.FormValue("done"))]})
}

func (d *dashboard) showIssue(w http.ResponseWriter, r *http.Request, code int, p page) error {
	ctx, cancel := withPatience(r)
	defer cancel()
	issue, status, err := d.find(ctx, r)
	if err != nil {
		return err
	}
	view := issueView{Status: status, Stays: stays(status), Note: r.PostFormValue("note"), Budget: r.PostFormValue("budget")}
	if d.TemporalUI != "" {
		view.Workflow = d.TemporalUI + "/workflows/" + url.PathEscape(status.Issue)
	}
	// A live page names the long parts that it has, and is not sent them again.
	query := r.URL.Query()
	if view.Diff, err = d.diff(ctx, status.Change, query["have"]); err != nil {
		return err
	}
	if view.Transcript, err = d.transcript(ctx, d.Site.Shelf(issue, status.Run), query.Get("log"), query["have"]); err != nil {
		return err
	}
	p.Title, p.View = status.Issue+" "+status.Title, view
	p.Live = protocol.IssuePath("issues", issue) + "?log=" + url.QueryEscape(query.Get("log"))
	return d.show(w, code, "issue", p)
}
