package git

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func TestSweepTakesOnlyOrphans(t *testing.T) {
	t.Parallel()
	root := gitrepo.At(t, t.TempDir())
	root.Write(files{"other/file": ""})
	live, err := NewScratch(root.Dir)
	require.NoError(t, err)
	dead, err := NewScratch(root.Dir)
	require.NoError(t, err)
	left := gitrepo.At(t, dead.Dir)
	left.Write(files{"mod/cache/file": ""})
	left.Link("link", root.Path("other"))
	require.NoError(t, os.Chmod(left.Path("mod/cache"), 0o500))
	require.NoError(t, os.Chmod(left.Path("mod"), 0))
	require.NoError(t, dead.lock.Close()) // as the kernel does for a killed process

	require.NoError(t, Sweep(root.Dir))

	assert.NoDirExists(t, dead.Dir)
	assert.DirExists(t, live.Dir)
	assert.FileExists(t, root.Path("other/file"))
	require.NoError(t, live.Close())
	assert.NoDirExists(t, live.Dir)
	assert.NoError(t, Sweep(root.Path("absent")))
}
