package lessons

import (
	"path"
	"strings"
)

// ScopeOf gives the paths for a tip that was learned on these files: their
// folders, or else their top folders, or none if even those are too many.
func ScopeOf(files []string) []string {
	var folders, tops []string
	for _, file := range files {
		folder := path.Dir(file)
		top, _, _ := strings.Cut(folder, "/")
		folders, tops = append(folders, folder), append(tops, top)
	}
	for _, scope := range [][]string{cleanPaths(folders), cleanPaths(tops)} {
		if len(scope) <= MaxPaths {
			return scope
		}
	}
	return nil
}
