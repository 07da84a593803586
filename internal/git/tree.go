package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Mode is a tree entry's mode, as git writes it.
type Mode string

// The modes of tree entries.
const (
	ModeAbsent     Mode = "000000"
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
)

// Regular reports whether the mode is a plain or executable file's.
func (m Mode) Regular() bool { return m == ModeFile || m == ModeExecutable }

// Entry is a file, link or submodule in a tree.
type Entry struct {
	Path string
	Mode Mode
	Hash Hash
}

// ListFiles returns every entry of a tree but its folders.
func (r *Repo) ListFiles(ctx context.Context, tree Hash) ([]Entry, error) {
	out, err := r.ask(ctx, git("ls-tree", "-r", "-z"), tree)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, record := range splitNUL(out) {
		meta, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(meta) // mode, type, hash
		entries = append(entries, Entry{Path: path, Mode: Mode(fields[0]), Hash: Hash(fields[2])})
	}
	return entries, nil
}

// File is a regular file read from a tree.
type File struct {
	Blob    Hash
	Size    int64
	Content []byte // at most the limit that was asked for
}

// Truncated reports whether Content is only the start of the file.
func (f File) Truncated() bool { return int64(len(f.Content)) < f.Size }

// ReadFile reads up to limit bytes of a regular file. Anything else, a link or
// a path through one included, is ErrNoFile.
func (r *Repo) ReadFile(ctx context.Context, tree Hash, path string, limit int64) (File, error) {
	if err := checkHashes(tree); err != nil {
		return File{}, err
	}
	if !validPath(path) {
		return File{}, fmt.Errorf("%w: %q", ErrNoFile, path)
	}
	out, err := r.output(ctx, git("ls-tree", "-z", string(tree), "--", path))
	if err != nil {
		return File{}, err
	}
	meta, _, _ := strings.Cut(out, "\t")
	fields := strings.Fields(meta) // mode, type, hash
	if len(fields) != 3 || !Mode(fields[0]).Regular() {
		return File{}, fmt.Errorf("%w: %q", ErrNoFile, path)
	}
	file := File{Blob: Hash(fields[2])}
	content := &headBuffer{limit: max(limit, 0)}
	if err := r.stream(ctx, git("cat-file", "blob", fields[2]), content); err != nil {
		return File{}, err
	}
	file.Content, file.Size = content.data, content.seen
	return file, nil
}

const maxPathBytes = 4096

func validPath(path string) bool {
	return path != "." && len(path) <= maxPathBytes && !strings.Contains(path, "\x00") && fs.ValidPath(strings.ToValidUTF8(path, "?"))
}

// ReadBlobs streams blobs to visit, in order, through one git process.
func (r *Repo) ReadBlobs(ctx context.Context, blobs []Hash, visit func(i int, content io.Reader) error) error {
	if err := checkHashes(blobs...); err != nil || len(blobs) == 0 {
		return err
	}
	var names strings.Builder
	for _, blob := range blobs {
		names.WriteString(string(blob) + "\n")
	}
	pr, pw := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := r.stream(ctx, git("cat-file", "--batch=%(objectsize)", "--buffer").withInput(names.String()), pw)
		pw.CloseWithError(err)
		done <- err
	}()
	err := readBatch(bufio.NewReader(pr), blobs, visit)
	_ = pr.Close()
	if gitErr := <-done; err == nil {
		return gitErr
	}
	if errors.Is(err, errMissingBlob) {
		return errors.Join(err, r.mirror.write(ctx, func() error { return r.mirror.heal(ctx) }))
	}
	return err
}

// cat-file --batch reports this in its output, and succeeds.
var errMissingBlob = errors.New("git has no such blob")

func readBatch(in *bufio.Reader, blobs []Hash, visit func(int, io.Reader) error) error {
	for i, blob := range blobs {
		header, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
		if err != nil {
			return fmt.Errorf("%w: %s", errMissingBlob, blob)
		}
		content := &io.LimitedReader{R: in, N: size}
		if err := visit(i, content); err != nil {
			return err
		}
		if _, err := in.Discard(int(content.N) + 1); err != nil {
			return err
		}
	}
	return nil
}

// Overlay returns tree with the given files as they are in from: replaced,
// added, or removed where from has none.
func (r *Repo) Overlay(ctx context.Context, tree, from Hash, paths []string) (Hash, error) {
	differences, err := r.differences(ctx, tree, from)
	if err != nil {
		return "", err
	}
	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	var edits []FileChange
	for _, difference := range differences {
		if wanted[difference.Path] {
			edits = append(edits, difference)
		}
	}
	return r.edit(ctx, tree, edits)
}

// edit returns tree with each change's path set to its new side.
func (r *Repo) edit(ctx context.Context, tree Hash, changes []FileChange) (Hash, error) {
	dir, err := os.MkdirTemp(r.dir, "edit-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	index := "GIT_INDEX_FILE=" + filepath.Join(dir, "index")
	var records strings.Builder
	for _, change := range changes {
		fmt.Fprintf(&records, "%s %s\t%s\x00", change.Mode, change.Blob, change.Path)
	}
	if _, err := r.ask(ctx, git("read-tree").withEnv(index), tree); err != nil {
		return "", err
	}
	if _, err := r.output(ctx, git("update-index", "-z", "--index-info").withEnv(index).withInput(records.String())); err != nil {
		return "", err
	}
	return parseHash(r.output(ctx, git("write-tree").withEnv(index)))
}
