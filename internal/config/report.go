package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxProblems stops a file that isn't a config at all from filling the screen.
const maxProblems = 100

// report gathers problems, and knows the line on which each key was written.
// Keys are paths such as repos[0].gates[1].run.
type report struct {
	file     string
	lines    map[string]int
	problems []Problem
}

func newReport(file string) *report {
	return &report{file: file, lines: map[string]int{}}
}

func (r *report) addf(key, format string, args ...any) {
	r.add(key, fmt.Sprintf(format, args...), "")
}

// unknown reports a word that isn't one of the valid ones.
func (r *report) unknown(key, what, word string, valid []string) {
	message := fmt.Sprintf("unknown %s %q (one of: %s)", what, clip(word), strings.Join(valid, ", "))
	r.add(key, message, nearest(word, valid))
}

// add keeps the first problem of each key: later ones follow from it, or repeat
// a mistake under `defaults:` for each repository.
func (r *report) add(key, message, suggestion string) {
	key, line := r.locate(key)
	if len(r.problems) >= maxProblems || slices.ContainsFunc(r.problems, func(p Problem) bool { return p.Key == key }) {
		return
	}
	r.problems = append(r.problems, Problem{File: r.file, Line: line, Key: key, Message: message, Nearest: suggestion})
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{Problems: r.problems}
}

// repoKey splits a repository's key into the repository, the path up to the
// first list index, and the rest.
var repoKey = regexp.MustCompile(`^(repos\[\d+\])(\.[^\[]+)(.*)$`)

// origin is the key under which a value was written: a repository's own, or
// the one under `defaults:` that it inherits.
func (r *report) origin(key string) string {
	m := repoKey.FindStringSubmatch(key)
	if m != nil && r.lines[m[1]+m[2]] == 0 && r.lines["defaults"+m[2]] > 0 {
		return "defaults" + m[2] + m[3]
	}
	return key
}

func (r *report) written(key string) bool { return r.lines[r.origin(key)] > 0 }

// locate finds the line of a key, or of its closest parent if it was left out.
func (r *report) locate(key string) (string, int) {
	key = r.origin(key)
	at := key
	for at != "" && r.lines[at] == 0 {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	return key, r.lines[at]
}

func child(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

func item(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }
