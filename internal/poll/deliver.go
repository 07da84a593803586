package poll

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// deliver sends the nudges and offers that are due. One that fails stays due.
func (r *round) deliver(ctx context.Context) error {
	var first error
	for number, until := range r.nudges {
		settled := r.past(until)
		if err := r.sync(ctx, r.id(number)); err != nil {
			return err
		}
		if settled {
			delete(r.nudges, number)
		}
	}
	if r.only != 0 {
		clear(r.offers)
	}
	trust := observe.NewTrust(r.project, r.api)
	// One that was offered before is seldom new work, so it goes last.
	numbers := slices.SortedFunc(maps.Keys(r.offers), func(a, b int) int {
		return cmp.Or(cmp.Compare(min(r.offered[a], 1), min(r.offered[b], 1)), a-b)
	})
	for _, number := range numbers {
		if r.offered[number] != 0 && !r.settled(number) {
			continue // its label is seldom what changed, so one read, once it holds still, will do
		}
		settled, err := r.offer(forge.OneLook(ctx), trust, number)
		if _, limited := errors.AsType[*forge.RateLimited](err); limited || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if first = cmp.Or(first, err); err == nil && settled {
			delete(r.offers, number)
		}
	}
	return first
}

func (r *round) sync(ctx context.Context, issue pipeline.IssueID) error {
	if r.only != 0 && issue != r.id(r.only) {
		return nil
	}
	if err := r.client.Sync(ctx, issue); !errors.Is(err, client.ErrNoWorkflow) {
		return err
	}
	return nil
}

// offer starts the issue if a trusted person's label is on it. The Repo workflow acts on each label event once.
func (r *round) offer(ctx context.Context, trust *observe.Trust, number int) (settled bool, err error) {
	// The issue and its events may lag behind the list that showed the label, but not for ever.
	waitedEnough := !r.now.Before(r.offers[number])
	heldStill := r.past(r.nudges[number])
	issue, err := r.api.Issue(ctx, number)
	switch {
	case errors.Is(err, forge.ErrGone), errors.Is(err, forge.ErrNotFound):
		return true, nil
	case err != nil:
		return false, err
	case !issue.Open || !issue.Labels.Has(r.project.Label):
		return waitedEnough, nil
	}
	event, err := r.api.LabelEvent(ctx, number, r.project.Label)
	switch {
	case errors.Is(err, forge.ErrNotFound), err == nil && !event.Added:
		return waitedEnough, nil
	case err != nil:
		return false, err
	case r.offered[number] == event.ID:
		return r.settled(number), nil
	}
	trusted, err := trust.Trusts(ctx, event.Actor)
	if err != nil {
		return false, err
	}
	var outcome protocol.LabelOutcome
	if trusted {
		outcome, err = r.client.Labelled(ctx, r.project.Name, protocol.Labelled{Number: number, Event: event.ID})
	} else {
		slog.Info("ignoring a label from someone who is not trusted", "repo", r.project.Name, "issue", number, "user", event.Actor)
	}
	if err == nil && !outcome.Busy {
		r.offered[number] = event.ID
	}
	if outcome.Started && heldStill {
		delete(r.nudges, number) // its first look is later than the nudge would be
	}
	return !outcome.Busy && r.settled(number), err
}

// settled is false while the issue may change again within the second, which no list would show.
func (r *round) settled(number int) bool {
	_, due := r.nudges[number]
	return !due
}
