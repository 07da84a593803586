// Package local is a forge made of a git repository on disk and a state folder.
// Issues are Markdown files. A bare repository gets pull requests and merges; a
// checkout is only ever read.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drover/drover/internal/forge"
)

// The two accounts that have write access.
const (
	// Operator is whoever puts a file among the issues.
	Operator = "operator"
	// Bot is drover.
	Bot = "drover"
)

// Options say where a local forge is.
type Options struct {
	// Repo is the folder of a bare repository or a checkout.
	Repo string
	// StateDir holds issues/N.md and all else that a forge would remember.
	StateDir string
	// Label is what a new issue is labelled with. The default is "drover".
	Label string
}

// Forge is a local forge. Several processes may share one state folder.
type Forge struct {
	options Options
	login   string
}

var _ forge.Forge = (*Forge)(nil)

// New returns the forge. It reads and creates nothing yet.
func New(options Options) (*Forge, error) {
	if options.Repo == "" || options.StateDir == "" {
		return nil, errors.New("a local forge needs a repository and a state folder")
	}
	options.Label = cmp.Or(options.Label, "drover")
	return &Forge{options: options, login: Bot}, nil
}

// Repository implements forge.Forge. The default branch is the one HEAD names.
func (f *Forge) Repository(ctx context.Context) (forge.Repository, error) {
	root, bare, err := f.locate(ctx)
	if err != nil {
		return forge.Repository{}, err
	}
	head, err := f.git(ctx, "symbolic-ref", "--quiet", "HEAD")
	if saidNo(err) {
		return forge.Repository{}, &forge.Refusal{Op: "reading " + root, Cause: errors.New("HEAD is detached"),
			Next: "check out the branch that the change should start from"}
	}
	if err != nil {
		return forge.Repository{}, err
	}
	return forge.Repository{
		FullName:      "local/" + strings.TrimSuffix(filepath.Base(root), ".git"),
		DefaultBranch: strings.TrimPrefix(head, branchPrefix),
		Delivers:      !bare,
	}, nil
}

// Remote implements forge.Forge. The URL is an absolute path.
func (f *Forge) Remote(ctx context.Context) (forge.Remote, error) {
	root, _, err := f.locate(ctx)
	return forge.Remote{URL: root}, err
}

// Login implements forge.Forge.
func (f *Forge) Login(context.Context) (string, error) { return f.login, nil }

// Identity implements forge.Forge.
func (f *Forge) Identity(ctx context.Context) (forge.Identity, error) {
	canPush, err := f.CanWrite(ctx, f.login)
	return forge.Identity{Login: f.login, CanPush: canPush}, err
}

// CanWrite implements forge.Forge.
func (f *Forge) CanWrite(_ context.Context, user string) (bool, error) {
	return user == Operator || user == Bot, nil
}

// Protection implements forge.Forge. A local branch has none.
func (f *Forge) Protection(context.Context, string) (forge.Protection, error) {
	return forge.Protection{}, nil
}

// BranchHead implements forge.Forge.
func (f *Forge) BranchHead(ctx context.Context, branch string) (string, error) {
	head, err := f.git(ctx, "rev-parse", "--verify", "--quiet", branchPrefix+branch)
	if saidNo(err) {
		return "", fmt.Errorf("branch %s: %w", branch, forge.ErrNotFound)
	}
	return head, err
}

// DeleteBranch implements forge.Forge.
func (f *Forge) DeleteBranch(ctx context.Context, branch, expectedHead string) error {
	if err := f.needBare(ctx); err != nil {
		return err
	}
	return forge.DeleteIfAt(ctx, f, branch, expectedHead, func() error {
		_, err := f.git(ctx, "update-ref", "-d", branchPrefix+branch, expectedHead)
		return err
	})
}

func (f *Forge) locate(ctx context.Context) (root string, bare bool, err error) {
	answer, err := f.git(ctx, "rev-parse", "--is-bare-repository")
	if err != nil {
		return "", false, &forge.Refusal{Op: "opening " + f.options.Repo, Cause: err,
			Next: "name the folder of a git repository"}
	}
	bare = answer == "true"
	question := "--show-toplevel"
	if bare {
		question = "--absolute-git-dir"
	}
	root, err = f.git(ctx, "rev-parse", question)
	return root, bare, err
}

// needBare guards every change of a ref: in a checkout it could pull the branch
// from under someone's work.
func (f *Forge) needBare(ctx context.Context) error {
	root, bare, err := f.locate(ctx)
	if err == nil && !bare {
		return fmt.Errorf("%s is a checkout, where drover only delivers a branch: %w", root, forge.ErrUnsupported)
	}
	return err
}
