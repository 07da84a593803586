package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// What a page shows of a diff. The rest is a link away.
const (
	maxDiffBytes = 512 << 10
	maxDiffLines = 5000
)

type diffView struct {
	Version string
	Files   []diffFile
	// Cut says that there is more, and Gone that the store no longer has it.
	Cut, Gone bool
}

type diffFile struct {
	Name           string
	Added, Deleted int
	Lines          []diffLine
}

type diffLine struct{ Class, Text string }

func (d *dashboard) diff(ctx context.Context, change *pipeline.ChangeStatus, have []string) (diffView, error) {
	if change == nil || change.Diff == "" {
		return diffView{}, nil
	}
	version := pipeline.Digest(change.Diff)
	if slices.Contains(have, version) {
		return diffView{Version: version}, nil
	}
	stored, err := d.Site.Store.Get(ctx, artifact.Key(change.Diff))
	if errors.Is(err, artifact.ErrNotFound) {
		return diffView{Version: version, Gone: true}, nil
	} else if err != nil {
		return diffView{}, err
	}
	text, err := io.ReadAll(io.LimitReader(stored, maxDiffBytes))
	view := readDiff(string(text))
	view.Version, view.Cut = version, view.Cut || len(text) == maxDiffBytes
	return view, errors.Join(err, stored.Close())
}

// readDiff only colours lines, so that a diff that was cut or redacted is shown like any other.
func readDiff(text string) diffView {
	var view diffView
	inHunk, shown := false, 0
	for line := range strings.Lines(text) {
		if shown++; shown > maxDiffLines {
			view.Cut = true
			break
		}
		// Characters that reorder or hide text would let a change read as what it is not.
		line = render.Plain(strings.TrimSuffix(line, "\n"))
		if names, starts := strings.CutPrefix(line, "diff --git "); starts || len(view.Files) == 0 {
			view.Files, inHunk = append(view.Files, diffFile{Name: fileName(names)}), false
			continue
		}
		file, class := &view.Files[len(view.Files)-1], ""
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
		case !inHunk && slices.ContainsFunc([]string{"index ", "--- ", "+++ "}, func(p string) bool { return strings.HasPrefix(line, p) }):
			continue
		case !inHunk:
			class = "hunk"
		case strings.HasPrefix(line, "+"):
			class = "add"
			file.Added++
		case strings.HasPrefix(line, "-"):
			class = "del"
			file.Deleted++
		}
		file.Lines = append(file.Lines, diffLine{class, line})
	}
	return view
}

// fileName shortens "a/NAME b/NAME". It leaves a rename, or a name that git quoted, as it is.
func fileName(names string) string {
	if name, ok := strings.CutPrefix(names[:len(names)/2], "a/"); ok && names == "a/"+name+" b/"+name {
		return name
	}
	return names
}

func (d *dashboard) wholeDiff(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := withPatience(r)
	defer cancel()
	_, status, err := d.find(ctx, r)
	if err != nil {
		return err
	}
	if status.Change == nil {
		return notFound(status.Issue + " has no change yet.")
	}
	stored, err := d.Site.Store.Get(r.Context(), artifact.Key(status.Change.Diff))
	if errors.Is(err, artifact.ErrNotFound) {
		return notFound("The diff is past artifact_retention.")
	} else if err != nil {
		return err
	}
	sendText(w, stored)
	return nil
}

func sendText(w http.ResponseWriter, text io.ReadCloser) {
	defer func() { _ = text.Close() }()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if _, err := io.Copy(w, text); err != nil {
		panic(http.ErrAbortHandler) // or a part would pass for the whole
	}
}
