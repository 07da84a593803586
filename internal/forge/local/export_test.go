package local

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// As returns the same forge acting under another name, such as Operator.
func (f *Forge) As(login string) *Forge { return &Forge{options: f.options, login: login} }

// AddComment comments as a person would.
func (f *Forge) AddComment(ctx context.Context, number int, body string) error {
	return f.updateThread(ctx, number, func(s *state, t *thread) { f.addComment(s, t, body) })
}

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

// SetCheck reports a check on a commit as CI would, replacing one of its name.
func (f *Forge) SetCheck(ctx context.Context, sha string, check forge.Check) error {
	return f.update(ctx, func(s *state) error {
		check.ID, check.Source = s.nextID(), forge.FromStatus
		others := slices.DeleteFunc(s.Checks[sha], func(c forge.Check) bool { return c.Name == check.Name })
		s.Checks[sha] = append(others, check)
		forge.SortChecks(s.Checks[sha])
		return nil
	})
}
