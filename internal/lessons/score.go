package lessons

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

const (
	// MinRetrievals is how often a tip is used before its own record counts.
	MinRetrievals = 5

	creditFollowed = 1.0
	creditIgnored  = 0.3
	// untriedRate stands in for a category that has no outcome yet.
	untriedRate = 0.5

	maxCategories = 100
	maxRecorded   = 1000
)

// Outcome is what came of one attempt.
type Outcome struct {
	// Key identifies the attempt, so that reporting it twice counts once.
	Key        string   `json:"key"`
	Categories []string `json:"categories,omitempty"`
	// Retrieved are the ids of the tips in the prompt, and Followed those of
	// them that the agent acted on.
	Retrieved []string `json:"retrieved,omitempty"`
	Followed  []string `json:"followed,omitempty"`
	Passed    bool     `json:"passed"`
}

// Tally counts a category's outcomes.
type Tally struct {
	Category string `json:"category,omitempty"`
	Outcomes int    `json:"outcomes"`
	Passed   int    `json:"passed"`
}

func (t *Tally) count(passed bool) {
	t.Outcomes++
	if passed {
		t.Passed++
	}
}

// Record credits each retrieved tip: 1 if it was followed and the attempt
// passed, 0.3 if it passed anyway, and 0 if it failed. It reports false, and
// changes nothing, if the key is among the last thousand recorded.
func (b *Book) Record(o Outcome) bool {
	sum := sha256.Sum256([]byte(o.Key))
	key := hex.EncodeToString(sum[:8])
	if slices.Contains(b.Recorded, key) {
		return false
	}
	b.Recorded = keepLast(b.Recorded, key, maxRecorded)

	b.Overall.count(o.Passed)
	for _, category := range cleanCategories(o.Categories) {
		tally := Tally{Category: category}
		if i := b.categoryIndex(tally.Category); i >= 0 {
			tally = b.Categories[i]
			b.Categories = slices.Delete(b.Categories, i, i+1)
		}
		tally.count(o.Passed)
		b.Categories = keepLast(b.Categories, tally, maxCategories)
	}

	for i := range b.Tips {
		tip := &b.Tips[i]
		isTip := func(id string) bool { return strings.EqualFold(id, tip.ID) }
		if !slices.ContainsFunc(o.Retrieved, isTip) {
			continue
		}
		tip.Retrievals++
		switch {
		case o.Passed && slices.ContainsFunc(o.Followed, isTip):
			tip.Credit += creditFollowed
		case o.Passed:
			tip.Credit += creditIgnored
		}
	}
	return true
}

// Score is a tip's mean credit, from 0 to 1. Under MinRetrievals its category's
// success rate stands in, which for a tip with no category is that of all outcomes.
func (b *Book) Score(t Tip) float64 {
	if t.Retrievals >= MinRetrievals {
		return t.Credit / float64(t.Retrievals)
	}
	tally := b.Overall
	if t.Category != "" {
		tally = Tally{}
		if i := b.categoryIndex(t.Category); i >= 0 {
			tally = b.Categories[i]
		}
	}
	if tally.Outcomes == 0 {
		return untriedRate
	}
	return float64(tally.Passed) / float64(tally.Outcomes)
}

func (b *Book) categoryIndex(category string) int {
	return slices.IndexFunc(b.Categories, func(t Tally) bool { return t.Category == category })
}
