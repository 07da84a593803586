package activities

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/gate"
	"github.com/drover/drover/internal/pipeline"
)

// GatesInput is the input of RunGates.
type GatesInput struct {
	Job
	Subject   pipeline.Subject `json:"subject"`
	Change    pipeline.Change  `json:"change"`
	RedBefore time.Time        `json:"red_before,omitzero"`
}

// NewGatesInput takes the input from a state.
func NewGatesInput(job Job, s *pipeline.State, subject pipeline.Subject) GatesInput {
	return GatesInput{Job: job, Subject: subject, Change: s.GateSubject(subject), RedBefore: s.Progress.RedBefore}
}

func (t *task) runGates(ctx context.Context, in GatesInput) (Done[pipeline.Gated], error) {
	ctx, cancel := untilDrained(ctx)
	defer cancel()
	gated, err := t.gate(ctx, in)
	if err != nil {
		err = errors.Join(context.Cause(ctx), err)
	}
	return Done[pipeline.Gated]{Result: gated}, err
}

func (t *task) gate(ctx context.Context, in GatesInput) (pipeline.Gated, error) {
	gated := pipeline.Gated{Subject: in.Subject}
	if err := t.permitted(); err != nil {
		return gated, err
	}
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return gated, err
	}
	defer clone.Close()
	change, err := clone.Load(ctx, in.Change)
	if err != nil {
		return gated, err
	}
	runner := &gate.Runner{Clone: clone, Shelf: t.shelf, RedBefore: in.RedBefore, OnProgress: t.pulse.moved}
	gated.Run, err = runner.All(ctx, change, in.Subject)
	switch {
	case err != nil:
	case in.Subject == pipeline.SubjectBase:
		gated.Context, err = runner.Context(ctx, change)
	case in.Subject == pipeline.SubjectChange && gated.Run.Passed():
		gated.Findings, err = runner.CheckTests(ctx, change, &gated.Run)
	}
	return gated, err
}
