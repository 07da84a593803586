package cilog

import (
	"regexp"
	"strings"

	"github.com/drover/drover/internal/workbench"
)

var (
	// decoration is colour, and the time that Actions puts before each line.
	decoration = regexp.MustCompile(`(?m)\x1b\[[0-9;]*[A-Za-z]|^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\r$`)
	trouble    = regexp.MustCompile(`(?i)##\[error\]|\b(fail(ed|ure)?|error|panic|traceback|exception|not ok)\b`)
)

// Clean removes what a log holds only for a screen.
func Clean(log string) string {
	return strings.TrimSpace(decoration.ReplaceAllString(strings.ToValidUTF8(log, ""), ""))
}

// Relevant returns the lines around each sign of trouble, the last ones first to get a place within limit bytes.
// The very end of a CI log is mostly passing tests and the job's clean-up.
func Relevant(log string, limit int) string {
	const before, after = 3, 4
	if len(log) <= limit || !trouble.MatchString(log) {
		return workbench.Excerpt(log, limit)
	}
	lines := strings.Split(log, "\n")
	var kept []string
	next := 0
	for i, line := range lines {
		if !trouble.MatchString(line) {
			continue
		}
		from, to := max(i-before, next), min(i+1+after, len(lines))
		if from > next {
			kept = append(kept, "…")
		}
		kept, next = append(kept, lines[from:to]...), to
	}
	return workbench.Excerpt(strings.Join(kept, "\n"), limit)
}
