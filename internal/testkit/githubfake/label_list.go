package githubfake

import "github.com/drover/drover/internal/forge"

// listLabels lists every label that was ever added to an issue, since adding one creates it.
func (c *call) listLabels() reply {
	var seen forge.Labels
	labels := []labelJSON{}
	for _, it := range c.repo.items {
		for _, event := range it.events {
			if event.Label != nil && !seen.Has(event.Label.Name) {
				seen, labels = append(seen, event.Label.Name), append(labels, *event.Label)
			}
		}
	}
	return paged(c, labels)
}
