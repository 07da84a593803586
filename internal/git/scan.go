package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
)

const (
	// maxNesting bounds repositories within repositories, and submodules within submodules.
	maxNesting  = 10
	placeholder = ".drover-placeholder"
	emptyBlob   = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
)

// scan is how the files differ from an index.
type scan struct {
	written []string // new or edited files and links
	gone    []string
	ignored []string
	closed  []string // folders that git would not look into, since they may hold a .git

	bytes        int64
	largest      string
	largestBytes int64
}

// scanThroughNestedRepos treats a nested repository as a plain folder. git
// enters one only if the index has a file there, so each gets a placeholder,
// which the next scan then reports as gone.
func (w *Workspace) scanThroughNestedRepos(ctx context.Context, staged *staging) (scan, error) {
	for range maxNesting {
		found, err := w.scan(ctx, staged.index)
		if err != nil || len(found.closed) == 0 {
			return found, err
		}
		var records []string
		for _, dir := range found.closed {
			records = append(records, fmt.Sprintf("%s %s\t%s/%s", ModeFile, emptyBlob, dir, placeholder))
		}
		if err := w.updateIndex(ctx, staged, records, "--index-info"); err != nil {
			return scan{}, err
		}
	}
	return scan{}, fmt.Errorf("%w: git repositories are nested more than %d deep; remove the inner .git folders", ErrTooLarge, maxNesting)
}

// scan never looks into a submodule, so no pointer moves and nothing planted there runs.
func (w *Workspace) scan(ctx context.Context, index string) (scan, error) {
	out, err := w.run(ctx, w.command(index, "status", "--porcelain", "-z", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"))
	if err != nil {
		return scan{}, err
	}
	var found scan
	for _, record := range splitNUL(out) {
		switch state, path := record[1], record[3:]; state {
		case ' ': // as in the index
		case '!':
			found.ignored = append(found.ignored, path)
		default:
			found.add(w.dir, strings.TrimSuffix(path, "/"), state == 'D')
		}
	}
	return found, nil
}

func (s *scan) add(root, path string, deleted bool) {
	info, err := os.Lstat(filepath.Join(root, path))
	switch {
	case err == nil && info.IsDir() && !throughLink(root, path):
		s.closed = append(s.closed, path)
	case err != nil || deleted || info.Mode().Type()&^fs.ModeSymlink != 0:
		s.gone = append(s.gone, path)
	default:
		s.written = append(s.written, path)
		s.bytes += info.Size()
		if info.Size() >= s.largestBytes {
			s.largest, s.largestBytes = path, info.Size()
		}
	}
}

// throughLink reports whether a folder above path is a link.
func throughLink(root, path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(root, dir)); err != nil || !info.IsDir() {
			return true
		}
	}
	return false
}

func (s *scan) checkSize() error {
	if len(s.written) <= MaxChangeFiles && s.bytes <= MaxChangeBytes {
		return nil
	}
	return fmt.Errorf("%w: %d files and %s were written, and the limits are %d and %s; the largest is %q; delete build output or list it in .gitignore",
		ErrTooLarge, len(s.written), units.BytesSize(float64(s.bytes)), MaxChangeFiles, units.BytesSize(MaxChangeBytes), s.largest)
}
