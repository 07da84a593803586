package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry = 5 * time.Millisecond
	// fetchedRefs holds the refs of what was fetched, each dated by its latest fetch.
	fetchedRefs = "refs/fetched/"
	allBranches = "+" + branchPrefix + "*:" + fetchedRefs + "heads/*"
)

// Mirror is this machine's cache of one remote. Any number of goroutines and
// processes may use it at once, and it repairs itself when damaged.
type Mirror struct {
	root   string
	dir    string
	remote RemoteFunc
}

// OpenMirror returns the mirror kept under root for the remote with the given
// lasting name, such as its URL. It is cheap, and does not reach the remote.
func OpenMirror(root, name string, remote RemoteFunc) (*Mirror, error) {
	if err := checkVersionOnce(); err != nil {
		return nil, err
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, fmt.Errorf("opening a mirror: %w", err)
	}
	return &Mirror{root: root, dir: filepath.Join(root, digest(name)+".git"), remote: remote}, nil
}

func digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:12])
}

// Fetch returns the commit that a branch of the remote is at, or ErrNoBranch.
func (m *Mirror) Fetch(ctx context.Context, branch string) (Hash, error) {
	return m.FetchRef(ctx, branchPrefix+branch)
}

// FetchUnlessAt is Fetch for a caller who has just seen where the branch is. If the mirror has it there, the remote is not asked.
func (m *Mirror) FetchUnlessAt(ctx context.Context, branch string, seen Hash) (Hash, error) {
	if fetched, err := m.fetched(branchPrefix + branch); err == nil && fetched == seen {
		return seen, m.Ensure(ctx, seen)
	}
	return m.Fetch(ctx, branch)
}

// localName is a digest, because "a" and "a/b" can't both be refs, and a remote may have each in turn.
func localName(ref string) string { return fetchedRefs + digest(ref) }

func (m *Mirror) fetched(ref string) (Hash, error) {
	content, err := os.ReadFile(filepath.Join(m.dir, localName(ref)))
	return parseHash(string(content), err)
}

// FetchRef is Fetch for a full ref, such as refs/pull/7/head.
func (m *Mirror) FetchRef(ctx context.Context, ref string) (Hash, error) {
	if err := checkRef(ref); err != nil {
		return "", err
	}
	local := localName(ref)
	file := filepath.Join(m.dir, local)
	asked := time.Now()
	var commit Hash
	err := m.write(ctx, func() (err error) {
		// A fetch that began after we asked is as good as our own, so a crowd
		// of callers costs two fetches.
		began := time.Now()
		if info, err := os.Stat(file); err != nil || !info.ModTime().After(asked) || info.ModTime().After(began) {
			if err := m.fetch(ctx, "+"+ref+":"+local); err != nil {
				return err
			}
			if err := os.Chtimes(file, began, began); err != nil {
				return err
			}
		}
		commit, err = m.fetched(ref)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("fetching %s: %w", ref, err)
	}
	return commit, nil
}

// Ensure fetches those commits that the mirror lacks, or returns ErrNoCommit.
func (m *Mirror) Ensure(ctx context.Context, commits ...Hash) error {
	if err := checkHashes(commits...); err != nil {
		return err
	}
	if len(commits) == 0 || m.has(ctx, commits...) {
		return nil
	}
	return m.write(ctx, func() error {
		for _, commit := range commits {
			if m.has(ctx, commit) {
				continue
			}
			// Commits share 256 names, since every check of the mirror reads all its refs.
			err := m.fetch(ctx, fmt.Sprintf("+%s:%s%s", commit, fetchedRefs, commit[:2]))
			// Some servers hand out only what a ref names.
			if errors.Is(err, ErrNoCommit) && m.fetch(ctx, "--prune", allBranches) == nil && m.has(ctx, commit) {
				continue
			}
			if err != nil {
				return fmt.Errorf("fetching commit %s: %w", commit.Short(), err)
			}
		}
		return nil
	})
}

// has reports whether the commits are here with all that they refer to.
func (m *Mirror) has(ctx context.Context, commits ...Hash) bool {
	args := []string{"rev-list", "--quiet", "--objects"}
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	return m.run(ctx, git(append(args, "--not", "--all")...)) == nil
}

func (m *Mirror) run(ctx context.Context, c command) error {
	_, err := c.withEnv("GIT_DIR=" + m.dir).output(ctx)
	return err
}

// fetch needs the write lock.
func (m *Mirror) fetch(ctx context.Context, args ...string) error {
	if err := m.compact(ctx); err != nil {
		return err
	}
	warnings, err := m.fetchOnce(ctx, args...)
	// A wrong URL or a dropped connection reads much like damage, but checking every pack would not help.
	tripped := said(err, damageWords) && !errors.Is(err, ErrAuth) && !errors.Is(err, ErrUnreachable)
	// git may fetch anew what a broken pack held, and leave that pack for an agent's git to trip over.
	if tripped || err == nil && strings.Contains(warnings, m.objects()) {
		if err = m.heal(ctx); err == nil {
			_, err = m.fetchOnce(ctx, args...)
		}
	}
	return err
}

func (m *Mirror) fetchOnce(ctx context.Context, args ...string) (warnings string, err error) {
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--update-shallow", "origin"}
	c, err := m.toOrigin(ctx, git(append(fetch, args...)...))
	if err != nil {
		return "", err
	}
	c.warnings = &warnings
	// Packs only: one appears whole or not at all, and carries a checksum.
	err = m.run(ctx, c.withSettings(setting{"fetch.unpackLimit", "1"}))
	return warnings, classify(err)
}

// write runs f as the only writer, on a mirror whose skeleton is in place.
func (m *Mirror) write(ctx context.Context, f func() error) error {
	if err := os.MkdirAll(m.root, 0o700); err != nil {
		return err
	}
	lock := flock.New(m.dir + ".writer")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("locking the mirror: %w", err)
	}
	defer func() { _ = lock.Close() }()
	if err := writeGitDir(m.dir, nil); err != nil {
		return fmt.Errorf("making the mirror: %w", err)
	}
	return f()
}

// borrowers is held shared by each Repo, and exclusively while objects are dropped.
func (m *Mirror) borrowers() *flock.Flock { return flock.New(m.dir + ".borrowers") }

func (m *Mirror) objects() string { return filepath.Join(m.dir, "objects") }
