package toolchain

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Paths returns the files and folders that the programs on a PATH need in order
// to run, leaving out those under one of the shown folders. It never returns
// the home directory or a folder above it.
func Paths(searchPath, home string, shown []string) []string {
	found := slices.Collect(maps.Values(installed(home)))
	for _, dir := range filepath.SplitList(searchPath) {
		entries, err := os.ReadDir(dir)
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		found = append(found, installation(filepath.Clean(dir), home))
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink != 0 {
				found = append(found, linked(filepath.Join(dir, entry.Name()), home)...)
			}
		}
	}
	slices.Sort(found) // a folder comes before what it holds
	var paths []string
	for _, path := range found {
		covers := func(dir string) bool { return Within(path, dir) }
		if !Within(home, path) && !slices.ContainsFunc(shown, covers) && !slices.ContainsFunc(paths, covers) {
			paths = append(paths, path)
		}
	}
	return paths
}

// linked returns what a link to a program needs: the installation behind each hop.
func linked(link, home string) []string {
	if info, err := os.Stat(link); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return nil
	}
	var paths []string
	for {
		target, err := os.Readlink(link)
		if err != nil {
			return paths
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(link)) // Stat has walked it
			target = filepath.Join(dir, target)
		}
		link = filepath.Clean(target)
		paths = append(paths, ProgramRoot(link, home))
	}
}

// ProgramRoot returns what must be visible for the program at this path to run:
// the node_modules folder or installation that holds it, or else the file alone.
func ProgramRoot(program, home string) string {
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return before + "/node_modules"
	}
	if root := installation(filepath.Dir(program), home); root != filepath.Dir(program) {
		return root
	}
	return program
}

// installation returns the folder above bin, if that looks like one toolchain
// and not like a person's own files. Otherwise it returns bin.
func installation(bin, home string) string {
	root := filepath.Dir(bin)
	has := func(name string) bool { return exists(filepath.Join(root, name)) }
	switch {
	case filepath.Base(bin) != "bin", Within(home, root), filepath.Base(root) == ".local":
		return bin
	case has("Cellar"): // Homebrew, which is a git checkout too
		return root
	case has(".git"), !has("lib") && !has("libexec"):
		return bin
	}
	return root
}

// Within reports whether a clean path is the folder dir, or lies under it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
