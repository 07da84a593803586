// Package cache keeps the dependency and build caches that sandboxes mount, and bounds their size.
//
// A cache is a link, named for its owner, to a folder. Each sandbox holds a shared
// lock on the folder that it uses. A cache is dropped by removing its link, so that
// later sandboxes start an empty one; the folder goes when its last user has.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/drover/drover/internal/sandbox/internal/scratch"
)

const (
	linkPrefix   = "link-"
	folderPrefix = "data-"
)

// Loan is one sandbox's use of a cache. The kernel ends it if the worker dies.
type Loan struct {
	// Dir is the folder to mount. It stays whole until the loan is closed.
	Dir  string
	lock *flock.Flock
}

// Borrow returns the named cache under root, which it makes if need be. The caller must close the loan.
func Borrow(root, name string) (*Loan, error) {
	loan := &Loan{}
	err := scratch.Exclusively(root, func() error {
		folder, err := folderOf(root, filepath.Join(root, linkPrefix+url.QueryEscape(name)))
		if err != nil {
			return err
		}
		// The mounted folder is one level down, out of reach of the lock and the time of last use.
		loan.Dir, loan.lock = filepath.Join(folder, "files"), scratch.LockOn(folder)
		if err := errors.Join(os.MkdirAll(loan.Dir, 0o700), os.Chtimes(folder, time.Time{}, time.Now())); err != nil {
			return err
		}
		return loan.lock.RLock()
	})
	if err != nil {
		return nil, fmt.Errorf("opening the cache of %s: %w", name, err)
	}
	return loan, nil
}

// Close ends the loan. A nil one is closed already.
func (l *Loan) Close() error {
	if l == nil {
		return nil
	}
	return l.lock.Close()
}

func folderOf(root, link string) (string, error) {
	target, err := os.Readlink(link)
	if !errors.Is(err, fs.ErrNotExist) {
		return filepath.Join(root, target), err
	}
	folder, err := os.MkdirTemp(root, folderPrefix)
	if err != nil {
		return "", err
	}
	return folder, os.Symlink(filepath.Base(folder), link)
}
