package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const gitmodules = ".gitmodules"

// submodule is a pointer in a tree, with the URL that .gitmodules gives it.
type submodule struct {
	path   string
	commit Hash
	url    string
}

// submodulesOf leaves out those that git submodule update would: pointers that
// .gitmodules does not list, and those marked "update = none".
func (r *Repo) submodulesOf(ctx context.Context, tree Hash, entries []Entry) ([]submodule, error) {
	if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Mode == ModeSubmodule }) ||
		!slices.ContainsFunc(entries, func(e Entry) bool { return e.Path == gitmodules && e.Mode.Regular() }) {
		return nil, nil
	}
	out, err := r.output(ctx, git("config", "-z", "--list", "--no-includes", "--blob", string(tree)+":"+gitmodules))
	if err != nil {
		return nil, fmt.Errorf("%w: mend %s, which git can't read (%w)", ErrUnsupported, gitmodules, err)
	}
	values, sectionOf := map[string]string{}, map[string]string{}
	for _, record := range splitNUL(out) {
		key, value, _ := strings.Cut(record, "\n")
		values[key] = value
		if section, ok := strings.CutSuffix(key, ".path"); ok {
			sectionOf[path.Clean(value)] = section
		}
	}
	var found []submodule
	for _, entry := range entries {
		if section, ok := sectionOf[entry.Path]; ok && entry.Mode == ModeSubmodule && values[section+".update"] != "none" {
			found = append(found, submodule{path: entry.Path, commit: entry.Hash, url: values[section+".url"]})
		}
	}
	return found, nil
}

// openSubmodule returns a Repo, closed with r, that holds the submodule's commit.
func (r *Repo) openSubmodule(ctx context.Context, sub submodule, depth int) (*Repo, error) {
	if depth >= maxNesting {
		return nil, fmt.Errorf("%w: submodule %s is nested more than %d deep", ErrUnsupported, sub.path, maxNesting)
	}
	parent, err := r.mirror.remote(ctx)
	if err != nil {
		return nil, err
	}
	location, err := sub.locate(parent)
	if err != nil {
		return nil, err
	}
	mirror, err := OpenMirror(r.mirror.root, location, func(ctx context.Context) (Remote, error) {
		remote, err := r.mirror.remote(ctx)
		remote.URL = location
		return remote, err
	})
	if err != nil {
		return nil, err
	}
	repo, err := mirror.NewRepo(ctx, r.dir, sub.commit)
	if errors.Is(err, ErrAuth) || errors.Is(err, ErrNoCommit) {
		return nil, fmt.Errorf("%w: commit %s of submodule %s is out of reach; push it there, and let drover's token read that repository (%w)",
			ErrUnsupported, sub.commit.Short(), sub.path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("submodule %s: %w", sub.path, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.submodules = append(r.submodules, repo)
	return repo, nil
}

// locate says where to fetch a submodule from. An agent can edit .gitmodules,
// so the answer is always on the parent's own server or inside its checkout.
func (s submodule) locate(parent Remote) (string, error) {
	if parent.local() {
		dir := strings.TrimSuffix(strings.TrimPrefix(parent.URL, "file://"), "/.git")
		if _, err := os.Stat(filepath.Join(dir, s.path, ".git")); err != nil {
			return "", fmt.Errorf("%w: submodule %s is not checked out; run `git submodule update --init --recursive` in %s", ErrUnsupported, s.path, dir)
		}
		return filepath.Join(dir, s.path), nil
	}
	home, err := parseRemoteURL(parent.URL)
	if err != nil {
		return "", fmt.Errorf("%w: submodule %s can't be found from the repository's URL", ErrUnsupported, s.path)
	}
	if strings.HasPrefix(s.url, "./") || strings.HasPrefix(s.url, "../") {
		return home.JoinPath(s.url).String(), nil
	}
	target, err := parseRemoteURL(s.url)
	if err != nil || !strings.EqualFold(target.Hostname(), home.Hostname()) {
		return "", fmt.Errorf("%w: submodule %s is not on %s, the only host that drover fetches from; mirror it there, or set `update = none` for it in %s if the gates don't need it",
			ErrUnsupported, s.path, home.Hostname(), gitmodules)
	}
	home.Path, home.RawPath = target.Path, ""
	return home.String(), nil
}

func parseRemoteURL(raw string) (*url.URL, error) {
	if parts := scpLike.FindStringSubmatch(raw); parts != nil {
		raw = "ssh://" + strings.TrimSuffix(raw, ":"+parts[2]) + "/" + strings.TrimPrefix(parts[2], "/")
	}
	return url.Parse(raw)
}

// checkOutSubmodules fills in the files alone. With no .git there, the agent's
// git takes each submodule as not initialised, and so as clean.
func (w *Workspace) checkOutSubmodules(ctx context.Context, depth int) error {
	if _, err := os.Lstat(filepath.Join(w.dir, gitmodules)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	entries, err := w.repo.ListFiles(ctx, w.start)
	if err != nil {
		return err
	}
	submodules, err := w.repo.submodulesOf(ctx, w.start, entries)
	if err != nil {
		return err
	}
	w.submodules = map[string]*Workspace{}
	for _, sub := range submodules {
		repo, err := w.repo.openSubmodule(ctx, sub, depth)
		if err != nil {
			return err
		}
		if w.submodules[sub.path], err = repo.checkOut(ctx, sub.commit, sub.commit, filepath.Join(w.dir, sub.path), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// submoduleEdits names what was edited inside submodules, where no snapshot follows.
func (w *Workspace) submoduleEdits(ctx context.Context) (paths []string) {
	for dir, sub := range w.submodules {
		edits := []string{""} // the whole folder, if it was removed or replaced
		if !throughLink(w.dir, path.Join(dir, placeholder)) {
			if found, err := sub.scan(ctx, sub.index()); err == nil {
				edits = slices.Concat(found.written, found.gone, sub.submoduleEdits(ctx))
			}
		}
		for _, edit := range edits {
			paths = append(paths, dir+"/"+edit)
		}
	}
	slices.Sort(paths)
	return paths
}
