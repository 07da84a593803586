package proof

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The logs in testdata are real runners' output, named RUNNER.FAILURE.log.
func TestClassifyFailure(t *testing.T) {
	t.Parallel()
	logs, err := filepath.Glob("testdata/*.log")
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, name := range logs {
		log, err := os.ReadFile(name)
		require.NoError(t, err)
		longLine := strings.NewReader(strings.Repeat("x", 1<<20) + "\n")
		got, err := ClassifyFailure(io.MultiReader(longLine, strings.NewReader(string(log))))
		require.NoError(t, err)
		assert.EqualValues(t, strings.Split(name, ".")[1], got, name)
	}
}

func TestAFailedTestOutweighsABuildError(t *testing.T) {
	t.Parallel()
	for log, want := range map[string]Failure{
		"FAIL\tx/a [build failed]\r\n--- FAIL: TestB (0.00s)\r\n":            TestFailure,
		"Cannot find module './a'\n\x1b[1mTests:\x1b[22m  1 failed, 2 total": TestFailure,
		"Test suite failed to run\nTests:       0 total\n":                   BuildFailure,
		"expected 3, got 4\n": TestFailure,
	} {
		got, err := ClassifyFailure(strings.NewReader(log))
		require.NoError(t, err)
		assert.Equal(t, want, got, log)
	}
}
