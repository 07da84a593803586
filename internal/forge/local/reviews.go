package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// Reviews implements forge.Forge.
func (f *Forge) Reviews(ctx context.Context, number int) (reviews []forge.Review, err error) {
	err = f.updatePull(ctx, number, func(_ *state, p *pull) error {
		reviews = p.Reviews
		return nil
	})
	return reviews, err
}

// ReviewComments implements forge.Forge.
func (f *Forge) ReviewComments(ctx context.Context, number int) (comments []forge.ReviewComment, err error) {
	err = f.updatePull(ctx, number, func(_ *state, p *pull) error {
		comments = p.Inline
		return nil
	})
	return comments, err
}

// Reply implements forge.Forge.
func (f *Forge) Reply(ctx context.Context, number int, thread int64, marker forge.Marker, body string) error {
	return f.updatePull(ctx, number, func(s *state, p *pull) error {
		first := slices.IndexFunc(p.Inline, func(c forge.ReviewComment) bool { return c.ID == thread })
		if first < 0 {
			return fmt.Errorf("thread %d: %w", thread, forge.ErrNotFound)
		}
		if !forge.Replied(p.Inline, thread, marker) {
			p.touch()
			reply := p.Inline[first]
			reply.ID, reply.Author, reply.At = s.nextID(), f.login, p.UpdatedAt
			reply.Body, reply.Own = marker.Stamp(body), f.login == Bot
			p.Inline = append(p.Inline, reply)
		}
		return nil
	})
}
