package poll

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/drover/drover/internal/forge"
)

// settling is how long a change is looked at again: times are whole seconds, and a reply can be stale.
const settling = 2 * time.Second

// memory is what earlier polls saw of one repository.
type memory struct {
	mu sync.Mutex
	// cursor is the forge's time of the newest change.
	cursor time.Time
	// listed is when changes were last read, and stirred when one was last found.
	listed, stirred time.Time
	items           map[int]fingerprint
	pulls           map[int]*watchedPull
	bases           map[string]string
	swept           time.Time
	greeted         bool
	// offered holds the label event of each issue that was last dealt with.
	offered map[int]int64

	// Each of these is work that is due. A time says until when it is repeated, and zero that it is not due.
	nudges, offers     map[int]time.Time
	relist, dependants time.Time
	// faint holds when each issue whose look was put off is due one.
	faint map[int]time.Time
}

func newMemory() *memory {
	return &memory{
		items: map[int]fingerprint{}, pulls: map[int]*watchedPull{}, bases: map[string]string{},
		offered: map[int]int64{}, nudges: map[int]time.Time{}, offers: map[int]time.Time{}, faint: map[int]time.Time{},
	}
}

// busy reports whether work is left over for another round.
func (m *memory) busy() bool {
	return len(m.nudges)+len(m.offers) > 0 || !m.relist.IsZero() || !m.dependants.IsZero()
}

// nudge has an issue look at a change of some age: now, and again until the change has settled.
func (r *round) nudge(issue int, age time.Duration) {
	if until := r.now.Add(settling - age); until.After(r.nudges[issue]) {
		r.nudges[issue] = until
	}
}

func (r *round) nudgeOnce(issue int) { r.nudge(issue, settling) }

// take notes an issue or pull request from a list, and makes due whatever its change calls for.
func (r *round) take(item forge.Item) {
	before, now := r.items[item.Number], fingerprintOf(item)
	if before == now {
		return
	}
	r.items[item.Number], r.stirred = now, r.now
	// By the forge's own clock, which may differ from this one.
	age := max(0, r.cursor.Sub(item.UpdatedAt))
	if !item.Open {
		r.dependants = r.now.Add(settling)
	}
	if item.IsPull {
		r.relist = r.now.Add(settling)
		if pull := r.pulls[item.Number]; pull != nil {
			r.nudge(pull.issue, age)
		}
		return
	}
	labelled := item.Open && item.Labels.Has(r.project.Label)
	if labelled && before.gist == now.gist {
		r.putOff(item.Number)
		return
	}
	delete(r.faint, item.Number)
	r.nudge(item.Number, age)
	// Even of a running issue: its label may have been removed and added again, which asks for a new run.
	if labelled {
		r.offers[item.Number] = r.now.Add(overlap)
	} else if _, due := r.offers[item.Number]; due {
		r.offers[item.Number] = r.now // the label that it waited to see has gone
	}
}

// follow makes due what a webhook points at, whether or not the forge's lists show a change yet.
func (r *round) follow(hint Hint) {
	age := r.now.Sub(cmp.Or(hint.Received, r.now))
	for _, number := range hint.Numbers {
		if r.pulls[number] == nil {
			r.nudge(number, age)
			r.offers[number] = r.now.Add(settling)
		}
	}
	for number, pull := range r.pulls {
		if slices.Contains(hint.Numbers, number) || pull.head == hint.SHA {
			r.nudge(pull.issue, age)
		}
	}
}
