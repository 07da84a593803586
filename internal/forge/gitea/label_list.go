package gitea

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// RepositoryLabels implements forge.LabelLister. The organisation's labels count too.
func (f *Forge) RepositoryLabels(ctx context.Context) (forge.Labels, error) {
	known, err := f.knownLabels(ctx)
	return labelNames(slices.Concat(known.own, known.shared)), err
}
