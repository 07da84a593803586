package poll

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

const (
	// overlap is read again each time, since a forge's lists lag behind its writes.
	overlap = time.Minute
	// settling is how long a change is looked at again: times are whole seconds, and a reply can be stale.
	settling = 2 * time.Second
	// sweepPolls is how many polls pass between full sweeps, which catch what no list shows.
	sweepPolls = 60
)

// memory is what earlier polls saw of one repository.
type memory struct {
	mu sync.Mutex
	// cursor is the forge's time of the newest change.
	cursor time.Time
	items  map[int]string
	pulls  map[int]*watchedPull
	// due holds the issues to nudge, and until when to go on nudging them.
	due     map[int]time.Time
	swept   time.Time
	greeted bool
	// offered holds the label event of each issue that was last dealt with.
	offered map[int]int64
}

func newMemory() *memory {
	return &memory{items: map[int]string{}, pulls: map[int]*watchedPull{}, due: map[int]time.Time{}, offered: map[int]int64{}}
}

func (m *memory) hint(hint Hint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, number := range hint.Numbers {
		m.nudge(m.issueOf(number), time.Time{})
	}
	for _, pull := range m.pulls {
		if pull.head == hint.SHA {
			m.nudge(pull.issue, time.Time{})
		}
	}
}

func (m *memory) issueOf(number int) int {
	if pull := m.pulls[number]; pull != nil {
		return pull.issue
	}
	return number
}

func (m *memory) nudge(issue int, until time.Time) {
	if last, due := m.due[issue]; !due || until.After(last) {
		m.due[issue] = until
	}
}

// round is one poll.
type round struct {
	*memory
	project *site.Project
	api     forge.Forge
	client  *client.Client
	only    int
	now     time.Time
}

func (r *round) run(ctx context.Context) error {
	// What could be read is acted on, even if the rest could not.
	return errors.Join(r.sweep(ctx), r.changes(ctx), r.checks(ctx), r.deliver(ctx))
}

func (r *round) sweep(ctx context.Context) error {
	if r.now.Sub(r.swept) < sweepPolls*r.project.Poll {
		return nil
	}
	labelled, err := r.api.Labelled(ctx, r.project.Label)
	if err != nil {
		return err
	}
	open, err := r.client.List(ctx, client.Filter{Repo: r.project.Name, Open: true})
	if err != nil {
		return err
	}
	running := map[int]bool{}
	for _, summary := range open {
		id, err := protocol.ParseIssueID(summary.Issue)
		running[id.Number] = true
		// Much may have happened while no poller ran, and a dependency may be in another repository.
		if err == nil && (!r.greeted || summary.State == pipeline.StageWaitingDeps) {
			r.nudge(id.Number, time.Time{})
		}
	}
	for _, item := range labelled {
		if _, known := r.items[item.Number]; !known && !running[item.Number] {
			r.nudge(item.Number, time.Time{})
		}
		r.items[item.Number] = fingerprint(item)
		if !r.greeted && item.UpdatedAt.After(r.cursor) {
			r.cursor = item.UpdatedAt
		}
	}
	if err := r.listPulls(ctx); err != nil {
		return err
	}
	r.swept, r.greeted = r.now, true
	return nil
}

func fingerprint(item forge.Item) string { return pipeline.Digest(item) }

// changes nudges the issues that have changed, or whose pull requests or dependencies have.
func (r *round) changes(ctx context.Context) error {
	if !r.greeted {
		return nil
	}
	since := r.cursor
	if recently := r.now.Add(-time.Hour); since.Before(recently) && len(r.items) == 0 || since.IsZero() {
		since = recently // the sweep has seen all that is older, and this clock is near enough the forge's
	}
	items, err := r.api.Changed(ctx, since.Add(-overlap))
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item forge.Item) bool { return r.items[item.Number] == fingerprint(item) })
	for _, item := range items {
		if item.IsPull {
			r.nudgeIfWatched(item.Number) // before the list forgets one that has closed
		}
	}
	if slices.ContainsFunc(items, func(item forge.Item) bool { return item.IsPull }) {
		if err := r.listPulls(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(items, func(item forge.Item) bool { return !item.Open }) {
		if err := r.nudgeAll(ctx, pipeline.StageWaitingDeps); err != nil {
			return err
		}
	}
	for _, item := range items {
		if !item.IsPull {
			r.nudge(item.Number, r.now.Add(settling))
		}
		r.items[item.Number] = fingerprint(item)
		if item.UpdatedAt.After(r.cursor) {
			r.cursor = item.UpdatedAt
		}
	}
	return nil
}

func (r *round) nudgeAll(ctx context.Context, stage pipeline.Stage) error {
	waiting, err := r.client.List(ctx, client.Filter{Repo: r.project.Name, Open: true, State: stage})
	for _, summary := range waiting {
		if id, err := protocol.ParseIssueID(summary.Issue); err == nil {
			r.nudge(id.Number, r.now.Add(settling))
		}
	}
	return err
}

// deliver sends each nudge that is due. One that fails stays due.
func (r *round) deliver(ctx context.Context) error {
	trust := observe.NewTrust(r.project, r.api)
	var failures []error
	for _, number := range slices.Sorted(maps.Keys(r.due)) {
		settled, err := r.deliverTo(ctx, trust, number)
		if _, limited := errors.AsType[*forge.RateLimited](err); limited || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if err != nil && len(failures) == 0 {
			failures = append(failures, err)
		}
		if err == nil && settled && !r.now.Before(r.due[number]) {
			delete(r.due, number)
		}
	}
	return errors.Join(failures...)
}

func (r *round) deliverTo(ctx context.Context, trust *observe.Trust, number int) (settled bool, err error) {
	if r.only != 0 && number != r.only {
		return true, nil
	}
	err = r.client.Sync(ctx, pipeline.IssueID{Repo: r.project.Name, Number: number})
	if err != nil && !errors.Is(err, client.ErrNoWorkflow) {
		return false, err
	}
	if r.only != 0 {
		return true, nil
	}
	// A running issue's label may have been removed and added again, which asks for a new run.
	return r.offer(ctx, trust, number)
}

// offer starts the issue if a trusted person's label is on it. The Repo workflow acts on each label event once.
func (r *round) offer(ctx context.Context, trust *observe.Trust, number int) (settled bool, err error) {
	issue, err := r.api.Issue(ctx, number)
	if errors.Is(err, forge.ErrGone) || errors.Is(err, forge.ErrNotFound) || err == nil && (!issue.Open || !issue.Labels.Has(r.project.Label)) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	event, err := r.api.LabelEvent(ctx, number, r.project.Label)
	if errors.Is(err, forge.ErrNotFound) || err == nil && !event.Added {
		return false, nil // the forge has not caught up with itself
	} else if err != nil || r.offered[number] == event.ID {
		return true, err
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
	return !outcome.Busy, err
}
