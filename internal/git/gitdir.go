package git

import (
	"maps"
	"os"
	"path/filepath"
)

const bareConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"

// neutralAttributes outranks every .gitattributes, so that content is never
// converted and a repository can neither name a driver nor hide a diff.
const neutralAttributes = "* -text -eol -ident -filter -working-tree-encoding !diff !merge !conflict-marker-size\n"

// writeGitDir lays out a bare repository, with the given files added or
// replacing the usual ones. It costs a fraction of running git init.
func writeGitDir(dir string, files map[string]string) error {
	all := map[string]string{
		"HEAD":            "ref: refs/heads/unborn\n",
		"config":          bareConfig,
		"info/attributes": neutralAttributes,
	}
	maps.Copy(all, files)
	for _, folder := range []string{"objects/pack", "objects/info", "refs/heads", "info"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			return err
		}
	}
	for name, content := range all {
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && string(old) == content {
			continue // a reader may be using it
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// copyIndex keeps the modification time, from which git tells which entries
// were written too recently for their stat data to be trusted.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o644); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
