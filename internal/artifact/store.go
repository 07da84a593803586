// Package artifact keeps what is too large for workflow history: bundles,
// logs, prompts, step results and receipts.
package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"
)

// ErrNotFound means that nothing is stored under a key.
var ErrNotFound = errors.New("no such artifact")

// partialSuffix ends the name that fileblob gives a write in progress.
const partialSuffix = ".tmp"

const checksumOption = "response_checksum_validation"

// Key names an artifact: a relative, slash-separated path.
type Key string

// Join returns the key of something under k.
func (k Key) Join(parts ...string) Key {
	return Key(strings.Join(append([]string{string(k)}, parts...), "/"))
}

func (k Key) check() error {
	if !fs.ValidPath(string(k)) || k == "." || strings.HasSuffix(string(k), partialSuffix) {
		return fmt.Errorf("%q is not an artifact key: use a clean relative path that does not end in %s", k, partialSuffix)
	}
	return nil
}

// Store is a folder or an S3 bucket. It is safe for concurrent use.
type Store struct {
	bucket *blob.Bucket
	dir    string // empty unless the store is a folder
}

// Open opens file:///FOLDER, making the folder if need be, or
// s3://BUCKET[/PREFIX] with gocloud.dev's query parameters (region, endpoint,
// use_path_style) and the AWS SDK's usual credentials.
func Open(ctx context.Context, rawURL string) (*Store, error) {
	u, err := url.Parse(rawURL)
	if err != nil {
		return nil, fmt.Errorf("opening the artifact store: %w", err)
	}
	switch {
	case u.Scheme == "file" && u.Host == "" && path.IsAbs(u.Path):
		return OpenDir(u.Path)
	case u.Scheme == "s3" && u.Host != "":
		prefix := strings.Trim(u.Path, "/")
		query := u.Query()
		// Otherwise the SDK prints a warning for each object that comes without a checksum.
		if !query.Has(checksumOption) {
			query.Set(checksumOption, "when_required")
		}
		u.Path, u.RawQuery = "", query.Encode()
		bucket, err := blob.OpenBucket(ctx, u.String())
		if err != nil {
			return nil, fmt.Errorf("opening the artifact store: %w", err)
		}
		if prefix != "" {
			bucket = blob.PrefixedBucket(bucket, prefix+"/")
		}
		return &Store{bucket: bucket}, nil
	}
	return nil, fmt.Errorf("%q is not an artifact store: write file:///absolute/folder or s3://bucket", u.Redacted())
}

// OpenDir opens a store in a folder, making the folder if need be.
func OpenDir(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the artifact store: %w", err)
	}
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{
		CreateDir:   true,
		DirFileMode: 0o700,
		NoTempDir:   true, // a rename is atomic only within one file system
		Metadata:    fileblob.MetadataDontWrite,
	})
	if err != nil {
		return nil, fmt.Errorf("opening the artifact store: %w", err)
	}
	return &Store{bucket: bucket, dir: dir}, nil
}

// Close releases the store.
func (s *Store) Close() error { return s.bucket.Close() }

// Put stores all that r yields. Readers see the old artifact or the whole new
// one, and once Put has returned a power cut does not lose it.
func (s *Store) Put(ctx context.Context, key Key, r io.Reader) error {
	if err := key.check(); err != nil {
		return err
	}
	if err := s.put(ctx, key, r); err != nil {
		return fmt.Errorf("storing artifact %s: %w", key, err)
	}
	return nil
}

func (s *Store) put(ctx context.Context, key Key, r io.Reader) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var file *os.File
	w, err := s.bucket.NewWriter(ctx, string(key), &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error {
			as(&file) // fileblob never syncs, so we must
			return nil
		},
	})
	if err != nil {
		return err
	}
	if _, err = io.Copy(w, r); err == nil && file != nil {
		err = file.Sync()
	}
	if err != nil {
		abort() // makes Close discard what was written
		_ = w.Close()
		return err
	}
	if err := w.Close(); err != nil || file == nil {
		return err
	}
	return s.syncFolders(filepath.Dir(file.Name()))
}

// syncFolders makes a new name durable, along with the folders made for it.
func (s *Store) syncFolders(dir string) error {
	for ; len(dir) >= len(s.dir) && dir != "/"; dir = filepath.Dir(dir) {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Get opens an artifact, which the caller must close.
func (s *Store) Get(ctx context.Context, key Key) (io.ReadCloser, error) {
	if err := key.check(); err != nil {
		return nil, err
	}
	r, err := s.bucket.NewReader(ctx, string(key), nil)
	if err != nil {
		return nil, wrap("reading", key, err)
	}
	return r, nil
}

// Delete removes an artifact. One that is already gone is no error.
func (s *Store) Delete(ctx context.Context, key Key) error {
	if err := key.check(); err != nil {
		return err
	}
	return s.remove(ctx, key)
}

func (s *Store) remove(ctx context.Context, key Key) error {
	if err := wrap("deleting", key, s.bucket.Delete(ctx, string(key))); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func wrap(doing string, key Key, err error) error {
	if err == nil {
		return nil
	}
	if gcerrors.Code(err) == gcerrors.NotFound {
		err = ErrNotFound
	}
	return fmt.Errorf("%s artifact %s: %w", doing, key, err)
}
