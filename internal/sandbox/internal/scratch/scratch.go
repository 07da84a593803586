// Package scratch gives each sandbox an id and a folder, locked for as long as
// its worker lives. The lock is how Reap tells a live sandbox from a dead one.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/drover/drover/internal/sandbox"
)

// Area holds the folders of one kind's sandboxes.
type Area struct{ dir string }

// NewArea returns a kind's area in the data directory.
func NewArea(dataDir string, kind sandbox.KindName) (Area, error) {
	if !filepath.IsAbs(dataDir) {
		return Area{}, fmt.Errorf("the data directory %q is not an absolute path", dataDir)
	}
	return Area{filepath.Join(dataDir, "sandboxes", string(kind))}, nil
}

// Folder is one sandbox's private folder.
type Folder struct {
	ID, Path string
	lock     *flock.Flock
}

// Claim makes and locks a new folder.
func (a Area) Claim() (*Folder, error) {
	var folder *Folder
	err := Exclusively(a.dir, func() (err error) {
		id := strings.ToLower(rand.Text()[:12])
		if err := os.Mkdir(filepath.Join(a.dir, id), 0o700); err != nil {
			return err
		}
		if folder, err = a.take(id); folder == nil && err == nil {
			return errors.New("it is locked already")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("making the sandbox's folder: %w", err)
	}
	return folder, nil
}

// Reap calls clean with the id of each folder that no live worker holds, and then removes it.
func (a Area) Reap(clean func(id string) error) error {
	var dead []*Folder
	errs := Exclusively(a.dir, func() error {
		entries, errs := os.ReadDir(a.dir)
		for _, entry := range entries {
			folder, err := a.take(entry.Name())
			if folder != nil {
				dead = append(dead, folder)
			} else if !errors.Is(err, fs.ErrNotExist) {
				errs = errors.Join(errs, err)
			}
		}
		return errs
	})
	for _, folder := range dead {
		errs = errors.Join(errs, folder.Release(clean))
	}
	return errs
}

// take returns nil if someone else holds the folder.
func (a Area) take(id string) (*Folder, error) {
	path := filepath.Join(a.dir, id)
	lock := LockOn(path)
	if held, err := lock.TryLock(); !held {
		return nil, err
	}
	return &Folder{ID: id, Path: path, lock: lock}, nil
}

// Release calls clean with the folder's id and removes the folder. If clean
// fails, the folder stays for a later Reap.
func (f *Folder) Release(clean func(id string) error) error {
	err := clean(f.ID)
	if err == nil {
		err = RemoveAll(f.Path)
	}
	return errors.Join(err, f.lock.Unlock())
}

// RemoveAll removes a tree even if it has read-only folders, as Go's module cache does.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal reports what still stands
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// MakeFolders makes those of a layout's folders that are missing.
func MakeFolders(layout sandbox.Layout) error {
	for _, dir := range []string{layout.Workspace, layout.Home, layout.Exchange} {
		if !filepath.IsAbs(dir) {
			return fmt.Errorf("a sandbox's workspace, home and exchange must be absolute paths, not %q", dir)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}
