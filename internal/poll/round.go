package poll

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

const (
	// overlap is how far a forge's lists may lag behind its writes.
	overlap = time.Minute
	// clockSlack is how far the forge's clock may be behind this one.
	clockSlack = time.Hour
	// sweepPolls is how many polls pass between full sweeps, which catch what the list of changes does not show.
	sweepPolls = 60
)

// round is one poll.
type round struct {
	*memory
	project *site.Project
	api     forge.Forge
	client  Workflows
	only    int
	// now is the time that the round goes by, and began what the clock showed then.
	now, began time.Time
}

// past reports whether a time has come, which it may have during a long round.
func (r *round) past(t time.Time) bool { return !r.now.Add(time.Since(r.began)).Before(t) }

func (r *round) run(ctx context.Context) error {
	r.catchUp()
	// What could be read is acted on, even if the rest could not.
	return errors.Join(r.sweep(ctx), r.changes(ctx), r.listPulls(ctx), r.followBases(ctx), r.checks(ctx), r.wakeDependants(ctx), r.deliver(ctx))
}

func (r *round) sweep(ctx context.Context) error {
	if r.now.Sub(r.swept) < sweepPolls*r.project.Poll {
		return nil
	}
	labelled, err := r.api.Labelled(ctx, r.project.Label)
	if err != nil {
		return err
	}
	running, err := r.running(ctx, r.project.Name, "")
	if err != nil {
		return err
	}
	for id, stage := range running {
		// Much may have happened while no poller ran, and a dependency may be in a repository that nothing polls.
		if !r.greeted || stage == pipeline.StageWaitingDeps {
			r.nudgeOnce(id.Number)
		}
	}
	for _, item := range labelled {
		r.take(item)
		if _, due := r.offers[item.Number]; !due && r.offered[item.Number] == 0 {
			r.offers[item.Number] = r.now
		}
	}
	if r.cursor.IsZero() {
		r.cursor = r.now.Add(-clockSlack)
	}
	if r.relist.IsZero() {
		r.relist = r.now
	}
	r.swept, r.greeted = r.now, true
	return nil
}

// running gives the stages of the open runs. An empty repository or stage means any.
func (r *round) running(ctx context.Context, repo string, stage pipeline.Stage) (map[pipeline.IssueID]pipeline.Stage, error) {
	summaries, err := r.client.List(ctx, client.Filter{Repo: repo, State: stage, Open: true})
	stages := map[pipeline.IssueID]pipeline.Stage{}
	for _, summary := range summaries {
		if id, err := protocol.ParseIssueID(summary.Issue); err == nil {
			stages[id] = summary.State
		}
	}
	return stages, err
}

func (r *round) id(number int) pipeline.IssueID {
	return pipeline.IssueID{Repo: r.project.Name, Number: number}
}

func (r *round) changes(ctx context.Context) error {
	if !r.greeted {
		return nil
	}
	since := r.cursor
	// Once the lists have had time to catch up, the last burst of changes need not be read again and again.
	if r.listed.Sub(r.stirred) < overlap {
		since = since.Add(-overlap)
	}
	items, err := r.api.Changed(ctx, since)
	if err != nil {
		return err
	}
	for _, item := range items {
		if item.UpdatedAt.After(r.cursor) {
			r.cursor = item.UpdatedAt
		}
		r.take(item) // the newest come first
	}
	r.listed = r.now
	return nil
}

// wakeDependants nudges the issues, of any repository, that may have been waiting for one that closed.
func (r *round) wakeDependants(ctx context.Context) error {
	if r.dependants.IsZero() {
		return nil
	}
	var err error
	// One in intake may have read its dependency just before it closed.
	for _, stage := range []pipeline.Stage{pipeline.StageIntake, pipeline.StageWaitingDeps} {
		running, listErr := r.running(ctx, "", stage)
		err = errors.Join(err, listErr)
		for id := range running {
			err = errors.Join(err, r.sync(ctx, id))
		}
	}
	if err == nil && !r.now.Before(r.dependants) {
		r.dependants = time.Time{}
	}
	return err
}
