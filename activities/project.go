package activities

import (
	"context"
	"errors"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// ProjectInput is the input of Project.
type ProjectInput struct {
	Job
	// Comment is the status comment, if it has changed.
	Comment string               `json:"comment,omitempty"`
	Relabel bool                 `json:"relabel,omitempty"`
	Label   pipeline.StateLabel  `json:"label,omitempty"`
	Owed    []pipeline.ForgeNote `json:"owed,omitempty"`
}

// NewProjectInput takes the input from a state.
func NewProjectInput(job Job, s *pipeline.State) ProjectInput {
	return ProjectInput{Job: job, Comment: render.Comment(s.Status()), Label: s.Stage.Label(), Owed: s.Owed}
}

// project shows the state on the forge. Nothing that it writes is ever read to decide anything.
func (t *task) project(ctx context.Context, in ProjectInput) (pipeline.Replied, error) {
	var replied pipeline.Replied
	api, err := t.repo.API()
	if err != nil {
		return replied, err
	}
	for _, note := range in.Owed {
		// A reply that the forge will never take, such as one to a deleted thread, must not be owed for ever.
		if err := t.reply(ctx, api, note); err != nil && !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, forge.ErrRejected) {
			return replied, err
		}
		replied.Keys = append(replied.Keys, note.Key)
	}
	if in.Comment != "" {
		err = t.putComment(ctx, api, t.Issue.Number, forge.NewMarker("status"), in.Comment)
	}
	if err == nil && in.Relabel {
		err = t.relabel(ctx, api, in.Label)
	}
	if errors.Is(err, forge.ErrGone) || errors.Is(err, forge.ErrNotFound) {
		return replied, nil // there is no issue left to show anything on
	}
	return replied, err
}

func (t *task) reply(ctx context.Context, api forge.Forge, note pipeline.ForgeNote) error {
	marker, text := forge.NewMarker(note.Key), syntax.Defuse(note.Text)
	if note.Thread.ID != 0 {
		return t.putReply(ctx, api, note.Thread, marker, text)
	}
	return t.putComment(ctx, api, note.Thread.Number, marker, text)
}

// relabel goes on until a read shows the label, or the next write could miss one that is to be removed.
func (t *task) relabel(ctx context.Context, api forge.Issues, label pipeline.StateLabel) error {
	return allowForLag(ctx, func() (bool, error) {
		look := forge.OneLook(ctx)
		issue, err := api.Issue(look, t.Issue.Number)
		if err != nil {
			return false, err
		}
		var add, remove []string
		if label != "" && !issue.Labels.Has(string(label)) {
			add = []string{string(label)}
		}
		for _, present := range issue.Labels {
			if pipeline.IsStateLabel(present) && present != string(label) {
				remove = append(remove, present)
			}
		}
		if len(add)+len(remove) == 0 {
			return true, nil
		}
		return false, api.SetLabels(look, t.Issue.Number, add, remove)
	})
}
