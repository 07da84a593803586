package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// maxCycleSearch bounds how many issues are read in search of a cycle.
const maxCycleSearch = 50

// dependencies lists the open issues that this one waits for. A closed one is met, whatever it depends on.
func (l *look) dependencies(ctx context.Context) error {
	frozen := cmp.Or(l.seen.Text, l.Text)
	if !l.Unstarted || l.Deliver || frozen == nil {
		return nil
	}
	text, err := site.GetJSON[Text](ctx, l.project.Site, frozen.Ref)
	if err != nil {
		return err
	}
	blockers, err := l.blockers(ctx, l.number, text.Body, l.Needs)
	if errors.Is(err, syntax.ErrTooLarge) {
		return &pipeline.Failure{Class: pipeline.NonRetryable, Cause: "reading the issue's dependencies: " + err.Error(), Cure: "edit the issue"}
	}
	if err != nil {
		return err
	}
	for _, blocker := range blockers {
		l.seen.Facts.Blockers = append(l.seen.Facts.Blockers, blocker.String())
	}
	l.seen.Facts.Cycle, err = l.cycle(ctx, []int{l.number}, blockers, map[int]bool{})
	return err
}

type blocker struct {
	// repo is empty for this repository.
	repo   string
	number int
	unseen bool
}

func (b blocker) String() string {
	if b.unseen {
		return fmt.Sprintf("%s#%d (which drover cannot find)", b.repo, b.number)
	}
	return fmt.Sprintf("%s#%d", b.repo, b.number)
}

func (l *look) blockers(ctx context.Context, number int, body string, more []int) ([]blocker, error) {
	location := l.project.Location()
	written, err := syntax.Dependencies(body, location.FullName(), location.Host)
	if err != nil {
		return nil, err
	}
	for _, n := range more {
		written = append(written, syntax.Ref{Number: n})
	}
	linked, err := l.api.BlockedBy(ctx, number)
	if err != nil && !errors.Is(err, forge.ErrUnsupported) {
		return nil, err
	}
	var open []blocker
	add := func(b blocker) {
		if !slices.Contains(open, b) {
			open = append(open, b)
		}
	}
	for _, link := range linked {
		if link.Open {
			add(blocker{repo: link.Repo, number: link.Number})
		}
	}
	for _, ref := range written {
		if strings.EqualFold(ref.Repo, location.FullName()) {
			ref.Repo = ""
		}
		isOpen, err := l.api.IssueOpen(ctx, ref.Repo, ref.Number)
		switch {
		case errors.Is(err, forge.ErrNotFound), errors.Is(err, forge.ErrGone), errors.Is(err, forge.ErrForbidden):
			add(blocker{repo: ref.Repo, number: ref.Number, unseen: true})
		case err != nil:
			return nil, err
		case isOpen:
			add(blocker{repo: ref.Repo, number: ref.Number})
		}
	}
	return open, nil
}

// cycle follows open dependencies in this repository, and returns a path that leads back to the issue.
func (l *look) cycle(ctx context.Context, path []int, blockers []blocker, visited map[int]bool) ([]string, error) {
	for _, next := range blockers {
		if next.repo != "" || next.unseen || visited[next.number] || len(visited) >= maxCycleSearch {
			continue
		}
		if next.number == l.number {
			var names []string
			for _, number := range path {
				names = append(names, blocker{number: number}.String())
			}
			return names, nil
		}
		visited[next.number] = true
		issue, err := l.api.Issue(ctx, next.number)
		var further []blocker
		if err == nil {
			further, err = l.blockers(ctx, next.number, issue.Body, nil)
		}
		if errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrGone) || errors.Is(err, syntax.ErrTooLarge) {
			continue // a pull request, or nothing that could wait for this issue
		} else if err != nil {
			return nil, err
		}
		if found, err := l.cycle(ctx, append(slices.Clone(path), next.number), further, visited); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
