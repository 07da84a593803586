package activities

import (
	"context"
	"errors"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// adoptPush makes a person's commits the change, with whatever drover had not yet pushed merged into them.
func (t *task) adoptPush(ctx context.Context, in BranchInput) (pipeline.PushAdopted, error) {
	adopted := pipeline.PushAdopted{Head: in.Head}
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return adopted, err
	}
	defer clone.Close()
	head, err := clone.Mirror.Fetch(ctx, in.Branch)
	if err != nil || string(head) == in.Head {
		return adopted, err
	}
	adopted.Head = string(head)
	base, err := clone.Mirror.Fetch(ctx, t.Base)
	if err != nil {
		return adopted, err
	}
	tree, err := clone.TreeOf(ctx, head)
	if err != nil {
		return adopted, err
	}
	if adopted.Pushed, err = t.saveFork(ctx, clone, base, head, tree); err != nil {
		return adopted, err
	}
	adopted.Change = adopted.Pushed
	if in.Change.Tree == "" || in.Change.Tree == in.HeadTree {
		return adopted, nil
	}
	err = t.mergeUnpushed(ctx, clone, in, base, &adopted)
	if errors.Is(err, git.ErrNoCommit) {
		err = nil // a forced push has dropped what that work stood on; its bundle stays in the store
	}
	return adopted, err
}

// saveFork stores a tree against the point where a commit left the base branch.
func (t *task) saveFork(ctx context.Context, clone *site.Clone, base, commit, tree git.Hash) (pipeline.Change, error) {
	fork, err := clone.MergeBase(ctx, base, commit)
	if err != nil {
		return pipeline.Change{}, err
	}
	return clone.Save(ctx, t.shelf, fork, tree)
}

func (t *task) mergeUnpushed(ctx context.Context, clone *site.Clone, in BranchInput, base git.Hash, adopted *pipeline.PushAdopted) error {
	unpushed, err := clone.Load(ctx, in.Change)
	if err != nil {
		return err
	}
	if unpushed.Parents, err = parentsOn(ctx, clone, git.Hash(in.Head), unpushed.Base); err != nil {
		return err
	}
	ours, err := clone.Carrier(ctx, unpushed)
	if err != nil {
		return err
	}
	theirs := git.Hash(adopted.Head)
	merged, err := clone.Merge(ctx, ours, theirs)
	if err != nil {
		return err
	}
	both, err := clone.Carrier(ctx, git.Change{Base: unpushed.Base, Parents: []git.Hash{ours, theirs}, Tree: merged.Tree})
	if err != nil {
		return err
	}
	adopted.Conflicts = merged.Conflicts[:min(len(merged.Conflicts), maxConflicts)]
	adopted.Change, err = t.saveFork(ctx, clone, base, both, merged.Tree)
	return err
}
