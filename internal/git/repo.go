package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Repo is a private scratch repository for one step. It sees all that its
// mirror has or later fetches, and is safe for concurrent use.
type Repo struct {
	mirror *Mirror
	dir    string
	loan   *flock.Flock

	mu         sync.Mutex
	submodules []*Repo
}

// NewRepo makes a Repo in a new folder under parent, having ensured that the
// mirror holds the given commits. The caller must close it.
func (m *Mirror) NewRepo(ctx context.Context, parent string, commits ...Hash) (*Repo, error) {
	r := &Repo{mirror: m, loan: m.borrowers()}
	if err := r.create(ctx, parent); err != nil {
		return nil, errors.Join(fmt.Errorf("making a scratch repository: %w", err), r.Close())
	}
	if err := m.Ensure(ctx, commits...); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Repo) create(ctx context.Context, parent string) error {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(r.mirror.root, 0o700), os.MkdirAll(r.mirror.objects(), 0o755), os.MkdirAll(parent, 0o755)); err != nil {
		return err
	}
	if _, err := r.loan.TryRLockContext(ctx, lockRetry); err != nil {
		return err
	}
	if r.dir, err = os.MkdirTemp(parent, "repo-"); err != nil {
		return err
	}
	if err := writeGitDir(r.dir, nil); err != nil {
		return err
	}
	// The link dangles, harmlessly, unless the remote is a shallow clone.
	return os.Symlink(filepath.Join(r.mirror.dir, "shallow"), filepath.Join(r.dir, "shallow"))
}

// Close deletes the Repo. Its workspaces keep their files but lose their history.
func (r *Repo) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, submodule := range r.submodules {
		errs = append(errs, submodule.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(r.dir), r.loan.Close())...)
}

// ObjectDirs returns the host folders that a workspace's .git borrows from. A
// sandbox mounts them read-only.
func (r *Repo) ObjectDirs() []string { return []string{r.objects(), r.mirror.objects()} }

func (r *Repo) objects() string { return filepath.Join(r.dir, "objects") }

var pathQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quotePath(path string) string { return `"` + pathQuoter.Replace(path) + `"` }

// bind points a command at the Repo, unless it names a git directory itself.
// The mirror is named by environment: an alternates file would carry a host
// path into every sandbox that mounts our objects.
func (r *Repo) bind(c command) command {
	c.env = append([]string{
		"GIT_DIR=" + r.dir,
		"GIT_OBJECT_DIRECTORY=" + r.objects(),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(r.mirror.objects()),
	}, c.env...)
	return c.withSettings(setting{"core.fsync", "none"})
}

// stream runs a command. If it trips over damage the mirror is healed, and the
// command runs again unless w has already had some of its output.
func (r *Repo) stream(ctx context.Context, c command, w io.Writer) error {
	out := &watchedWriter{w: w}
	return r.healing(ctx, func() error { return r.bind(c).stream(ctx, out) }, func() bool { return !out.written })
}

func (r *Repo) output(ctx context.Context, c command) (string, error) {
	var out bytes.Buffer
	err := r.healing(ctx, func() error { return r.bind(c).stream(ctx, &out) }, func() bool { out.Reset(); return true })
	return out.String(), err
}

func (r *Repo) healing(ctx context.Context, try func() error, rewind func() bool) error {
	err := try()
	if !said(err, damageWords) {
		return err
	}
	if healErr := r.mirror.write(ctx, func() error { return r.mirror.heal(ctx) }); healErr != nil || !rewind() {
		return errors.Join(err, healErr)
	}
	return try()
}

// ask runs a command whose last arguments are object names.
func (r *Repo) ask(ctx context.Context, c command, hashes ...Hash) (string, error) {
	if err := checkHashes(hashes...); err != nil {
		return "", err
	}
	for _, h := range hashes {
		c.args = append(c.args, string(h))
	}
	return r.output(ctx, c)
}
