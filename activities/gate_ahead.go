package activities

import (
	"context"
	"time"

	"github.com/drover/drover/internal/gate"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// AheadInput is the input of GateAhead.
type AheadInput struct {
	Job
	Head string `json:"head"`
	// Ahead lists the heads that the lane will merge first, in order.
	Ahead     []string  `json:"ahead"`
	RedBefore time.Time `json:"red_before,omitzero"`
}

// NewAheadInput takes the input from a state.
func NewAheadInput(job Job, s *pipeline.State) AheadInput {
	return AheadInput{Job: job, Head: s.Publication.Head, Ahead: s.Leases.Turn.Ahead, RedBefore: s.Progress.RedBefore}
}

// gateAhead gates the tree that will land if all that are ahead in the lane merge.
func (t *task) gateAhead(ctx context.Context, in AheadInput) (pipeline.Foreseen, error) {
	ctx, cancel := untilDrained(ctx)
	defer cancel()
	foreseen := pipeline.Foreseen{Policy: t.Policy}
	if err := t.permitted(); err != nil {
		return foreseen, err
	}
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return foreseen, err
	}
	defer clone.Close()
	heads := make([]git.Hash, 0, len(in.Ahead)+1)
	for _, head := range append(in.Ahead, in.Head) {
		heads = append(heads, git.Hash(head))
	}
	tip, err := clone.Mirror.Fetch(ctx, t.Base)
	if err != nil {
		return foreseen, err
	}
	if err := clone.Mirror.Ensure(ctx, heads...); err != nil {
		return foreseen, err
	}
	base, err := clone.Stack(ctx, tip, heads[:len(in.Ahead)])
	if err != nil {
		return foreseen, err
	}
	merged, err := clone.Merge(ctx, git.Hash(in.Head), base)
	if err != nil || len(merged.Conflicts) > 0 {
		return foreseen, err
	}
	baseTree, err := clone.TreeOf(ctx, base)
	if err != nil {
		return foreseen, err
	}
	runner := &gate.Runner{Clone: clone, Shelf: t.shelf, RedBefore: in.RedBefore, OnProgress: t.pulse.moved}
	run, err := runner.All(ctx, site.OnBase(base, merged.Tree), pipeline.SubjectAhead)
	foreseen.BaseTree, foreseen.Gates = string(baseTree), &run
	return foreseen, err
}
