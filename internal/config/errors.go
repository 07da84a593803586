package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error lists every mistake found in a configuration, in the file's order.
type Error struct {
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Problem is one mistake. File, Line and Key are zero where they don't apply.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
	// Nearest is the valid key or value closest to the one written.
	Nearest string `json:"nearest,omitempty"`
}

func (p Problem) String() string {
	var parts []string
	switch {
	case p.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", p.File, p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	}
	if p.Key != "" {
		parts = append(parts, p.Key)
	}
	text := strings.Join(append(parts, p.Message), ": ")
	if p.Nearest != "" {
		text += fmt.Sprintf("; did you mean %q?", p.Nearest)
	}
	return text
}

// nearest picks the candidate that takes the fewest edits to reach. One that
// contains the word wins, since `token` more likely means token_env than roles.
func nearest(word string, candidates []string) string {
	word = clip(strings.ToLower(word))
	best, bestCost := "", 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		cost := 100 * levenshtein.ComputeDistance(word, lower)
		if len(word) > 2 && strings.Contains(lower, word) {
			cost = 100 + len(lower)
		}
		if best == "" || cost < bestCost {
			best, bestCost = candidate, cost
		}
	}
	return best
}

// clip keeps a runaway word from flooding a message.
func clip(word string) string {
	const longest = 80
	if len(word) <= longest {
		return word
	}
	return strings.ToValidUTF8(word[:longest], "") + "…"
}
