package site

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// Clone is one step's private repository. Changes come into it from the artifact store, and go back.
type Clone struct {
	*git.Repo
	Mirror  *git.Mirror
	Project *Project
	scratch *git.Scratch
}

// Clone returns a clone that can only read the remote. The caller must close it.
func (p *Project) Clone(ctx context.Context) (*Clone, error) { return p.clone(ctx, p.reader) }

// CloneToPush is Clone with the credential that may write.
func (p *Project) CloneToPush(ctx context.Context) (*Clone, error) { return p.clone(ctx, p.API) }

func (p *Project) clone(ctx context.Context, open func() (forge.Forge, error)) (*Clone, error) {
	mirror, err := p.mirror(open)
	if err != nil {
		return nil, err
	}
	scratch, err := git.NewScratch(p.Site.Dir.Work())
	if err != nil {
		return nil, err
	}
	repo, err := mirror.NewRepo(ctx, scratch.Dir)
	if err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return &Clone{Repo: repo, Mirror: mirror, Project: p, scratch: scratch}, nil
}

// Close deletes the clone. What cannot be deleted now is swept up later.
func (c *Clone) Close() {
	if err := errors.Join(c.Repo.Close(), c.scratch.Close()); err != nil {
		slog.Warn("a clone was left behind", "error", err)
	}
}

// OnBase is a tree on a base commit, as git wants it.
func OnBase(base, tree git.Hash) git.Change {
	return git.Change{Base: base, Parents: []git.Hash{base}, Tree: tree}
}

// Load brings a change's objects into the clone.
func (c *Clone) Load(ctx context.Context, change pipeline.Change) (git.Change, error) {
	loaded := OnBase(git.Hash(change.Base), git.Hash(change.Tree))
	if err := c.Mirror.Ensure(ctx, loaded.Base); err != nil || change.Bundle == "" {
		return loaded, err
	}
	return loaded, c.Unbundle(ctx, change.Bundle)
}

// Unbundle brings in the objects of a bundle.
func (c *Clone) Unbundle(ctx context.Context, ref pipeline.Ref) error {
	bundle, err := c.Project.Site.Store.Get(ctx, artifact.Key(ref))
	if err != nil {
		return err
	}
	_, err = c.LoadBundle(ctx, bundle)
	return errors.Join(err, bundle.Close())
}

// Bundle stores the objects of a change.
func (c *Clone) Bundle(ctx context.Context, shelf Shelf, change git.Change) (pipeline.Ref, error) {
	return shelf.Put(ctx, func(w io.Writer) error { return c.WriteBundle(ctx, change, w) })
}

// maxStatPaths is how many of a change's paths its summary names.
const maxStatPaths = 8

// Save stores a tree on a base, with its diff, so that any worker can take it up.
func (c *Clone) Save(ctx context.Context, shelf Shelf, base, tree git.Hash) (pipeline.Change, error) {
	change := pipeline.Change{Base: string(base), Tree: string(tree)}
	files, err := c.Changed(ctx, base, tree)
	if err != nil {
		return change, err
	}
	change.Stat.Files = len(files)
	for i, file := range files {
		change.Stat.Added += file.Added
		change.Stat.Deleted += file.Deleted
		if i < maxStatPaths {
			change.Stat.Paths = append(change.Stat.Paths, pipeline.Clip(file.Path, 200))
		}
	}
	if change.Bundle, err = c.Bundle(ctx, shelf, OnBase(base, tree)); err != nil {
		return change, err
	}
	change.Diff, err = shelf.PutText(ctx, func(w io.Writer) error { return c.Diff(ctx, base, tree, w) })
	return change, err
}

// DiffText returns the start of the diff between two trees, redacted.
func (c *Clone) DiffText(ctx context.Context, from, to git.Hash) (string, error) {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(c.Diff(ctx, from, to, writer)) }()
	text, err := readStart(reader)
	return c.Project.Site.Redactor().String(text), err
}
