package local

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/forge"
)

func (f *Forge) updateThread(ctx context.Context, number int, change func(*state, *thread)) error {
	return f.update(ctx, func(s *state) error {
		found, err := s.thread(number)
		if err == nil {
			change(s, found)
		}
		return err
	})
}

func (s *state) setLabel(t *thread, label string, on bool, actor string) {
	if t.Labels.Has(label) == on {
		return
	}
	t.Labels = slices.DeleteFunc(t.Labels, func(name string) bool { return strings.EqualFold(name, label) })
	if on {
		t.Labels = append(t.Labels, label)
	}
	if t.Events == nil {
		t.Events = map[string]forge.LabelEvent{}
	}
	t.touch()
	t.Events[strings.ToLower(label)] = forge.LabelEvent{ID: s.nextID(), Added: on, Actor: actor, At: t.UpdatedAt}
}

// SetLabels implements forge.Forge.
func (f *Forge) SetLabels(ctx context.Context, number int, add, remove []string) error {
	return f.updateThread(ctx, number, func(s *state, t *thread) {
		for _, label := range add {
			s.setLabel(t, label, true, f.login)
		}
		for _, label := range remove {
			s.setLabel(t, label, false, f.login)
		}
	})
}

// LabelEvent implements forge.Forge.
func (f *Forge) LabelEvent(ctx context.Context, number int, label string) (event forge.LabelEvent, err error) {
	err = f.updateThread(ctx, number, func(_ *state, t *thread) { event = t.Events[strings.ToLower(label)] })
	if err == nil && event.ID == 0 {
		err = fmt.Errorf("label %q on issue %d: %w", label, number, forge.ErrNotFound)
	}
	return event, err
}

// Comments implements forge.Forge.
func (f *Forge) Comments(ctx context.Context, number int) (comments []forge.Comment, err error) {
	err = f.updateThread(ctx, number, func(_ *state, t *thread) { comments = t.Comments })
	return comments, err
}

// PutComment implements forge.Forge.
func (f *Forge) PutComment(ctx context.Context, number int, marker forge.Marker, body string) error {
	body = marker.Stamp(body)
	return f.updateThread(ctx, number, func(s *state, t *thread) {
		own, found := forge.FindOwn(t.Comments, marker)
		if !found {
			f.addComment(s, t, body)
		} else if own.Body != body {
			comment := &t.Comments[slices.Index(t.Comments, own)]
			comment.Body, comment.Edited = body, true
		}
	})
}

func (f *Forge) addComment(s *state, t *thread, body string) {
	t.touch()
	t.Comments = append(t.Comments, forge.Comment{ID: s.nextID(), Author: f.login, Body: body,
		CreatedAt: t.UpdatedAt, Own: forge.IsOwn(Bot, f.login, body)})
}
