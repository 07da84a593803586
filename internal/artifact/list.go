package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Info describes a stored artifact.
type Info struct {
	Key      Key
	Size     int64
	Modified time.Time
}

// List returns the artifacts whose keys start with prefix, sorted by key. End
// the prefix with a slash to keep "issues/4" from matching "issues/42".
func (s *Store) List(ctx context.Context, prefix Key) ([]Info, error) {
	var found []Info
	err := s.walk(ctx, prefix, func(info Info) error {
		if !strings.HasSuffix(string(info.Key), partialSuffix) {
			found = append(found, info)
		}
		return nil
	})
	return found, err
}

// Prune deletes what was last written under prefix before a given time,
// including the partial files of writers that were killed.
func (s *Store) Prune(ctx context.Context, prefix Key, before time.Time) error {
	return s.walk(ctx, prefix, func(info Info) error {
		if !info.Modified.Before(before) {
			return nil
		}
		err := s.remove(ctx, info.Key)
		s.removeEmptyFolders(prefix, info.Key)
		return err
	})
}

// removeEmptyFolders removes those between a prefix and a key that was deleted, which fileblob leaves.
func (s *Store) removeEmptyFolders(prefix, key Key) {
	for folder := path.Dir(string(key)); s.dir != "" && folder != "." && len(folder) > len(prefix); folder = path.Dir(folder) {
		if os.Remove(filepath.Join(s.dir, folder)) != nil {
			return // it is not empty
		}
	}
}

// Folders returns the names of the folders directly in a folder.
func (s *Store) Folders(ctx context.Context, folder Key) ([]string, error) {
	var names []string
	err := s.list(ctx, folder+"/", "/", func(object *blob.ListObject) error {
		if object.IsDir {
			names = append(names, path.Base(object.Key))
		}
		return nil
	})
	return names, err
}

func (s *Store) walk(ctx context.Context, prefix Key, visit func(Info) error) error {
	return s.list(ctx, prefix, "", func(object *blob.ListObject) error {
		return visit(Info{Key: Key(object.Key), Size: object.Size, Modified: object.ModTime})
	})
}

func (s *Store) list(ctx context.Context, prefix Key, delimiter string, visit func(*blob.ListObject) error) error {
	if strings.Contains("/"+string(prefix), "/../") {
		return fmt.Errorf("%q is not an artifact prefix: it leaves the store", prefix)
	}
	objects := s.bucket.List(&blob.ListOptions{Prefix: string(prefix), Delimiter: delimiter})
	for {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		// fileblob gives up on a page if a write in progress is renamed under it. Next then starts that page again.
		if s.dir != "" && gcerrors.Code(err) == gcerrors.NotFound && ctx.Err() == nil {
			continue
		}
		if err != nil {
			return wrap("listing", prefix, err)
		}
		if err := visit(object); err != nil {
			return err
		}
	}
}
