package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// WorkspaceOptions say where a workspace goes and how it will be seen.
type WorkspaceOptions struct {
	// Dir must be empty or absent.
	Dir string
	// ObjectDirs are Repo.ObjectDirs as the sandbox sees them. Empty means the host's own paths.
	ObjectDirs []string
}

// Workspace is a change's files in a folder. The .git among them is for the
// agent alone: drover looks at the files through a git directory and index of
// its own, inside the Repo. A Workspace is safe for concurrent use.
type Workspace struct {
	repo       *Repo
	dir        string
	gitDir     string
	submodules map[string]*Workspace // by path

	mu       sync.Mutex
	start    Hash            // the tree that was checked out
	baseline Hash            // the tree in the index: start, and what setup did
	ignored  map[string]bool // what setup left that is ignored
}

// NewWorkspace checks a change out, with its submodules. The workspace lasts
// as long as the Repo; the caller removes its folder.
func (r *Repo) NewWorkspace(ctx context.Context, change Change, options WorkspaceOptions) (*Workspace, error) {
	head, err := r.headOf(ctx, change)
	if err != nil {
		return nil, fmt.Errorf("making a workspace: %w", err)
	}
	w, err := r.checkOut(ctx, head, change.Tree, options.Dir, 0)
	if err == nil {
		err = w.writeAgentGitDir(head, change.Base, options.ObjectDirs)
	}
	if err != nil {
		return nil, fmt.Errorf("making a workspace: %w", err)
	}
	return w, nil
}

// Dir returns the workspace's folder on the host.
func (w *Workspace) Dir() string { return w.dir }

// headOf returns the commit that the agent finds checked out.
func (r *Repo) headOf(ctx context.Context, change Change) (Hash, error) {
	if err := checkHashes(change.Base, change.Tree); err != nil {
		return "", err
	}
	parents := change.Parents
	if len(parents) == 0 {
		parents = []Hash{change.Base}
	}
	first, err := r.ReadCommit(ctx, parents[0])
	if err != nil || len(parents) == 1 && first.Tree == change.Tree {
		return parents[0], err
	}
	when := first.Time
	if when.Before(carrierTime) {
		when = carrierTime
	}
	return r.Commit(ctx, NewCommit{Tree: change.Tree, Parents: parents, Message: "Work so far", Author: ownIdentity, Time: when})
}

func (r *Repo) checkOut(ctx context.Context, head, tree Hash, dir string, depth int) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return nil, errors.Join(fmt.Errorf("%s must be an empty folder", dir), err)
	}
	w := &Workspace{repo: r, dir: dir, start: tree, baseline: tree}
	if w.gitDir, err = os.MkdirTemp(r.dir, "workspace-"); err != nil {
		return nil, err
	}
	if err := writeGitDir(w.gitDir, map[string]string{"HEAD": string(head) + "\n"}); err != nil {
		return nil, err
	}
	// Zero workers means one for each core.
	readTree := w.command(w.index(), "read-tree", "--reset", "-u").withSettings(setting{"checkout.workers", "0"})
	if _, err := r.ask(ctx, readTree, tree); err != nil {
		return nil, err
	}
	return w, w.checkOutSubmodules(ctx, depth)
}

func (w *Workspace) index() string { return filepath.Join(w.gitDir, "index") }

func (w *Workspace) command(index string, args ...string) command {
	c := git(args...).withEnv("GIT_DIR="+w.gitDir, "GIT_WORK_TREE="+w.dir, "GIT_INDEX_FILE="+index)
	c.dir = w.dir
	return c
}

// Stat checks are minimal because a container may see other owners and inodes.
const agentConfig = `[core]
	repositoryformatversion = 0
	bare = false
	checkStat = minimal
[user]
	name = drover
	email = drover@localhost
[commit]
	gpgSign = false
[gc]
	auto = 0
`

// writeAgentGitDir gives the agent a clone on the branch "work", beside a branch "base".
func (w *Workspace) writeAgentGitDir(head, base Hash, objectDirs []string) error {
	if len(objectDirs) == 0 {
		objectDirs = w.repo.ObjectDirs()
	}
	files := map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"config":                  agentConfig,
		"refs/heads/work":         string(head) + "\n",
		"refs/heads/base":         string(base) + "\n",
		"objects/info/alternates": strings.Join(objectDirs, "\n") + "\n",
	}
	shallow, err := os.ReadFile(filepath.Join(w.repo.dir, "shallow"))
	if err == nil {
		files["shallow"] = string(shallow)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir := filepath.Join(w.dir, ".git")
	if err := writeGitDir(dir, files); err != nil {
		return err
	}
	return copyIndex(w.index(), filepath.Join(dir, "index"))
}
