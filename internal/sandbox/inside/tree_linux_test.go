package inside

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A program chooses its own name, and must not be able to pose as another's child.
func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sh", "a b", "x) S 1 1 1", ")\n("} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got, ok := parseStat(42, "42 ("+name+") S 7 42 42 0 -1 4194304 90 0 0 0 100 50 20 10 20 0 1 0 12345\n")
		assert.True(t, ok)
		assert.Equal(t, proc{pid: 42, parent: 7, own: 1500 * time.Millisecond, children: 300 * time.Millisecond}, got)
	})
}
