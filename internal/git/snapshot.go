package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	// MaxChangeBytes bounds the total size of the files added or edited in one workspace.
	MaxChangeBytes = 256 << 20
	// MaxChangeFiles bounds their number.
	MaxChangeFiles = 20_000

	maxIgnored = 100
	// stageTries is how often a scan is begun while files vanish under it.
	stageTries = 8
)

// Snapshot is a workspace's files at one moment.
type Snapshot struct {
	Tree Hash
	// Ignored names up to 100 things that are not in Tree though the agent may
	// think so: new files and folders that .gitignore excludes, and edits
	// inside submodules.
	Ignored []string
}

// MarkSetup records the files as they are now. Later snapshots leave out what
// has been done so far, except in files that are changed again.
func (w *Workspace) MarkSetup(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	staged, err := w.stage(ctx, hashOnly)
	if err == nil && staged.index != w.index() {
		err = os.Rename(staged.index, w.index())
	}
	if err != nil {
		return fmt.Errorf("recording what setup left: %w", err)
	}
	w.baseline, w.ignored = staged.tree, map[string]bool{}
	for _, path := range staged.ignored {
		w.ignored[path] = true
	}
	return nil
}

// Snapshot stores the files in the Repo as a tree. It may be called at any
// time, even while they are being edited, and does not depend on earlier
// snapshots. Past the size limits it returns ErrTooLarge.
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	staged, err := w.stage(ctx, store)
	if err != nil {
		return Snapshot{}, fmt.Errorf("reading the workspace: %w", err)
	}
	tree, err := w.withoutSetup(ctx, staged.tree)
	if err != nil {
		return Snapshot{}, fmt.Errorf("reading the workspace: %w", err)
	}
	ignored := slices.DeleteFunc(staged.ignored, func(path string) bool { return w.ignored[path] })
	return Snapshot{Tree: tree, Ignored: ignored[:min(len(ignored), maxIgnored)]}, nil
}

// withoutSetup applies to the starting tree only what changed since setup.
func (w *Workspace) withoutSetup(ctx context.Context, tree Hash) (Hash, error) {
	if tree == w.baseline {
		return w.start, nil
	}
	if w.baseline == w.start {
		return tree, nil
	}
	edits, err := w.repo.differences(ctx, w.baseline, tree)
	if err != nil {
		return "", err
	}
	return w.repo.edit(ctx, w.start, edits)
}

// keeping says what staging does with the content of files.
type keeping bool

const (
	store keeping = true
	// hashOnly is for setup's output, which may be huge and is never read back.
	hashOnly keeping = false
)

// staging is the baseline brought up to date with the files.
type staging struct {
	index   string // the retained one, until something has to be written
	tree    Hash
	ignored []string
}

func (w *Workspace) stage(ctx context.Context, keep keeping) (staged staging, err error) {
	for range stageTries {
		staged = staging{index: w.index(), tree: w.baseline}
		var failed *commandError
		if err = w.stageOnce(ctx, &staged, keep); !errors.As(err, &failed) {
			break
		}
	}
	return staged, err
}

func (w *Workspace) stageOnce(ctx context.Context, staged *staging, keep keeping) error {
	found, err := w.scanThroughNestedRepos(ctx, staged)
	if err != nil {
		return err
	}
	staged.ignored = append(w.submoduleEdits(ctx), found.ignored...)
	if keep == store {
		if err := found.checkSize(); err != nil {
			return err
		}
	}
	add := []string{"--add", "--remove", "--replace", "--stdin"}
	if keep == hashOnly {
		add = slices.Insert(add, 0, "--info-only")
	}
	if err := w.updateIndex(ctx, staged, found.gone, "--force-remove", "--stdin"); err != nil {
		return err
	}
	if err := w.updateIndex(ctx, staged, found.written, add...); err != nil || staged.index == w.index() {
		return err
	}
	staged.tree, err = parseHash(w.run(ctx, w.command(staged.index, "write-tree", "--missing-ok")))
	return err
}

// updateIndex works on a copy. Were the retained index to learn of a file, the
// file would stay in later snapshots even after the agent had it ignored.
func (w *Workspace) updateIndex(ctx context.Context, staged *staging, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	if staged.index == w.index() {
		staged.index = filepath.Join(w.gitDir, "staged")
		if err := errors.Join(os.RemoveAll(staged.index+".lock"), copyIndex(w.index(), staged.index)); err != nil {
			return err
		}
	}
	_, err := w.run(ctx, w.command(staged.index, append([]string{"update-index", "-z"}, args...)...).withInput(joinNUL(records)))
	return err
}

// run does not heal the mirror: here "unable to read" is about a file that vanished.
func (w *Workspace) run(ctx context.Context, c command) (string, error) {
	return w.repo.bind(c).output(ctx)
}
