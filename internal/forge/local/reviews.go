package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// AddReview reviews the present head as a person would. Each inline comment
// needs only a Path, a Line and a Body.
func (f *Forge) AddReview(ctx context.Context, number int, verdict forge.ReviewState, body string, inline ...forge.ReviewComment) error {
	return f.updatePull(ctx, number, func(s *state, p *pull) error {
		p.touch()
		p.Reviews = append(p.Reviews, forge.Review{ID: s.nextID(), Author: f.login, State: verdict,
			Commit: p.Head, Body: body, At: p.UpdatedAt})
		for _, comment := range inline {
			comment.ID = s.nextID()
			comment.Thread, comment.Author, comment.At = comment.ID, f.login, p.UpdatedAt
			p.Inline = append(p.Inline, comment)
		}
		return nil
	})
}

// Reviews implements forge.Forge.
func (f *Forge) Reviews(ctx context.Context, number int) (reviews []forge.Review, err error) {
	err = f.updatePull(ctx, number, func(_ *state, p *pull) error {
		for _, review := range p.Reviews {
			review.Stale = review.Commit != p.Head
			reviews = append(reviews, review)
		}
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
