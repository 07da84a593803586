package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// maxPacks is how many fetches pile up before they are packed together.
	maxPacks = 50
	// refLifetime is how long a ref that nobody fetches keeps its objects.
	refLifetime = 14 * 24 * time.Hour
)

// heal repairs the mirror in place, so that live borrowers keep every sound
// object and regain the rest. It needs the write lock.
func (m *Mirror) heal(ctx context.Context) error {
	if err := m.removeLeftovers(); err != nil {
		return fmt.Errorf("repairing the mirror: %w", err)
	}
	sound := true
	for _, pack := range m.packs() {
		var failed *commandError
		err := m.run(ctx, git("verify-pack", pack+".idx"))
		if errors.As(err, &failed) {
			sound, err = false, errors.Join(os.RemoveAll(pack+".idx"), os.RemoveAll(pack+".pack"), os.RemoveAll(pack+".rev"))
		}
		if err != nil {
			return fmt.Errorf("repairing the mirror: %w", err)
		}
	}
	if sound && m.run(ctx, git("rev-list", "--quiet", "--objects", "--all")) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A ref promises that all behind it is here, which no longer holds.
	for _, name := range []string{fetchedRefs, "packed-refs", "shallow"} {
		if err := os.RemoveAll(filepath.Join(m.dir, name)); err != nil {
			return fmt.Errorf("repairing the mirror: %w", err)
		}
	}
	_, err := m.fetchOnce(ctx, "--refetch", allBranches)
	return err
}

// packs returns the path of each pack, less its extension.
func (m *Mirror) packs() (packs []string) {
	dir := filepath.Join(m.objects(), "pack")
	entries, _ := os.ReadDir(dir) // a folder that can't be read holds no usable pack
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".idx"); ok {
			packs = append(packs, filepath.Join(dir, name))
		}
	}
	return packs
}

// removeLeftovers deletes what a killed git leaves behind.
func (m *Mirror) removeLeftovers() error {
	return removeFiles(m.dir, func(file fs.FileInfo) bool {
		name := file.Name()
		return strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, ".keep") ||
			strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-")
	})
}

// compact bounds the mirror's size. Objects are dropped only while nobody
// borrows them; git finds those that merely moved. It needs the write lock.
func (m *Mirror) compact(ctx context.Context) error {
	if len(m.packs()) <= maxPacks {
		return nil
	}
	borrowers := m.borrowers()
	defer func() { _ = borrowers.Close() }()
	alone, err := borrowers.TryLock()
	if err != nil {
		return fmt.Errorf("compacting the mirror: %w", err)
	}
	expired := func(ref fs.FileInfo) bool { return time.Since(ref.ModTime()) > refLifetime }
	if err := errors.Join(m.removeLeftovers(), removeFiles(filepath.Join(m.dir, "refs"), expired)); err != nil {
		return fmt.Errorf("compacting the mirror: %w", err)
	}
	// This joins only the small packs, and keeps all that they hold.
	scope := "--geometric=2"
	if alone {
		scope = "-a"
	}
	if err = m.run(ctx, git("repack", scope, "-d", "-q", "-n", "--no-write-bitmap-index")); said(err, damageWords) {
		return m.heal(ctx)
	}
	return err
}

func removeFiles(root string, doomed func(fs.FileInfo) bool) error {
	return filepath.Walk(root, func(path string, file fs.FileInfo, err error) error {
		if err != nil || file.IsDir() || !doomed(file) {
			return err
		}
		return os.Remove(path)
	})
}
