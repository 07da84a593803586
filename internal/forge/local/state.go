package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/drover/drover/internal/forge"
)

const (
	stateVersion = 1
	lockRetry    = 5 * time.Millisecond
)

// state is the content of state.json.
type state struct {
	Version int
	LastID  int64
	// Keys maps the keys of AddIssue to numbers.
	Keys   map[string]int
	Issues map[int]*issue
	Pulls  map[int]*pull
	// Checks are by commit.
	Checks map[string][]forge.Check

	saved []byte
}

// thread is what issues and pull requests have in common.
type thread struct {
	Closed    bool
	Labels    forge.Labels
	Events    map[string]forge.LabelEvent
	Comments  []forge.Comment
	UpdatedAt time.Time
}

type issue struct {
	thread
	// FileTime is when the file was last seen to be modified.
	FileTime time.Time
	Gone     bool
}

type pull struct {
	thread
	forge.Proposal
	Head     string
	Reviews  []forge.Review
	Inline   []forge.ReviewComment
	Merged   bool
	MergedBy string
	// Landing is the commit that a merge is putting, or has put, on the base.
	Landing string
}

func (s *state) nextID() int64 {
	s.LastID++
	return s.LastID
}

func (t *thread) touch() { t.UpdatedAt = time.Now().UTC() }

// update runs change on the present state, under the lock, and saves the result.
func (f *Forge) update(ctx context.Context, change func(*state) error) error {
	_, err := query(ctx, f, func(s *state) (struct{}, error) { return struct{}{}, change(s) })
	return err
}

// query is update with a result. Even a reader may write, on finding a new
// issue file or a moved branch.
func query[T any](ctx context.Context, f *Forge, read func(*state) (T, error)) (result T, err error) {
	if err := os.MkdirAll(f.issuesDir(), 0o700); err != nil {
		return result, err
	}
	lock := flock.New(filepath.Join(f.options.StateDir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return result, fmt.Errorf("locking %s: %w", f.options.StateDir, err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	s, err := f.load()
	if err != nil {
		return result, err
	}
	if err := errors.Join(f.scanIssues(s), f.followBranches(ctx, s)); err != nil {
		return result, err
	}
	if result, err = read(s); err != nil {
		return result, err
	}
	return result, f.save(s)
}

func (f *Forge) statePath() string { return filepath.Join(f.options.StateDir, "state.json") }

func (f *Forge) load() (*state, error) {
	s := &state{Version: stateVersion, Keys: map[string]int{}, Issues: map[int]*issue{},
		Pulls: map[int]*pull{}, Checks: map[string][]forge.Check{}}
	saved, err := os.ReadFile(f.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(saved, s)
	if s.Version != stateVersion {
		return nil, &forge.Refusal{Op: "reading " + f.statePath(), Next: "use the drover that wrote it",
			Cause: fmt.Errorf("it has format %d, and this drover reads %d", s.Version, stateVersion)}
	}
	if err != nil {
		return nil, &forge.Refusal{Op: "reading " + f.statePath(), Cause: err, Next: "repair the file or restore a copy"}
	}
	s.saved = saved
	return s, nil
}

func (f *Forge) save(s *state) error {
	text, err := json.MarshalIndent(s, "", " ")
	if err != nil || bytes.Equal(text, s.saved) {
		return err
	}
	s.saved = text
	return renameio.WriteFile(f.statePath(), text, 0o600)
}

func (s *state) issue(number int) (*issue, error) {
	if found := s.Issues[number]; found != nil && !found.Gone {
		return found, nil
	}
	if s.Pulls[number] != nil {
		return nil, fmt.Errorf("issue %d: %w: it is a pull request", number, forge.ErrNotFound)
	}
	return nil, fmt.Errorf("issue %d: %w", number, forge.ErrGone)
}

func (s *state) pull(number int) (*pull, error) {
	if found := s.Pulls[number]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("pull request %d: %w", number, forge.ErrNotFound)
}

func (s *state) thread(number int) (*thread, error) {
	if found := s.Pulls[number]; found != nil {
		return &found.thread, nil
	}
	found, err := s.issue(number)
	if err != nil {
		return nil, err
	}
	return &found.thread, nil
}

// freeNumber returns the first number past floor and every issue that no pull request has.
func (s *state) freeNumber(floor int) int {
	for number := range s.Issues {
		floor = max(floor, number)
	}
	for s.Pulls[floor+1] != nil {
		floor++
	}
	return floor + 1
}
