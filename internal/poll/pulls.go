package poll

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

const (
	// Awaited checks are read this many times in the while that they have been quiet, and at least every slowestPolls.
	quietDivisor = 4
	slowestPolls = 6
	// auditPolls is how many polls pass between reads of what nobody awaits: a re-run, or a dismissed review.
	auditPolls = 180
)

// watchedPull is one of drover's open pull requests. No list shows a change in its checks, so they are polled.
type watchedPull struct {
	issue      int
	head, base string
	// checks and reviews are fingerprints, empty for none.
	checks, reviews           string
	changed, checked, audited time.Time
}

func (r *round) listPulls(ctx context.Context) error {
	if r.relist.IsZero() {
		return nil
	}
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
		if known == nil || known.head != pull.Head || known.base != pull.Base {
			if _, hinted := r.nudges[pull.Number]; known == nil && !hinted {
				r.putOff(issue) // it has just looked at what it opened
			} else {
				r.nudgeOnce(issue) // it reads heads from git, which does not lag
			}
			known = &watchedPull{issue: issue, head: pull.Head, base: pull.Base, changed: r.now, audited: r.now}
		}
		watched[pull.Number] = known
	}
	for number, pull := range r.pulls {
		if watched[number] == nil {
			r.nudge(pull.issue, 0)
		}
	}
	if r.pulls = watched; !r.now.Before(r.relist) {
		r.relist = time.Time{}
	}
	return nil
}

// followBases has the pull requests whose base has moved look for a conflict, before a person finds one.
// It reads a base only in a sweep: at every move, each merge would wake every other pull request.
func (r *round) followBases(ctx context.Context) error {
	heads := map[string]string{}
	for _, pull := range r.pulls {
		before, known := r.bases[pull.base]
		if _, read := heads[pull.base]; !read && known && !r.swept.Equal(r.now) {
			heads[pull.base] = before
		} else if !read {
			head, err := r.api.BranchHead(ctx, pull.base)
			if err != nil && !errors.Is(err, forge.ErrNotFound) {
				return err
			}
			heads[pull.base] = head
		}
		if heads[pull.base] != before {
			r.nudgeOnce(pull.issue)
		}
	}
	r.bases = heads
	return nil
}

func (r *round) checks(ctx context.Context) error {
	if len(r.pulls) == 0 {
		return nil
	}
	awaiting, err := r.running(ctx, r.project.Name, pipeline.StageAwaitingCI)
	if err != nil {
		return err
	}
	for number, pull := range r.pulls {
		_, awaited := awaiting[r.id(pull.issue)]
		pause := min(r.now.Sub(pull.changed)/quietDivisor, slowestPolls*r.project.Poll)
		audit := r.now.Sub(pull.audited) >= auditPolls*r.project.Poll
		if audit || awaited && r.now.Sub(pull.checked) >= pause {
			checks, err := r.api.Checks(ctx, pull.head)
			if err := compare(r, pull, &pull.checks, checks, err); err != nil {
				return err
			}
			pull.checked = r.now
		}
		if audit {
			reviews, err := r.api.Reviews(ctx, number)
			if err := compare(r, pull, &pull.reviews, reviews, err); err != nil {
				return err
			}
			pull.audited = r.now
		}
	}
	return nil
}

// compare nudges a pull request's issue if a list differs from its fingerprint. What cannot be read at all counts as empty.
func compare[T any](r *round, pull *watchedPull, known *string, list []T, err error) error {
	if err != nil && !errors.Is(err, forge.ErrForbidden) && !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	fingerprint := ""
	if len(list) > 0 {
		fingerprint = pipeline.Digest(list)
	}
	if fingerprint != *known {
		*known, pull.changed = fingerprint, r.now
		r.nudge(pull.issue, 0)
	}
	return nil
}
