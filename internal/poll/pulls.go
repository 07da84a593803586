package poll

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

const (
	// Checks that have not changed for a while are read this many times less often than that while.
	quietDivisor = 4
	maxQuiet     = 10 * time.Minute
)

// watchedPull is one of drover's open pull requests. No list shows a change in its checks, so they are polled.
type watchedPull struct {
	issue            int
	head, checks     string
	changed, checked time.Time
	// running says that a check has not finished.
	running bool
}

func (r *round) listPulls(ctx context.Context) error {
	open, err := r.api.OpenPullRequests(ctx)
	if err != nil {
		return err
	}
	watched := map[int]*watchedPull{}
	for _, pull := range open {
		issue, ours := pipeline.IssueOfBranch(pull.Branch)
		if !ours || pull.Fork || r.only != 0 && issue != r.only {
			continue
		}
		known := r.pulls[pull.Number]
		if known == nil || known.head != pull.Head {
			known = &watchedPull{issue: issue, head: pull.Head, changed: r.now}
			r.nudge(issue, r.now.Add(settling))
		}
		watched[pull.Number] = known
	}
	for number := range r.pulls {
		if watched[number] == nil {
			r.nudgeIfWatched(number)
		}
	}
	r.pulls = watched
	return nil
}

func (r *round) nudgeIfWatched(number int) {
	if pull := r.pulls[number]; pull != nil {
		pull.changed = r.now
		r.nudge(pull.issue, r.now.Add(settling))
	}
}

func (r *round) checks(ctx context.Context) error {
	for _, pull := range r.pulls {
		pause := min(r.now.Sub(pull.changed)/quietDivisor, maxQuiet)
		if pull.running {
			pause = min(pause, 6*r.project.Poll)
		}
		if r.now.Sub(pull.checked) < pause {
			continue
		}
		checks, err := r.api.Checks(ctx, pull.head)
		if err != nil && !errors.Is(err, forge.ErrForbidden) && !errors.Is(err, forge.ErrNotFound) {
			return err
		}
		pull.checked = r.now
		pull.running = slices.ContainsFunc(checks, func(check forge.Check) bool { return check.State == forge.Pending })
		if now := pipeline.Digest(checks); now != pull.checks {
			pull.checks, pull.changed = now, r.now
			r.nudge(pull.issue, r.now.Add(settling))
		}
	}
	return nil
}
