package forge

import "context"

// LabelLister is a forge on which a label must exist before a person can pick it.
type LabelLister interface {
	// RepositoryLabels lists the labels that the repository's issues can be given.
	RepositoryLabels(ctx context.Context) (Labels, error)
}
