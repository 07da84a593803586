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

// Relevant returns the lines that lead up to the last sign of trouble, within limit bytes.
// The very end of a CI log is mostly the job's clean-up.
func Relevant(log string, limit int) string {
	const linesAfter = 2
	lines := strings.Split(log, "\n")
	end := len(lines)
	for i := len(lines) - 1; i >= 0; i-- {
		if trouble.MatchString(lines[i]) {
			end = min(end, i+1+linesAfter)
			break
		}
	}
	return workbench.Excerpt(strings.Join(lines[:end], "\n"), limit)
}
