package activities

import (
	"context"
	"errors"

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
	return pipeline.Pushed{}, err
}
