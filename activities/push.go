package activities

import (
	"context"
	"errors"
	"log/slog"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// push creates the branch, or moves it forward from the head last seen.
func (t *task) push(ctx context.Context, in BranchInput) (pipeline.Pushed, error) {
	if err := t.permitted(); err != nil {
		return pipeline.Pushed{}, err
	}
	clone, err := t.repo.CloneToPush(ctx)
	if err != nil {
		return pipeline.Pushed{}, err
	}
	defer clone.Close()
	if err := clone.Unbundle(ctx, in.Commit.Bundle); err != nil {
		return pipeline.Pushed{}, err
	}
	err = clone.Push(ctx, git.Push{Commit: git.Hash(in.Commit.SHA), Branch: in.Branch, Expect: git.Hash(in.Head)})
	if errors.Is(err, git.ErrLeaseLost) {
		return pipeline.Pushed{Overtaken: true}, nil
	}
	if err != nil {
		return pipeline.Pushed{}, err
	}
	if err := clone.Share(ctx, git.Hash(in.Commit.SHA), git.Hash(in.Change.Base)); err != nil {
		slog.Warn("a pushed commit was not kept in the mirror, and will be fetched", "error", err)
	}
	return pipeline.Pushed{}, nil
}
