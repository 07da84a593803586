// Package proof checks claims against git trees: an agent's evidence, a
// change's tests and secrets, and the receipt of a merge.
package proof

import (
	"context"
	"io"

	"github.com/drover/drover/internal/git"
)

// Trees is the part of a git.Repo that checks of content need.
type Trees interface {
	ListFiles(ctx context.Context, tree git.Hash) ([]git.Entry, error)
	ReadFile(ctx context.Context, tree git.Hash, path string, limit int64) (git.File, error)
	ReadBlobs(ctx context.Context, blobs []git.Hash, visit func(i int, content io.Reader) error) error
	Changed(ctx context.Context, from, to git.Hash) ([]git.FileChange, error)
	Overlay(ctx context.Context, tree, from git.Hash, paths []string) (git.Hash, error)
}

// maxFileBytes is how much of a file is searched for a quote or for tests.
const maxFileBytes = 16 << 20
