package web

import (
	"bytes"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"go.temporal.io/api/serviceerror"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"dollars":  render.Dollars,
	"duration": render.Duration,
	"count":    pipeline.Count,
	"short":    pipeline.Short,
	"plain":    render.Plain,
	"tone":     tone,
	"words":    func(stage pipeline.Stage) string { return strings.ReplaceAll(string(stage), "_", " ") },
	"spans":    spans,
	"onWeb":    func(address string) bool { return strings.HasPrefix(address, "http") }, // a local forge has only files
	"link": func(folder, id string) string {
		issue, _ := protocol.ParseIssueID(id)
		return protocol.IssuePath(folder, issue)
	},
}).ParseFS(files, "templates/*.html"))

// page is what every template is given.
type page struct {
	Title string
	// Done and Problem tell of the decision that was just sent.
	Done, Problem string
	// Live is the address from which the page is kept up to date, if it is.
	Live string
	// SignedIn offers a way to sign out.
	SignedIn   bool
	TemporalUI string
	View       any
}

func (d *dashboard) show(w http.ResponseWriter, status int, name string, p page) error {
	if name != "login" {
		p.SignedIn, p.TemporalUI = d.Token != "", d.TemporalUI
	}
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name+".html", p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser may have gone
	return nil
}

// notFound is an error to show with status 404.
type notFound string

func (n notFound) Error() string { return string(n) }

// handle shows a handler's error as a page.
func (d *dashboard) handle(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil || r.Context().Err() != nil {
			return
		}
		status, p := http.StatusServiceUnavailable, page{Title: "This page cannot be shown now", View: d.Site.Redactor().String(err.Error())}
		if _, missing := errors.AsType[notFound](err); missing {
			status, p.Title = http.StatusNotFound, "Not found"
		} else if _, long := errors.AsType[*http.MaxBytesError](err); long {
			status, p.Title, p.View = http.StatusRequestEntityTooLarge, "The note is too long", "Put long text in the issue."
		} else if temporalIsSilent(err) {
			p.Title = "Temporal does not answer"
		}
		if err := d.show(w, status, "error", p); err != nil {
			slog.Error("the dashboard could not show an error", "error", err)
		}
	})
}

func temporalIsSilent(err error) bool {
	_, down := errors.AsType[*serviceerror.Unavailable](err)
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return down || late
}

// tone picks a state's colour.
func tone(stage pipeline.Stage) string {
	switch stage {
	case pipeline.StageMerged, pipeline.StageDelivered:
		return "good"
	case pipeline.StageBlocked, pipeline.StageWorkerError, pipeline.StageWorkerTimeout:
		return "bad"
	case pipeline.StageReviewRequired, pipeline.StageAwaitingApproval, pipeline.StageAwaitingReview:
		return "warn"
	case pipeline.StageClosed, pipeline.StageCancelled, pipeline.StageIntake, pipeline.StageQueued, pipeline.StageWaitingDeps:
		return "idle"
	}
	return "busy"
}

type span struct {
	Text string
	Code bool
}

// spans splits advice at the backticks around its commands.
func spans(text string) []span {
	var parts []span
	for i, part := range strings.Split(render.Plain(text), "`") {
		parts = append(parts, span{part, i%2 == 1})
	}
	return parts
}
