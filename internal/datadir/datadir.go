// Package datadir lays out drover's data directory, and elects the one process
// among those using it that hosts the embedded Temporal server.
package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	// Format is the version of the directory's layout.
	Format = 1
	// TemporalSchema is the version of the embedded server's execution and
	// visibility tables. The server never migrates them.
	TemporalSchema = "0.11/0.1"

	stampFile = "format.json"
)

// Reasons for refusing a directory.
var (
	ErrForeign     = errors.New("it is not empty and is not a drover data directory")
	ErrNewerFormat = errors.New("a newer drover wrote it")
	ErrOtherSchema = errors.New("its Temporal database has another schema")
)

// Dir is an open data directory. Any number of processes may use one at once.
type Dir struct {
	root string
}

type stamp struct {
	Format         int    `json:"drover_format"`
	TemporalSchema string `json:"temporal_schema"`
}

// Open opens the data directory at path, creating it if it is missing or empty.
func Open(path string) (*Dir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("locating data directory %s: %w", path, err)
	}
	d := &Dir{root: root}
	if err := d.prepare(); err != nil {
		return nil, fmt.Errorf("opening data directory %s: %w", root, err)
	}
	return d, nil
}

// Root is the directory's absolute path.
func (d *Dir) Root() string { return d.root }

// TemporalDB is the embedded server's SQLite file. Only the host opens it.
func (d *Dir) TemporalDB() string { return d.path("temporal", "temporal.db") }

// Artifacts is the directory of the artifact store, unless that is elsewhere.
func (d *Dir) Artifacts() string { return d.path("artifacts") }

// Mirrors is the directory of bare mirrors.
func (d *Dir) Mirrors() string { return d.path("mirrors") }

// Work is the directory of attempts' scratch space.
func (d *Dir) Work() string { return d.path("work") }

// Caches is the directory of dependency and build caches.
func (d *Dir) Caches() string { return d.path("caches") }

// LocalForges is the directory in which local forges keep their issues.
func (d *Dir) LocalForges() string { return d.path("forges") }

func (d *Dir) path(names ...string) string { return filepath.Join(d.root, filepath.Join(names...)) }

func (d *Dir) prepare() error {
	if err := os.MkdirAll(d.root, 0o700); err != nil {
		return fmt.Errorf("%w; set data_dir to a directory that you can write", err)
	}
	// Listing comes first. The stamp is the first thing that drover writes, so if
	// it is still missing afterwards, nothing listed came from a racing Open.
	entries, err := os.ReadDir(d.root)
	if err != nil {
		return err
	}
	if _, err = d.readStamp(); errors.Is(err, fs.ErrNotExist) {
		err = d.adopt(entries)
	}
	if err != nil {
		return err
	}
	for _, dir := range []string{filepath.Dir(d.TemporalDB()), d.Artifacts(), d.Mirrors(), d.Work(), d.Caches(), d.LocalForges()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// adopt stamps a directory that holds nothing of anyone else's, since drover
// deletes freely inside its own.
func (d *Dir) adopt(entries []fs.DirEntry) error {
	for _, entry := range entries {
		name := entry.Name()
		if name != "lost+found" && name != ".DS_Store" && !strings.HasPrefix(name, "."+stampFile) {
			return fmt.Errorf("%w (it holds %q); set data_dir to a new or empty directory", ErrForeign, name)
		}
	}
	// A mounted volume may belong to another user; what is inside is private anyway.
	if err := os.Chmod(d.root, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return d.writeJSON(stampFile, stamp{Format: Format, TemporalSchema: TemporalSchema})
}

func (d *Dir) readStamp() (stamp, error) {
	var s stamp
	data, err := os.ReadFile(d.path(stampFile))
	switch {
	case err != nil:
		return s, err
	case json.Unmarshal(data, &s) != nil || s.Format < 1:
		return s, fmt.Errorf("%w (%s is damaged or another program's); restore that file, or set another data_dir", ErrForeign, stampFile)
	case s.Format > Format:
		return s, fmt.Errorf("%w (format %d; this one reads %d); upgrade drover, or set another data_dir", ErrNewerFormat, s.Format, Format)
	}
	return s, nil
}

// checkSchema is left to the host: other processes never open the database.
func (d *Dir) checkSchema() error {
	s, err := d.readStamp()
	if err != nil || s.TemporalSchema == TemporalSchema {
		return err
	}
	if _, err := os.Stat(d.TemporalDB()); errors.Is(err, fs.ErrNotExist) {
		return d.writeJSON(stampFile, stamp{Format: s.Format, TemporalSchema: TemporalSchema})
	}
	return fmt.Errorf("%w (%s; this drover needs %s); finish its issues with the drover that wrote it, or set another data_dir",
		ErrOtherSchema, s.TemporalSchema, TemporalSchema)
}

func (d *Dir) writeJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return renameio.WriteFile(d.path(name), append(data, '\n'), 0o600, renameio.WithTempDir(d.root))
}
