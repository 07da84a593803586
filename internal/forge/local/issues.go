package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/drover/drover/internal/forge"
)

func (f *Forge) issuesDir() string { return filepath.Join(f.options.StateDir, "issues") }

func (f *Forge) issuePath(number int) string {
	return filepath.Join(f.issuesDir(), strconv.Itoa(number)+".md")
}

// scanIssues takes in files that were added, edited or removed. It parses none,
// so that a bad file stops only its own issue.
func (f *Forge) scanIssues(s *state) error {
	entries, err := os.ReadDir(f.issuesDir())
	if err != nil {
		return err
	}
	for _, known := range s.Issues {
		known.Gone = true
	}
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".md"))
		if err != nil || number < 1 || entry.Name() != filepath.Base(f.issuePath(number)) {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if s.Issues[number] == nil {
			s.Issues[number] = &issue{}
			s.setLabel(&s.Issues[number].thread, f.options.Label, true, Operator)
		}
		found := s.Issues[number]
		found.Gone = false
		if !found.FileTime.Equal(info.ModTime()) {
			found.FileTime = info.ModTime().UTC()
			found.touch()
		}
	}
	return nil
}

// AddIssue files a task and returns its number. A key that was used before
// returns that issue's number and leaves it as it is.
func (f *Forge) AddIssue(ctx context.Context, key string, text []byte) (int, error) {
	if _, err := ParseTask(text); err != nil {
		return 0, err
	}
	return query(ctx, f, func(s *state) (int, error) {
		// The key is saved before the file, so that a crash can't file it twice.
		if s.Keys[key] == 0 {
			floor := 0
			for _, taken := range s.Keys {
				floor = max(floor, taken)
			}
			s.Keys[key] = s.freeNumber(floor)
			if err := f.save(s); err != nil {
				return 0, err
			}
		}
		number := s.Keys[key]
		if _, err := s.issue(number); err == nil {
			return number, nil
		}
		return number, renameio.WriteFile(f.issuePath(number), text, 0o600)
	})
}

// Issue implements forge.Forge.
func (f *Forge) Issue(ctx context.Context, number int) (forge.Issue, error) {
	return query(ctx, f, func(s *state) (forge.Issue, error) {
		found, err := s.issue(number)
		if err != nil {
			return forge.Issue{}, err
		}
		task, err := ReadTask(f.issuePath(number))
		if s.Pulls[number] != nil {
			err = errors.New("a pull request has that number")
		}
		if err != nil {
			return forge.Issue{}, &forge.Refusal{Op: fmt.Sprintf("reading issue %d", number), Cause: err,
				Next: "correct or rename the file"}
		}
		return forge.Issue{Number: number, Title: task.Title, Body: task.Body, Author: Operator,
			Open: !found.Closed, Labels: found.Labels, URL: f.issuePath(number)}, nil
	})
}

// Labelled implements forge.Forge.
func (f *Forge) Labelled(ctx context.Context, label string) ([]forge.Item, error) {
	items, err := f.Changed(ctx, time.Time{})
	return forge.OpenIssuesWith(items, label), err
}

// Changed implements forge.Forge.
func (f *Forge) Changed(ctx context.Context, since time.Time) ([]forge.Item, error) {
	return query(ctx, f, func(s *state) ([]forge.Item, error) {
		var items []forge.Item
		add := func(number int, t thread, isPull bool) {
			if !t.UpdatedAt.Before(since) {
				items = append(items, forge.Item{Number: number, IsPull: isPull, Open: !t.Closed,
					Labels: t.Labels, Comments: len(t.Comments), UpdatedAt: t.UpdatedAt})
			}
		}
		for number, found := range s.Issues {
			if !found.Gone {
				add(number, found.thread, false)
			}
		}
		for number, found := range s.Pulls {
			add(number, found.thread, true)
		}
		slices.SortFunc(items, func(a, b forge.Item) int {
			return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), b.Number-a.Number)
		})
		return items, nil
	})
}

// EditsSince implements forge.Forge. Only the Operator can edit a file.
func (f *Forge) EditsSince(ctx context.Context, number int, since time.Time) ([]forge.Edit, error) {
	return query(ctx, f, func(s *state) ([]forge.Edit, error) {
		found, err := s.issue(number)
		if err != nil || found.FileTime.Before(since) {
			return nil, err
		}
		return []forge.Edit{{Actor: Operator, At: found.FileTime}}, nil
	})
}

// CloseIssue implements forge.Forge. It closes a pull request too.
func (f *Forge) CloseIssue(ctx context.Context, number int) error {
	return f.updateThread(ctx, number, func(_ *state, t *thread) {
		if !t.Closed {
			t.Closed = true
			t.touch()
		}
	})
}

// BlockedBy implements forge.Forge. A file can name a dependency only in its text.
func (f *Forge) BlockedBy(context.Context, int) ([]forge.Dependency, error) { return nil, nil }

// IssueOpen implements forge.Forge.
func (f *Forge) IssueOpen(ctx context.Context, repo string, number int) (bool, error) {
	if repo != "" {
		return false, fmt.Errorf("%s#%d: %w: a local forge has one repository", repo, number, forge.ErrNotFound)
	}
	return query(ctx, f, func(s *state) (bool, error) {
		found, err := s.thread(number)
		if err != nil {
			return false, fmt.Errorf("issue %d: %w", number, forge.ErrNotFound)
		}
		return !found.Closed, nil
	})
}
