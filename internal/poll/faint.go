package poll

import (
	"slices"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

// A faint change is one that drover's own writes explain: a newer time, or another state label.
// It may hide a person's edit, so it is looked at too, but after some polls, and several together.
const (
	faintPolls   = 3
	longestFaint = 30 * time.Second
)

// fingerprint tells whether an item has changed at all, and whether more than faintly.
type fingerprint struct{ whole, gist string }

func fingerprintOf(item forge.Item) fingerprint {
	gist := item
	gist.UpdatedAt, gist.Labels = time.Time{}, slices.DeleteFunc(slices.Clone(item.Labels), pipeline.IsStateLabel)
	return fingerprint{whole: pipeline.Digest(item), gist: pipeline.Digest(gist)}
}

func (r *round) putOff(issue int) {
	if _, waits := r.faint[issue]; !waits {
		r.faint[issue] = r.now.Add(min(faintPolls*r.project.Poll, longestFaint))
	}
}

// catchUp makes due what has been put off for long enough.
func (r *round) catchUp() {
	for issue, until := range r.faint {
		if r.now.Before(until) {
			continue
		}
		delete(r.faint, issue)
		r.nudgeOnce(issue)
		if _, due := r.offers[issue]; !due {
			r.offers[issue] = r.now
		}
	}
}
