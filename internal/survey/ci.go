package survey

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// DefinesCI reports whether a path in a repository is the definition of some CI.
func DefinesCI(path string) bool {
	return slices.ContainsFunc(ciDefinitions, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}
