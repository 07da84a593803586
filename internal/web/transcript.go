package web

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

// A page shows the end of a log. Each chunk is a read from the store, so their number is bounded too.
const (
	maxLogBytes  = 128 << 10
	maxLogChunks = 200
)

type transcriptView struct {
	Logs []logLink
	// Shown is the log that was picked or, if Following, the newest.
	Shown     logLink
	Following bool
	Version   string
	Text      string
	Cut       bool
}

type logLink struct {
	site.LogInfo
	Name string
}

func logsOf(ctx context.Context, shelf site.Shelf) ([]logLink, error) {
	logs, err := shelf.Logs(ctx)
	links := make([]logLink, len(logs))
	for i, log := range logs {
		links[i] = logLink{log, path.Base(string(log.Key))}
	}
	return links, err
}

func indexOfLog(logs []logLink, name string) int {
	return slices.IndexFunc(logs, func(log logLink) bool { return log.Name == name })
}

func (d *dashboard) transcript(ctx context.Context, shelf site.Shelf, picked string, have []string) (transcriptView, error) {
	logs, err := logsOf(ctx, shelf)
	if err != nil || len(logs) == 0 {
		return transcriptView{}, err
	}
	view := transcriptView{Logs: logs, Shown: logs[len(logs)-1], Following: true}
	if i := indexOfLog(logs, picked); i >= 0 {
		view.Shown, view.Following = logs[i], false
	}
	chunks, err := d.Site.Store.List(ctx, view.Shown.Key+"/")
	if view.Version = pipeline.Digest(view.Shown.Key, len(chunks)); err != nil || slices.Contains(have, view.Version) {
		return view, err
	}
	from := len(chunks)
	for size := int64(0); from > 0 && size < maxLogBytes && len(chunks)-from < maxLogChunks; size += chunks[from].Size {
		from--
	}
	var text strings.Builder
	_, _, err = d.Site.Store.ReadLog(ctx, view.Shown.Key, artifact.Position(from), &text)
	skipped := max(0, text.Len()-maxLogBytes)
	view.Text, view.Cut = render.Plain(text.String()[skipped:]), from > 0 || skipped > 0
	return view, err
}

func (d *dashboard) wholeLog(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := withPatience(r)
	defer cancel()
	issue, status, err := d.find(ctx, r)
	if err != nil {
		return err
	}
	logs, err := logsOf(ctx, d.Site.Shelf(issue, status.Run))
	if err != nil {
		return err
	}
	i := indexOfLog(logs, r.FormValue("log"))
	if i < 0 {
		return notFound("The issue's latest run has no such log.")
	}
	sendText(w, d.Site.Store.OpenLog(r.Context(), logs[i].Key))
	return nil
}
