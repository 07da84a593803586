package forge_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/forge"
)

func TestStampedBodyFitsAndHasOnlyItsOwnMarker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.String().Draw(t, "key")
		marker, other := forge.NewMarker(key), forge.NewMarker(key+" --> x")
		filler := strings.Repeat(rapid.StringN(0, 8, -1).Draw(t, "text"), rapid.IntRange(0, 30_000).Draw(t, "times"))
		body := marker.Stamp(string(other) + filler + "Closes #1")

		assert.LessOrEqual(t, len(body), forge.MaxBody)
		assert.True(t, utf8.ValidString(body))
		assert.True(t, strings.HasSuffix(body, "Closes #1"))
		assert.True(t, marker.Marks(body) && forge.HasMarker(body))
		assert.False(t, other.Marks(body))
		assert.False(t, forge.HasMarker("> "+body), "a quotation")
		assert.Equal(t, 1, strings.Count(string(other), "-->"))
	})
}

func TestTitleIsOneShortLine(t *testing.T) {
	assert.Equal(t, "Fix the total", forge.FitTitle(" Fix the\r\ntotal "))
	assert.Equal(t, strings.Repeat("é", 249)+"…", forge.FitTitle(strings.Repeat("é", 300)))
}

func TestRequiredChecksAreNamesOrPatterns(t *testing.T) {
	check := forge.Check{Name: "ci/test [linux] (push)"}
	for required, want := range map[string]bool{check.Name: true, "*": true, "ci*": true, "ci/*(pull_request)": false, "ci": false, "[": false} {
		assert.Equal(t, want, check.Matches(required), required)
	}
}
