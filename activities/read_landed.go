package activities

import (
	"context"
	"fmt"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// LandedInput is the input of ReadLanded.
type LandedInput struct {
	Job
	Commit string `json:"commit"`
	// Expected is what drover had worked out would land, if it had.
	Expected pipeline.Change `json:"expected,omitzero"`
}

// NewLandedInput takes the input from a state.
func NewLandedInput(job Job, s *pipeline.State) LandedInput {
	in := LandedInput{Job: job, Commit: s.Merge.Commit}
	if s.Landing != nil {
		in.Expected = s.Landing.Change
	}
	return in
}

// readLanded reads from git what the forge really merged. A forge pins a merge to the head, not to the base.
func (t *task) readLanded(ctx context.Context, in LandedInput) (pipeline.Landed, error) {
	var none pipeline.Landed
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return none, err
	}
	defer clone.Close()
	if _, err := clone.Mirror.Fetch(ctx, t.Base); err != nil {
		return none, err
	}
	if err := clone.Mirror.Ensure(ctx, git.Hash(in.Commit)); err != nil {
		return none, fmt.Errorf("fetching the merge commit: %w", err)
	}
	commit, err := clone.ReadCommit(ctx, git.Hash(in.Commit))
	if err != nil {
		return none, err
	}
	if len(commit.Parents) == 0 {
		return none, fmt.Errorf("the merge commit %s has no parent", in.Commit)
	}
	// A rebase lands several commits, so the last one's parent is not the base.
	onExpectedBase := string(commit.Parents[0]) == in.Expected.Base || t.repo.MergeMethod == config.MergeRebase
	if string(commit.Tree) == in.Expected.Tree && onExpectedBase {
		return pipeline.Landed{Change: in.Expected}, nil
	}
	change, err := clone.Save(ctx, t.shelf, commit.Parents[0], commit.Tree)
	return pipeline.Landed{Change: change}, err
}
