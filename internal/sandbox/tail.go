package sandbox

import (
	"bytes"
	"strings"
	"sync"
)

// TailSize bounds a Tail.
const TailSize = 32 << 10

// Tail is a writer that keeps the last TailSize bytes. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// One byte more tells String whether anything was dropped.
	const room = TailSize + 1
	if len(t.kept) > 2*room {
		t.kept = append(t.kept[:0], last(t.kept, room)...) // in place, so that endless output makes no garbage
	}
	t.kept = append(t.kept, last(p, room)...)
	return len(p), nil
}

// String returns what was kept. A line whose start was dropped is left out,
// unless it is the only one, since half a secret escapes redaction.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := last(t.kept, TailSize+1)
	if len(kept) > TailSize {
		if _, rest, _ := bytes.Cut(kept, []byte("\n")); len(rest) > 0 {
			kept = rest
		}
	}
	return strings.ToValidUTF8(string(last(kept, TailSize)), "?")
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
