package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

const (
	// maxRuns bounds what each look reads from Temporal. Open runs come first.
	maxRuns     = 2000
	maxEnded    = 20
	reposAtOnce = 8
)

type overviewView struct {
	Paused, Repos           []protocol.RepoStatus
	Needing, Working, Ended []pipeline.Summary
	Charts                  charts
	// Partial says that older runs were left unread.
	Partial bool
}

// Waiting counts the things that need a person.
func (v overviewView) Waiting() int { return len(v.Paused) + len(v.Needing) }

func (d *dashboard) overview(w http.ResponseWriter, r *http.Request) error {
	return d.showOverview(w, r, http.StatusOK, page{Done: done[pipeline.DecisionKind(r.FormValue("done"))]})
}

func (d *dashboard) showOverview(w http.ResponseWriter, r *http.Request, status int, p page) error {
	ctx, cancel := withPatience(r)
	defer cancel()
	runs, err := d.Client.List(ctx, client.Filter{Limit: maxRuns})
	if err != nil {
		return err
	}
	view := overviewView{Charts: newCharts(runs, time.Now()), Partial: len(runs) == maxRuns}
	for _, run := range client.Latest(runs) {
		switch {
		case run.NeedsPerson():
			view.Needing = append(view.Needing, run)
		case !run.State.Ended():
			view.Working = append(view.Working, run)
		case len(view.Ended) < maxEnded:
			view.Ended = append(view.Ended, run)
		}
	}
	if view.Repos, err = d.repos(ctx); err != nil {
		return err
	}
	for _, repo := range view.Repos {
		if repo.Pause != nil {
			view.Paused = append(view.Paused, repo)
		}
	}
	p.Title, p.Live, p.View = "Overview", "/", view
	if view.Waiting() > 0 {
		p.Title = fmt.Sprintf("(%d) Overview", view.Waiting())
	}
	return d.show(w, status, "overview", p)
}

func (d *dashboard) repos(ctx context.Context) ([]protocol.RepoStatus, error) {
	repos := d.Site.Config().Repos
	statuses := make([]protocol.RepoStatus, len(repos))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reposAtOnce)
	for i, repo := range repos {
		group.Go(func() (err error) {
			statuses[i], err = d.Client.RepoStatus(ctx, repo.Name)
			return err
		})
	}
	return statuses, group.Wait()
}
