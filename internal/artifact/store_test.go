package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func folderStore(t *testing.T) *Store {
	store, err := Open(t.Context(), "file://"+filepath.Join(t.TempDir(), "not", "yet"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func keys(t *testing.T, store *Store, prefix Key) (keys []Key) {
	infos, err := store.List(t.Context(), prefix)
	require.NoError(t, err)
	for _, info := range infos {
		assert.WithinDuration(t, time.Now(), info.Modified, time.Hour)
		keys = append(keys, info.Key)
	}
	return keys
}

func TestFolderStore(t *testing.T) { contract(t, folderStore(t)) }

// contract is what every kind of store must do.
func contract(t *testing.T, store *Store) {
	ctx := t.Context()
	type result struct{ Tree string }
	const key Key = "acme/api#4/é step"

	_, err := GetJSON[result](ctx, store, key)
	require.ErrorIs(t, err, ErrNotFound)
	require.NoError(t, PutJSON(ctx, store, key, result{"abc"}))

	broken := errors.New("the source broke")
	require.ErrorIs(t, store.Put(ctx, key, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))), broken)
	got, err := GetJSON[result](ctx, store, key)
	require.NoError(t, err)
	assert.Equal(t, result{"abc"}, got, "a failed write leaves the old artifact")

	for range 2 {
		named, err := store.PutContent(ctx, "acme/api#42", func(w io.Writer) error {
			_, err := io.WriteString(w, "bundle")
			return err
		})
		require.NoError(t, err)
		assert.EqualValues(t, fmt.Sprintf("acme/api#42/%x", sha256.Sum256([]byte("bundle"))), named)
		content, err := store.GetBytes(ctx, named)
		require.NoError(t, err)
		assert.Equal(t, "bundle", string(content))
	}
	assert.Len(t, keys(t, store, ""), 2)
	assert.Equal(t, []Key{key}, keys(t, store, "acme/api#4/"))
	assert.Empty(t, keys(t, store, "absent/"))

	require.NoError(t, store.Delete(ctx, key))
	require.NoError(t, store.Delete(ctx, key))
	assert.Empty(t, keys(t, store, "acme/api#4/"))

	require.NoError(t, store.PutBytes(ctx, "runs/acme%2Fapi/4/run/blob", nil))
	folders, err := store.Folders(ctx, "runs")
	require.NoError(t, err)
	assert.Equal(t, []string{"acme%2Fapi"}, folders)
	require.NoError(t, store.Prune(ctx, "runs/acme%2Fapi/4/", time.Now().Add(-time.Hour)))
	assert.Len(t, keys(t, store, "runs/"), 1)
	require.NoError(t, store.Prune(ctx, "runs/acme%2Fapi/4/", time.Now().Add(time.Hour)))
	assert.Empty(t, keys(t, store, "runs/"))

	writeLog(t, store, "one\n")
	writeLog(t, store, "two\n")
	assert.Equal(t, "one\ntwo\n", readLog(t, store), "a second writer carries on")
}

func TestBadKeysAndURLsAreRefused(t *testing.T) {
	store := folderStore(t)
	for _, key := range []Key{"", ".", "../x", "/x", "a//b", "a/", "x.tmp"} {
		assert.ErrorContains(t, store.PutBytes(t.Context(), key, nil), "not an artifact key", key)
	}
	_, err := store.List(t.Context(), "../")
	require.ErrorContains(t, err, "leaves the store")
	for _, url := range []string{"", "artifacts", "file://relative/folder", "gs://bucket", "s3://"} {
		_, err := Open(t.Context(), url)
		assert.ErrorContains(t, err, "write file:///absolute/folder or s3://bucket", url)
	}
}

func TestPruneTakesOldAndPartialFiles(t *testing.T) {
	store := folderStore(t)
	require.NoError(t, store.PutBytes(t.Context(), "a/old", nil))
	require.NoError(t, store.PutBytes(t.Context(), "a/new", nil))
	partial := filepath.Join(store.dir, "a", "killed.1f.tmp")
	require.NoError(t, os.WriteFile(partial, nil, 0o600))
	assert.Equal(t, []Key{"a/new", "a/old"}, keys(t, store, "a/"))
	for _, path := range []string{partial, filepath.Join(store.dir, "a", "old")} {
		require.NoError(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	}

	require.NoError(t, store.Prune(t.Context(), "a/", time.Now().Add(-time.Hour)))

	assert.Equal(t, []Key{"a/new"}, keys(t, store, "a/"))
	assert.NoFileExists(t, partial)
}
