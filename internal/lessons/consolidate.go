package lessons

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// retireBelow is under the 0.3 of a tip that does no harm and is never followed.
	retireBelow = 0.25
	// sameAbove is the share of their word pairs that two tips must have in common.
	sameAbove = 0.7
)

// Consolidation lists the ids that one pass removed.
type Consolidation struct {
	Merged  []string `json:"merged,omitempty"`
	Retired []string `json:"retired,omitempty"`
}

// Consolidate folds each near-duplicate into the oldest tip like it, pooling
// their scopes and records, and then retires tips whose own record is poor.
func (b *Book) Consolidate() Consolidation {
	var result Consolidation
	var kept []Tip
	var wordings []wording
next:
	for _, tip := range b.Tips {
		words := wordingOf(tip.Text)
		for i := range kept {
			if kept[i].Category == tip.Category && wordings[i].resembles(words) && kept[i].absorb(tip) {
				result.Merged = append(result.Merged, tip.ID)
				continue next
			}
		}
		kept, wordings = append(kept, tip), append(wordings, words)
	}
	b.Tips = nil
	for _, tip := range kept {
		if tip.Retrievals >= MinRetrievals && b.Score(tip) < retireBelow {
			result.Retired = append(result.Retired, tip.ID)
		} else {
			b.Tips = append(b.Tips, tip)
		}
	}
	return result
}

// absorb declines if the two scopes together would be too long a list.
func (t *Tip) absorb(other Tip) bool {
	var paths []string
	if len(t.Paths) > 0 && len(other.Paths) > 0 {
		paths = cleanPaths(slices.Concat(t.Paths, other.Paths))
	}
	if len(paths) > MaxPaths {
		return false
	}
	t.Paths = paths
	t.Retrievals += other.Retrievals
	t.Credit += other.Credit
	return true
}

// wording is what tips are compared by. Pairs of words keep "A before B" apart
// from "B before A", and negated keeps a tip apart from its opposite.
type wording struct {
	pairs   []string // sorted
	negated bool
}

var (
	negations = []string{"no", "not", "never", "dont", "avoid", "without"}
	padding   = []string{"a", "an", "the", "always", "please"}
	noQuotes  = strings.NewReplacer("'", "", "’", "")
)

func wordingOf(text string) wording {
	var w wording
	previous := ""
	for _, word := range strings.FieldsFunc(noQuotes.Replace(strings.ToLower(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !slices.Contains(padding, word) {
			w.pairs, previous = append(w.pairs, previous+" "+word), word
			w.negated = w.negated || slices.Contains(negations, word)
		}
	}
	slices.Sort(w.pairs)
	w.pairs = slices.Compact(w.pairs)
	return w
}

func (w wording) resembles(other wording) bool {
	shared := 0
	for _, pair := range w.pairs {
		if _, found := slices.BinarySearch(other.pairs, pair); found {
			shared++
		}
	}
	return w.negated == other.negated && float64(shared) > sameAbove*float64(len(w.pairs)+len(other.pairs)-shared)
}
