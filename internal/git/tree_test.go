package git

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func TestReadFileReadsOnlyRegularFiles(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"dir/é [1].txt": "0123456789", "-rf": "option", ":(top)x": "magic"})
	origin.Link("link", "dir/é [1].txt")
	origin.Link("folder", "dir")
	origin.Commit("Links", nil)
	w := newWorker(t, At(origin.Dir))
	tree := w.fetch("main").Tree

	file, err := w.repo.ReadFile(t.Context(), tree, "dir/é [1].txt", 4)
	require.NoError(t, err)
	assert.Equal(t, File{Blob: Hash(origin.Git("rev-parse", "HEAD:dir/é [1].txt")), Size: 10, Content: []byte("0123")}, file)
	assert.True(t, file.Truncated())
	assert.Equal(t, "option", w.read(tree, "-rf"))
	assert.Equal(t, "magic", w.read(tree, ":(top)x"))
	for _, path := range []string{"link", "folder/é [1].txt", "dir", "dir/", "dir/*", "", ".", "../x", "/dir", "a\x00b", "absent"} {
		_, err := w.repo.ReadFile(t.Context(), tree, path, 100)
		assert.ErrorIs(t, err, ErrNoFile, path)
	}
	_, err = w.repo.ReadFile(t.Context(), "--help", "x", 1)
	assert.ErrorContains(t, err, "not a full git object name")
}

func TestChangedDiffAndOverlay(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a line that stays\n", 20)
	origin := gitrepo.New(t, files{"edit": "1\n2\n", "old\tname": long, "gone": "x\n", ".gitattributes": "* -diff\n"})
	w := newWorker(t, At(origin.Dir))
	from := w.fetch("main").Tree
	origin.Remove("gone", "old\tname")
	origin.Commit("More", files{"edit": "1\n3\n4\n", ":new näme": long + "z\n", "bin": "\x00\x01"})
	to := w.fetch("main").Tree

	changes, err := w.repo.Changed(t.Context(), from, to)
	require.NoError(t, err)
	for i := range changes {
		changes[i].Blob, changes[i].OldBlob = "", ""
	}
	assert.Equal(t, []FileChange{
		{Status: Renamed, Path: ":new näme", OldPath: "old\tname", Mode: ModeFile, OldMode: ModeFile, Added: 1},
		{Status: Added, Path: "bin", Mode: ModeFile, OldMode: ModeAbsent},
		{Status: Modified, Path: "edit", Mode: ModeFile, OldMode: ModeFile, Added: 2, Deleted: 1},
		{Status: Deleted, Path: "gone", Mode: ModeAbsent, OldMode: ModeFile, Deleted: 1},
	}, changes)

	var diff strings.Builder
	require.NoError(t, w.repo.Diff(t.Context(), from, to, &diff))
	assert.Contains(t, diff.String(), "-2\n+3\n+4\n")

	mixed, err := w.repo.Overlay(t.Context(), from, to, []string{"gone", "bin", "never there"})
	require.NoError(t, err)
	assert.Equal(t, map[string]Status{"gone": Deleted, "bin": Added}, w.changed(from, mixed))
}

func TestReadBlobsStopsWhenTold(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"big": strings.Repeat("x", 1<<20)})
	w := newWorker(t, At(origin.Dir))
	entries, err := w.repo.ListFiles(t.Context(), w.fetch("main").Tree)
	require.NoError(t, err)
	big, enough := entries[0].Hash, errors.New("enough")

	err = w.repo.ReadBlobs(t.Context(), []Hash{big, big, big}, func(i int, _ io.Reader) error {
		if i == 1 {
			return enough
		}
		return nil
	})
	require.ErrorIs(t, err, enough)
	err = w.repo.ReadBlobs(t.Context(), []Hash{Hash(strings.Repeat("a", 40))}, nil)
	require.ErrorIs(t, err, errMissingBlob)
}
