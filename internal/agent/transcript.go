package agent

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
)

// How much of a tool's input and result a transcript keeps.
const (
	toolInputBytes  = 600
	toolResultBytes = 1200
)

// Transcript writes a run down for people to read. It is safe for concurrent use.
type Transcript struct {
	mu sync.Mutex
	w  io.Writer
}

// NewTranscript returns a transcript that writes to w, or nowhere if w is nil.
func NewTranscript(w io.Writer) *Transcript {
	if w == nil {
		w = io.Discard
	}
	return &Transcript{w: w}
}

// Write adds a program's own output. It never fails: a log that can't be
// saved is no reason to throw away paid work, and w's owner can tell.
func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.w.Write(p)
	return len(p), nil
}

// Said adds what the agent said.
func (t *Transcript) Said(text string) { t.add("", "", text) }

// Called adds a call of a tool.
func (t *Transcript) Called(tool, input string) {
	t.add("> ", "  ", tool+" "+Shorten(input, toolInputBytes))
}

// Returned adds the start of a tool's result.
func (t *Transcript) Returned(result string) { t.add("  | ", "  | ", Shorten(result, toolResultBytes)) }

// Note adds a remark of drover's own.
func (t *Transcript) Note(format string, args ...any) {
	t.add("[drover] ", "  ", fmt.Sprintf(format, args...))
}

func (t *Transcript) add(first, rest, text string) {
	// Control characters would act on the terminal of whoever reads the log.
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
	if text != "" {
		_, _ = io.WriteString(t, first+strings.ReplaceAll(text, "\n", "\n"+rest)+"\n")
	}
}

// Shorten cuts text to about limit bytes and marks the cut. It cuts between
// words, since half a secret would escape redaction.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.TrimRightFunc(strings.ToValidUTF8(text[:limit], ""), func(r rune) bool {
		return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_+/=.", r))
	}) + "…"
}
