package render

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/drover/drover/internal/pipeline"
)

// harmless replaces what would drive a terminal.
func harmless(r rune) rune {
	switch {
	case r == '\n', r == '\t':
		return r
	case r == '\r':
		return ' '
	case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
		return unicode.ReplacementChar
	}
	return r
}

// Plain makes untrusted text safe to print.
func Plain(text string) string { return strings.Map(harmless, text) }

// PlainWriter is Plain for a stream. Close flushes it.
func PlainWriter(w io.Writer) io.WriteCloser { return transform.NewWriter(w, runes.Map(harmless)) }

// OneLine is Plain on one line of at most limit bytes.
func OneLine(text string, limit int) string {
	return pipeline.Clip(Plain(strings.Join(strings.Fields(text), " ")), limit)
}

// Duration writes seconds as people say them.
func Duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d >= time.Hour {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return d.Round(time.Second).String()
}

// Dollars writes an amount of money.
func Dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

func each[T any](items []T, write func(T) string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = write(item)
	}
	return lines
}

// placeOf is a finding's path, with its line if it has one.
func placeOf(f pipeline.FindingStatus) string {
	if f.Line == 0 {
		return f.Path
	}
	return fmt.Sprintf("%s:%d", f.Path, f.Line)
}
