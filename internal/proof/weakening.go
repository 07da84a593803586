package proof

import "fmt"

// Weakening is a way in which a change lessens the base's tests.
type Weakening struct {
	Path string `json:"path"`
	Text string `json:"text"` // a sentence
}

// placed is a block of one of the changed test files.
type placed struct {
	block
	file int
}

// pairKey is what two blocks must share to be taken for the same one.
type pairKey struct {
	file int
	text string
}

// pairings go from sure to likely: the same place, a move, a renaming.
var pairings = []func(placed) (pairKey, bool){
	func(p placed) (pairKey, bool) { return pairKey{p.file, fmt.Sprint(p.isTest, p.name)}, true },
	func(p placed) (pairKey, bool) { return pairKey{text: p.name}, p.isTest },
	func(p placed) (pairKey, bool) { return pairKey{text: p.body}, p.isTest && p.body != "" },
}

// weakenings follows each of the base's tests into the change. A skip in a new
// test takes nothing away, and is not reported.
func weakenings(files []testFile) []Weakening {
	var found []Weakening
	note := func(path, format string, args ...any) {
		found = append(found, Weakening{Path: path, Text: fmt.Sprintf(format, args...)})
	}
	var before, after []placed
	for i, file := range files {
		for _, b := range file.old.blocks {
			before = append(before, placed{b, i})
		}
		for _, b := range file.new.blocks {
			after = append(after, placed{b, i})
		}
		if file.new.focused > file.old.focused {
			note(file.path, "A test in %q is now marked as the only one to run.", file.path)
		}
	}
	for _, key := range pairings {
		before, after = pairOff(before, after, key, func(old, now placed) {
			switch path := files[now.file].path; {
			case now.skips <= old.skips:
			case now.name == "":
				note(path, "A skip or a build constraint was added to %q.", path)
			default:
				note(path, "A skip was added to %s in %q.", excerpt(now.name), path)
			}
		})
	}
	lost := map[int][]string{}
	for _, b := range before {
		if b.isTest {
			lost[b.file] = append(lost[b.file], b.name)
		}
	}
	for i, file := range files {
		if file.path == "" && (len(lost[i]) > 0 || !file.old.hasTests()) {
			note(file.oldPath, "The test file %q was deleted.", file.oldPath)
			continue
		}
		for _, name := range lost[i] {
			note(file.path, "The test %s was removed from %q.", excerpt(name), file.path)
		}
	}
	return found
}

// pairOff calls paired for blocks that share a key, and returns the rest.
func pairOff(before, after []placed, key func(placed) (pairKey, bool), paired func(old, now placed)) (restBefore, restAfter []placed) {
	waiting := map[pairKey][]int{}
	for i, now := range after {
		if k, ok := key(now); ok {
			waiting[k] = append(waiting[k], i)
		}
	}
	taken := make([]bool, len(after))
	for _, old := range before {
		k, ok := key(old)
		if !ok || len(waiting[k]) == 0 {
			restBefore = append(restBefore, old)
			continue
		}
		i := waiting[k][0]
		waiting[k], taken[i] = waiting[k][1:], true
		paired(old, after[i])
	}
	for i, now := range after {
		if !taken[i] {
			restAfter = append(restAfter, now)
		}
	}
	return restBefore, restAfter
}
