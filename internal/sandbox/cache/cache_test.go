package cache_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox/cache"
)

// fill borrows a cache, and leaves 100 bytes in a read-only folder of it, as Go's module cache does.
func fill(t *testing.T, root, name string) (loan *cache.Loan, file string) {
	t.Helper()
	loan, err := cache.Borrow(root, name)
	require.NoError(t, err)
	file = filepath.Join(loan.Dir, "mod", "file")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, make([]byte, 100), 0o400))
	require.NoError(t, os.Chmod(filepath.Dir(file), 0o500))
	t.Cleanup(func() { _ = os.Chmod(filepath.Dir(file), 0o700) })
	return loan, file
}

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	root := t.TempDir()
	var files []string
	for i, name := range []string{"acme/api gates", "acme/api agents", "../web gates"} {
		loan, file := fill(t, root, name)
		require.NoError(t, loan.Close())
		require.NoError(t, os.Chtimes(filepath.Dir(loan.Dir), time.Time{}, time.Now().Add(time.Duration(i-9)*time.Hour)))
		files = append(files, file)
	}
	again, err := cache.Borrow(root, "acme/api gates")
	require.NoError(t, err)
	require.NoError(t, again.Close())

	require.NoError(t, cache.Trim(t.Context(), root, 300))
	assert.FileExists(t, files[1])

	require.NoError(t, cache.Trim(t.Context(), root, 299))
	assert.FileExists(t, files[0])
	assert.NoFileExists(t, files[1])
	assert.FileExists(t, files[2])
}

func TestACacheInUseIsReplacedNowAndRemovedLater(t *testing.T) {
	root := t.TempDir()
	running, file := fill(t, root, "busy")

	require.NoError(t, cache.Trim(t.Context(), root, 50))
	assert.FileExists(t, file)
	next, err := cache.Borrow(root, "busy")
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(next.Dir, "mod"))

	require.NoError(t, running.Close())
	require.NoError(t, cache.Trim(t.Context(), root, 50))
	assert.NoDirExists(t, running.Dir)
	assert.DirExists(t, next.Dir)
	require.NoError(t, next.Close())
}

func TestTrimmingNeverTakesABorrowersFiles(t *testing.T) {
	root := t.TempDir()
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 25 {
				loan, err := cache.Borrow(root, "shared")
				if !assert.NoError(t, err) {
					return
				}
				file := filepath.Join(loan.Dir, "file")
				assert.NoError(t, os.WriteFile(file, []byte("x"), 0o600))
				assert.NoError(t, cache.Trim(t.Context(), root, 0))
				assert.FileExists(t, file)
				assert.NoError(t, loan.Close())
			}
		})
	}
	workers.Wait()
	require.NoError(t, cache.Trim(t.Context(), root, 0))
	left, err := os.ReadDir(root)
	require.NoError(t, err)
	assert.Empty(t, left)
}
