package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const scratchPrefix = "attempt-"

// Scratch is a folder for one attempt. Its owner holds a lock on it, which the
// kernel drops if the owner dies.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

// NewScratch makes a folder under root. The caller must close it.
func NewScratch(root string) (*Scratch, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	for err == nil {
		var dir string
		if dir, err = os.MkdirTemp(root, scratchPrefix); err != nil {
			break
		}
		// A sweep may take the folder before we lock it; then we make another.
		var scratch *Scratch
		if scratch, err = claim(dir); scratch != nil {
			return scratch, nil
		}
	}
	return nil, fmt.Errorf("making a scratch folder: %w", err)
}

// claim returns nil if the folder has an owner or is gone.
func claim(dir string) (*Scratch, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if locked {
		if _, err = os.Stat(dir); err == nil {
			return &Scratch{Dir: dir, lock: lock}, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return nil, errors.Join(err, lock.Close())
}

// Close removes the folder and all in it.
func (s *Scratch) Close() error { return errors.Join(removeAll(s.Dir), s.lock.Close()) }

// Sweep removes the scratch folders under root whose owner has died.
func Sweep(root string) error {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		orphan, err := claim(filepath.Join(root, entry.Name()))
		if orphan != nil {
			err = orphan.Close()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// removeAll also removes read-only trees, such as Go's module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// What can't be opened up is reported by the second removal.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
