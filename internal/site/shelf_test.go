package site

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATextThatIsCutSaysSo(t *testing.T) {
	for size, cut := range map[int]bool{MaxReadBytes: false, MaxReadBytes + 1: true} {
		text, err := readStart(io.NopCloser(strings.NewReader(strings.Repeat("+", size))))
		require.NoError(t, err)
		assert.Equal(t, MaxReadBytes, strings.Count(text, "+"))
		assert.Equal(t, cut, strings.Contains(text, "[cut after 8 MiB"))
	}
}
