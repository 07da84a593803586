package artifact

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const logKey Key = "logs/build"

func newLog(t *testing.T, store *Store) *LogWriter {
	log, err := store.NewLog(t.Context(), logKey)
	require.NoError(t, err)
	return log
}

func write(t *testing.T, w io.Writer, text string) {
	n, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.Equal(t, len(text), n)
}

func writeLog(t *testing.T, store *Store, text string) {
	log := newLog(t, store)
	write(t, log, text)
	require.NoError(t, log.Close())
}

func readLog(t *testing.T, store *Store) string {
	r := store.OpenLog(t.Context(), logKey)
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	require.NoError(t, r.Close())
	return string(text)
}

func TestALogCanBeFollowedAndContinued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := folderStore(t)
		ctx, cancel := context.WithCancel(t.Context())
		log, err := store.NewLog(ctx, logKey)
		require.NoError(t, err)
		write(t, log, "first\n")
		time.Sleep(chunkInterval + time.Millisecond)

		var seen, rest strings.Builder
		at, ended, err := store.ReadLog(t.Context(), logKey, 0, &seen)
		require.NoError(t, err)
		assert.Equal(t, "first\n", seen.String(), "stored within a second, with no Close")
		assert.False(t, ended)

		cancel()
		write(t, log, "last words\n")
		require.NoError(t, log.Close())
		_, ended, err = store.ReadLog(t.Context(), logKey, at, &rest)
		require.NoError(t, err)
		assert.True(t, ended)
		assert.Equal(t, "last words\n", rest.String())
	})
}

func TestALongLogIsChunkedAndCut(t *testing.T) {
	store := folderStore(t)
	log := newLog(t, store)
	log.room = 3 * chunkBytes
	text := strings.Repeat("0123456789abcdef", 4*chunkBytes/16)
	write(t, log, text)
	write(t, log, "past the cut")
	require.NoError(t, log.Close())

	assert.Len(t, keys(t, store, logKey+"/"), 5, "three full chunks, the note and the end")
	note, kept := strings.CutPrefix(readLog(t, store), text[:3*chunkBytes])
	require.True(t, kept)
	assert.Equal(t, "\n[drover: the log is cut here, at its limit of 2 GiB]\n", note)
}

func TestALogOfExactlyTheLimitIsWhole(t *testing.T) {
	store := folderStore(t)
	log := newLog(t, store)
	log.room = int64(len("whole"))
	write(t, log, "whole")
	require.NoError(t, log.Close())
	assert.Equal(t, "whole", readLog(t, store))
}

func TestALogCanBeListedWhileItIsWritten(t *testing.T) {
	store := folderStore(t)
	written := make(chan struct{})
	go func() {
		defer close(written)
		for at := range Position(100) {
			assert.NoError(t, store.PutBytes(t.Context(), chunkKey(logKey, at), []byte("x")))
		}
	}()
	defer func() { <-written }()
	for range 100 {
		_, err := store.List(t.Context(), logKey+"/")
		require.NoError(t, err)
	}
}

func TestALogOutlastsAFailingStore(t *testing.T) {
	store := folderStore(t)
	log := newLog(t, store)
	obstacle := filepath.Join(store.dir, "logs")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	write(t, log, strings.Repeat("x", backlogBytes+5))
	require.NoError(t, os.Remove(obstacle))
	require.NoError(t, log.Close())

	assert.Equal(t, "\n[drover: 5 bytes were lost here while the artifact store was failing]\n", strings.TrimLeft(readLog(t, store), "x"))
}
