package proof

import (
	"context"
	"io"
	"slices"

	"github.com/drover/drover/internal/git"
)

// TestPlan says which further runs of a gate would show that a change's tests
// test something, and that the base's tests still hold.
type TestPlan struct {
	// NewTests are the test files that the change adds or edits. A file that only moved is not one.
	NewTests []string `json:"new_tests,omitempty"`
	// BaseWithNewTests is the tree on which the gate should fail. It is empty when NewTests is.
	BaseWithNewTests git.Hash `json:"base_with_new_tests,omitempty"`

	// Restored are the base's test files that the change edits or deletes.
	Restored []string `json:"restored,omitempty"`
	// Added are new files beside the base's tests. One may hold a hook, such as TestMain, that disarms those.
	Added []string `json:"added,omitempty"`
	// ChangeWithBaseTests is the tree on which the gate should pass. It is empty when Restored and Added are.
	ChangeWithBaseTests git.Hash `json:"change_with_base_tests,omitempty"`

	// Weakened is what the diff itself shows, whatever those runs say.
	Weakened []Weakening `json:"weakened,omitempty"`
}

// testFile is a changed test file. The path of an absent side is empty.
type testFile struct {
	oldPath, path string
	old, new      source
	sameContent   bool
}

// PlanTests compares the files that match a gate's tests globs between a
// change's base and its tree, and writes the trees to run the gate on.
func PlanTests(ctx context.Context, trees Trees, base, tree git.Hash, patterns []string) (TestPlan, error) {
	tests, err := parseGlobs(patterns)
	if err != nil {
		return TestPlan{}, err
	}
	files, err := changedTests(ctx, trees, base, tree, tests)
	if err != nil {
		return TestPlan{}, err
	}
	plan := TestPlan{Weakened: weakenings(files)}
	var all, unmoved []string
	for _, file := range files {
		all = append(all, file.oldPath, file.path)
		if !file.moved() || !file.intact() {
			unmoved = append(unmoved, file.oldPath, file.path)
		}
		if file.path != "" && !file.unedited() {
			plan.NewTests = append(plan.NewTests, file.path)
		}
		if file.oldPath == "" {
			plan.Added = append(plan.Added, file.path)
		} else if !file.intact() {
			plan.Restored = append(plan.Restored, file.oldPath)
		}
	}
	if len(plan.Added) > 0 {
		if has, err := holdsTests(ctx, trees, base, tests); err != nil {
			return TestPlan{}, err
		} else if !has {
			plan.Added = nil
		}
	}
	// Each tree takes one side's tests as a whole: a mixture could declare a
	// test or a helper twice, or not at all.
	if len(plan.NewTests) > 0 {
		if plan.BaseWithNewTests, err = trees.Overlay(ctx, base, tree, all); err != nil {
			return TestPlan{}, err
		}
	}
	if len(plan.Restored)+len(plan.Added) > 0 {
		if plan.ChangeWithBaseTests, err = trees.Overlay(ctx, tree, base, unmoved); err != nil {
			return TestPlan{}, err
		}
	}
	return plan, nil
}

func holdsTests(ctx context.Context, trees Trees, tree git.Hash, tests globs) (bool, error) {
	entries, err := trees.ListFiles(ctx, tree)
	return slices.ContainsFunc(entries, func(entry git.Entry) bool { return tests.match(entry.Path) }), err
}

func (f testFile) moved() bool { return f.oldPath != "" && f.path != "" && f.oldPath != f.path }

// unedited allows for the new package name and imports that a move brings.
func (f testFile) unedited() bool {
	return f.sameContent || f.moved() && f.old.hasTests() && slices.Equal(f.old.lines, f.new.lines)
}

// intact reports whether the file still holds all of the base's tests, untouched.
func (f testFile) intact() bool {
	if f.unedited() {
		return true
	}
	dropsImport := slices.ContainsFunc(f.old.imports, func(line string) bool { return !slices.Contains(f.new.imports, line) })
	return f.path != "" && len(f.new.lines) > len(f.old.lines) && f.new.extends(f.old) && (f.moved() || !dropsImport)
}

func changedTests(ctx context.Context, trees Trees, base, tree git.Hash, tests globs) ([]testFile, error) {
	changes, err := trees.Changed(ctx, base, tree)
	if err != nil {
		return nil, err
	}
	var files []testFile
	var blobs []git.Hash
	sources := map[git.Hash]source{}
	var sides [][2]git.Hash
	for _, change := range changes {
		// A file renamed out of the globs is a deleted test, and one renamed into them is new.
		var file testFile
		var side [2]git.Hash
		if from := change.Paths()[0]; change.OldMode != git.ModeAbsent && tests.match(from) {
			file.oldPath, side[0] = from, regularBlob(change.OldMode, change.OldBlob)
		}
		if change.Mode != git.ModeAbsent && tests.match(change.Path) {
			file.path, side[1] = change.Path, regularBlob(change.Mode, change.Blob)
		}
		if file.oldPath == "" && file.path == "" {
			continue
		}
		// A runner may pass over a script that is no longer executable.
		file.sameContent = file.moved() && change.Blob == change.OldBlob && change.Mode == change.OldMode
		files, sides, blobs = append(files, file), append(sides, side), append(blobs, side[:]...)
	}
	blobs = slices.DeleteFunc(blobs, func(blob git.Hash) bool { return blob == "" })
	err = trees.ReadBlobs(ctx, blobs, func(i int, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, maxFileBytes))
		sources[blobs[i]] = parseSource(string(text))
		return err
	})
	for i, side := range sides {
		files[i].old, files[i].new = sources[side[0]], sources[side[1]]
	}
	return files, err
}

func regularBlob(mode git.Mode, blob git.Hash) git.Hash {
	if !mode.Regular() {
		return ""
	}
	return blob
}
