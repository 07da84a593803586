package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/sandbox/internal/scratch"
)

// Limit is how many bytes of files the caches of one data directory may hold.
const Limit = 20 << 30

// kept is a cache that has its link.
type kept struct {
	link, folder string
	used         time.Time
}

// Trim drops whole caches, the least recently used first, until the rest fit in limit
// bytes. It is safe beside running sandboxes, and in any number of processes at once.
func Trim(ctx context.Context, root string, limit int64) error {
	var caches []kept
	err := scratch.Exclusively(root, func() (err error) {
		caches, _, err = list(root)
		return err
	})
	slices.SortFunc(caches, func(a, b kept) int { return b.used.Compare(a.used) })
	for _, cache := range caches {
		size := sizeOf(ctx, cache.folder)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if size <= limit {
			limit -= size
		} else {
			err = errors.Join(err, scratch.Exclusively(root, cache.unlink))
		}
	}
	if err = errors.Join(err, removeUnlinked(root)); err != nil {
		return fmt.Errorf("trimming the caches in %s: %w", root, err)
	}
	return nil
}

// list returns the caches, and the folders that no link names. It needs the root's lock.
func list(root string) (caches []kept, unlinked []string, err error) {
	entries, err := os.ReadDir(root)
	links := map[string]string{}
	for _, entry := range entries {
		link := filepath.Join(root, entry.Name())
		if target, err := os.Readlink(link); err == nil {
			links[target] = link
		}
	}
	for _, entry := range entries {
		info, statErr := entry.Info()
		folder := filepath.Join(root, entry.Name())
		switch link, linked := links[entry.Name()]; {
		case statErr != nil || !strings.HasPrefix(entry.Name(), folderPrefix):
		case linked:
			caches = append(caches, kept{link, folder, info.ModTime()})
		default:
			unlinked = append(unlinked, folder)
		}
	}
	return caches, unlinked, err
}

// unlink spares the new cache that may have followed another process's trim.
func (c kept) unlink() error {
	if target, _ := os.Readlink(c.link); target != filepath.Base(c.folder) {
		return nil
	}
	return os.Remove(c.link)
}

// sizeOf skips what it cannot read, since tools add and remove files meanwhile.
func sizeOf(ctx context.Context, folder string) (size int64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return ctx.Err()
	})
	return size
}

func removeUnlinked(root string) error {
	var unlinked []string
	errs := scratch.Exclusively(root, func() (err error) {
		_, unlinked, err = list(root)
		return err
	})
	for _, folder := range unlinked {
		lock := scratch.LockOn(folder)
		unused, err := lock.TryLock()
		if unused {
			err = errors.Join(scratch.RemoveAll(folder), lock.Close())
		}
		if !errors.Is(err, fs.ErrNotExist) {
			errs = errors.Join(errs, err)
		}
	}
	return errs
}
