package local

import (
	"context"

	"github.com/drover/drover/internal/forge"
)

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
