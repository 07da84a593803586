package activities

import (
	"context"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// maxConflicts bounds the findings of one merge. Markers in the other files are found when the repair is checked.
const maxConflicts = 30

// integrate merges the branch with the newest base, here alone: nothing is pushed and no model is called.
func (t *task) integrate(ctx context.Context, in BranchInput) (pipeline.Landing, error) {
	var landing pipeline.Landing
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return landing, err
	}
	defer clone.Close()
	base, err := clone.Mirror.FetchUnlessAt(ctx, t.Base, git.Hash(in.BaseHead))
	if err != nil {
		return landing, err
	}
	baseTree, err := clone.TreeOf(ctx, base)
	if err != nil {
		return landing, err
	}
	landing = pipeline.Landing{Change: in.Change, BaseTree: string(baseTree), Behind: string(base) != in.Change.Base}
	if !landing.Behind {
		return landing, nil
	}
	head := git.Hash(in.Head)
	if err := clone.Mirror.Ensure(ctx, head); err != nil {
		return landing, err
	}
	merged, err := clone.Merge(ctx, head, base)
	if err != nil {
		return landing, err
	}
	landing.Conflicts = merged.Conflicts[:min(len(merged.Conflicts), maxConflicts)]
	landing.Empty = merged.Tree == baseTree && len(merged.Conflicts) == 0
	landing.Change, err = clone.Save(ctx, t.shelf, base, merged.Tree)
	return landing, err
}
