package github

import (
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

// RepositoryLabels implements forge.LabelLister.
func (f *Forge) RepositoryLabels(ctx context.Context) (forge.Labels, error) {
	labels, err := list[*gh.Label](ctx, f, f.route("/labels"), nil)
	return labelNames(labels), err
}
