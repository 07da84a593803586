package proof

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/testkit/gitrepo"
)

type files = gitrepo.Files

// deleted, as a file's content, removes the file.
const deleted = "<deleted>"

type fixture struct {
	t      *testing.T
	origin *gitrepo.Repo
	mirror *git.Mirror
	repo   *git.Repo
	base   git.Hash
}

func newFixture(t *testing.T, base files) fixture {
	f := fixture{t: t, origin: gitrepo.New(t, base)}
	f.base = git.Hash(f.origin.Head())
	var err error
	f.mirror, err = git.OpenMirror(t.TempDir(), "origin", git.At(f.origin.Dir))
	require.NoError(t, err)
	f.repo, err = f.mirror.NewRepo(t.Context(), t.TempDir(), f.base)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.repo.Close()) })
	return f
}

// commit returns a new child of parent.
func (f fixture) commit(parent git.Hash, edits files) git.Hash {
	f.origin.Git("checkout", "--quiet", "--detach", string(parent))
	f.origin.Write(edits)
	for name, content := range edits {
		if content == deleted {
			f.origin.Remove(name)
		}
	}
	commit := git.Hash(f.origin.Commit("Edit", nil))
	require.NoError(f.t, f.mirror.Ensure(f.t.Context(), commit))
	return commit
}

func (f fixture) rev(commit git.Hash, suffix string) git.Hash {
	return git.Hash(f.origin.Git("rev-parse", string(commit)+suffix))
}

func (f fixture) changes(from, to git.Hash) []git.FileChange {
	changes, err := f.repo.Changed(f.t.Context(), from, to)
	require.NoError(f.t, err)
	return changes
}
