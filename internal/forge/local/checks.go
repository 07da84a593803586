package local

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/forge"
)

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

// Checks implements forge.Forge.
func (f *Forge) Checks(ctx context.Context, sha string) ([]forge.Check, error) {
	return query(ctx, f, func(s *state) ([]forge.Check, error) { return s.Checks[sha], nil })
}

// CheckLog implements forge.Forge. A local check has only its description.
func (f *Forge) CheckLog(context.Context, forge.Check) (forge.CheckLog, error) {
	return forge.CheckLog{}, forge.ErrUnsupported
}

// Rerun implements forge.Forge. A local forge runs no CI.
func (f *Forge) Rerun(context.Context, forge.Check) error { return forge.ErrUnsupported }
