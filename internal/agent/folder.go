package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// Folder is a directory that an agent can write, and so can fill with links
// and pipes. Its methods follow no link below it, and open only regular files.
type Folder string

// Open opens a file for reading.
func (f Folder) Open(name string) (*os.File, error) {
	root, err := f.root(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, nil
}

// Read returns at most limit bytes from the start of a file.
func (f Folder) Read(name string, limit int64) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Write makes a file anew, and the folders above it.
func (f Folder) Write(name string, content []byte) error {
	_, err := f.WriteFrom(name, bytes.NewReader(content))
	return err
}

// WriteFrom is Write for a stream, and returns its size.
func (f Folder) WriteFrom(name string, content io.Reader) (int64, error) {
	if err := f.Remove(name); err != nil {
		return 0, err
	}
	root, err := f.root(name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return 0, err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, content)
	return size, errors.Join(err, file.Close())
}

// Remove removes a file or a link, if it is there.
func (f Folder) Remove(name string) error {
	root, err := f.root(path.Dir(name))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Find returns the first file that matches a glob.
func (f Folder) Find(glob string) (string, error) {
	root, err := f.root(".")
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	names, err := fs.Glob(root.FS(), glob)
	if err != nil || len(names) == 0 {
		return "", errors.Join(err, fmt.Errorf("%s: %w", glob, fs.ErrNotExist))
	}
	return names[0], nil
}

// root opens the folder, having checked that no part of name is a link. A link
// planted after the check still can't lead out of the folder.
func (f Folder) root(name string) (*os.Root, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	for part := name; part != "."; part = path.Dir(part) {
		if info, err := root.Lstat(part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, errors.Join(fmt.Errorf("%s is a link", part), root.Close())
		}
	}
	return root, nil
}
