package proof

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drover/drover/internal/git"
)

// globs are valid doublestar patterns, relative to the repository's root.
type globs []string

func parseGlobs(patterns []string) (globs, error) {
	var parsed globs
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%q is not a valid glob", pattern)
		}
		// People write "./Makefile", "/docs" and "ci/", and mean all that is under a folder.
		clean := path.Clean(strings.TrimPrefix(pattern, "/"))
		parsed = append(parsed, clean)
		if strings.HasSuffix(pattern, "/") || !strings.Contains(path.Base(clean), "*") {
			parsed = append(parsed, path.Join(clean, "**"))
		}
	}
	return parsed, nil
}

func (g globs) match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// Touched returns the changed paths that match any pattern, sorted. Both sides
// of a rename count, and a pattern that names a folder matches all under it.
func Touched(changes []git.FileChange, patterns []string) ([]string, error) {
	parsed, err := parseGlobs(patterns)
	if err != nil {
		return nil, err
	}
	var touched []string
	for _, change := range changes {
		for _, name := range change.Paths() {
			if parsed.match(name) {
				touched = append(touched, name)
			}
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched), nil
}

// Concerns reports whether a gate or a reviewer with these paths has to see the changes. With none, it sees all.
func Concerns(changes []git.FileChange, patterns []string) (bool, error) {
	touched, err := Touched(changes, patterns)
	return len(patterns) == 0 || len(touched) > 0, err
}
