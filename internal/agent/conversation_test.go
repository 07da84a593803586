package agent

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const someID = "01234567-89ab-cdef-0123-456789abcdef"

var flatStore = &Store{Format: "flat", Dir: ".", Glob: "%s", Place: func(id, _ string) string { return id }}

func TestAConversationMovesWithoutItsUnfinishedLine(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	whole := strings.Repeat("{}\n", 20_000)
	require.NoError(t, Folder(from).Write(someID, []byte(whole+strings.Repeat("x", 70_000))))
	var export bytes.Buffer
	require.NoError(t, Conversation{someID, flatStore, from}.Export(&export))

	id, err := importConversation(&export, flatStore, to, "")

	require.NoError(t, err)
	moved, err := os.ReadFile(filepath.Join(to, id))
	require.NoError(t, err)
	assert.True(t, string(moved) == whole)
}

func TestAConversationMovesUpToItsLimit(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	conversation := Conversation{someID, flatStore, from}
	file, err := os.Create(filepath.Join(from, someID))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	endAt := func(size int64) {
		_, err := file.WriteAt([]byte("\n"), size-1)
		require.NoError(t, err)
	}

	endAt(MaxConversationBytes)
	require.NoError(t, conversation.Export(io.Discard))

	endAt(MaxConversationBytes + 1)
	require.ErrorIs(t, conversation.Export(io.Discard), errConversationTooLong)
	_, err = importConversation(io.MultiReader(strings.NewReader("flat "+someID+"\n"), file), flatStore, to, "")
	require.ErrorIs(t, err, errConversationTooLong)
	assert.NoFileExists(t, filepath.Join(to, someID))
}
