package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Load reads and checks the file at path. Mistakes in it come back together as
// an *Error; a missing file is an error that wraps fs.ErrNotExist.
func Load(path string) (*Config, error) {
	data, err := readLimited(path)
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w; write one with `drover init`, or name one with --config", err)
	}
	return Parse(path, data)
}

// Parse is Load for content that is in memory. Relative paths in it start at
// the directory of path.
func Parse(path string, data []byte) (*Config, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("locating %s: %w", path, err)
	}
	root, problem := parseYAML(data)
	if problem != nil {
		problem.File = path
		return nil, &Error{Problems: []Problem{*problem}}
	}
	c := builtIn()
	c.Path = absolute
	r := newReport(path)
	decodeConfig(r, root, c)
	if c.Version > Version {
		// Its other keys may be right for the version that it names.
		r.problems = nil
		r.addf("version", "this file is version %d and this drover reads up to %d; upgrade drover", c.Version, Version)
		return nil, r.err()
	}
	return finish(r, c)
}

// Default is the configuration when there is no file. It fails only if the
// user has no home directory to keep data in.
func Default() (*Config, error) { return finish(newReport(""), builtIn()) }

func finish(r *report, c *Config) (*Config, error) {
	c.complete(r)
	c.check(r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}
