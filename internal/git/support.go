package git

import (
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
)

var lfsAttribute = regexp.MustCompile(`(?m)^\s*[^#\s].*\sfilter=lfs(\s|$)`)

// CheckSupport says whether a workspace of a commit would hold its real
// content, fetching its submodules on the way. If not, the error is
// ErrUnsupported and says what is missing and what to do.
func (r *Repo) CheckSupport(ctx context.Context, commit Hash) error {
	return r.checkSupport(ctx, commit, 0)
}

func (r *Repo) checkSupport(ctx context.Context, commit Hash, depth int) error {
	entries, err := r.ListFiles(ctx, commit)
	if err != nil {
		return err
	}
	if err := r.refuseLFS(ctx, commit, entries); err != nil {
		return err
	}
	submodules, err := r.submodulesOf(ctx, commit, entries)
	if err != nil {
		return err
	}
	for _, sub := range submodules {
		repo, err := r.openSubmodule(ctx, sub, depth)
		if err != nil {
			return err
		}
		if err := repo.checkSupport(ctx, sub.commit, depth+1); err != nil {
			return fmt.Errorf("in submodule %s: %w", sub.path, err)
		}
	}
	return nil
}

// refuseLFS lets pass a repository that has LFS attributes but no file in LFS.
func (r *Repo) refuseLFS(ctx context.Context, commit Hash, entries []Entry) error {
	var attributes []Hash
	for _, entry := range entries {
		if path.Base(entry.Path) == ".gitattributes" && entry.Mode.Regular() {
			attributes = append(attributes, entry.Hash)
		}
	}
	declared := false
	err := r.ReadBlobs(ctx, attributes, func(_ int, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, 1<<20))
		declared = declared || lfsAttribute.Match(text)
		return err
	})
	if err != nil || !declared {
		return err
	}
	out, err := r.ask(ctx, git("grep", "-z", "-l", "-I", "-E", "--all-match",
		"-e", `^version https://git-lfs\.github\.com/spec/v1$`, "-e", `^oid sha256:[0-9a-f]{64}$`), commit)
	if answeredNo(err) {
		return nil
	}
	if err != nil {
		return err
	}
	pointers := splitNUL(out)
	return fmt.Errorf("%w: %d file(s) are kept in Git LFS, among them %q, and gates would see pointers in place of content; "+
		"store them in git itself (`git lfs migrate export`), or work on this repository without drover",
		ErrUnsupported, len(pointers), strings.TrimPrefix(pointers[0], string(commit)+":"))
}
