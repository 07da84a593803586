package syntax

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const opening = "/drover retry\n\nDepends on #1\n\n"

func TestTextIsReadUpToEachLimit(t *testing.T) {
	for _, c := range []struct {
		start, unit string
		most        int
		refusal     string
	}{
		{"```", "\n", MaxBytes - len(opening+"```"), "over 1 MiB"},
		{"", ">", maxNesting, "100 levels"},
		{"", "[a](b)\n\n", maxLinks, "2000 links"},
		{"", "a] ", maxMarks, "8000 brackets"},
	} {
		largest := opening + c.start + strings.Repeat(c.unit, c.most)
		require.NoError(t, CheckLimits(largest), c.refusal)

		commands, problems := Commands(largest + c.unit)
		assert.Empty(t, commands)
		require.Len(t, problems, 1)
		_, err := Dependencies(largest+c.unit, "acme/api", "github.com")
		assert.ErrorIs(t, err, ErrTooLarge)
		assert.ErrorContains(t, err, c.refusal)
	}
}

func TestACommentIsReadUpToItsLimit(t *testing.T) {
	largest := opening + strings.Repeat("\n", maxCommentBytes-len(opening))
	commands, _ := Commands(largest)
	assert.Len(t, commands, 1)
	commands, problems := Commands(largest + "\n")
	assert.Empty(t, commands)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "over 256 KiB")
}

func TestAPastedLogIsNoMarkup(t *testing.T) {
	refs, err := Dependencies(opening+"```\n"+strings.Repeat("[INFO] *_a](\n", maxMarks)+"```", "acme/api", "github.com")
	require.NoError(t, err)
	assert.Len(t, refs, 1)
}

func TestDependenciesAreReadUpToTheirLimit(t *testing.T) {
	body := "Depends on"
	for number := range maxDependencies {
		body += fmt.Sprintf(" #%d", number+1)
	}
	refs, err := Dependencies(body, "acme/api", "github.com")
	require.NoError(t, err)
	assert.Len(t, refs, maxDependencies)
	_, err = Dependencies(body+" and acme/lib#1", "acme/api", "github.com")
	assert.ErrorContains(t, err, "over 100 issues")
}

// BenchmarkWorstText reads runs of the constructs that are slowest to parse, spread over a text of the largest size.
func BenchmarkWorstText(b *testing.B) {
	for _, unit := range []string{"a", "[", "*a ", "`a``", "<a ", "a <!--", "depends on ", "#1,", "[a]\n", "~a_ ", "[a](", "&", "a\n"} {
		room := MaxBytes - len(opening)
		body := opening + strings.Repeat(unit, room/len(unit))
		for count := maxMarks; CheckLimits(body) != nil; count /= 2 {
			body = opening + strings.Repeat(unit+strings.Repeat("a", room/count-len(unit)), count)
		}
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				_, _ = Dependencies(body, "acme/api", "github.com")
			}
		})
	}
}
