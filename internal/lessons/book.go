// Package lessons keeps a repository's tips and scores them by what happened
// when they were used. A Book is the JSON state of a workflow, so everything
// here is deterministic: no I/O, no clock, no map.
package lessons

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// Bounds that keep a full Book well inside one Temporal payload.
const (
	MaxTips = 100
	// MaxTextLength is in characters.
	MaxTextLength = 500
	MaxPaths      = 8
	// MaxNameBytes bounds a path, a category, a source and an input.
	MaxNameBytes = 200
)

// ErrInvalid marks a tip that is refused.
var ErrInvalid = errors.New("invalid tip")

// Book holds one repository's lessons. The zero value is an empty book.
type Book struct {
	Tips   []Tip `json:"tips,omitempty"` // oldest first
	LastID int   `json:"last_id,omitempty"`

	Overall    Tally          `json:"overall"`
	Categories []Tally        `json:"categories,omitempty"` // least recently used first
	Recorded   []string       `json:"recorded,omitempty"`   // digests of the latest outcomes' keys
	Inputs     []MissingInput `json:"inputs,omitempty"`     // least recently missed first
}

// Tip is a short piece of advice for agents.
type Tip struct {
	// ID is never used again, even after the tip is gone.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Paths are globs, files or directories. None means everywhere.
	Paths []string `json:"paths,omitempty"`
	// Category is the label of the issues that the tip is for. Empty means all.
	Category string `json:"category,omitempty"`
	// Source is the issue or person that the tip came from.
	Source     string    `json:"source,omitempty"`
	Added      time.Time `json:"added"`
	Retrievals int       `json:"retrievals"`
	// Credit is the sum over all retrievals.
	Credit float64 `json:"credit"`
}

// Add stores a tip with draft's text, paths, category and source, and returns
// it. A repeat returns the tip that is already there. A full book first drops
// its poorest tip.
func (b *Book) Add(draft Tip, now time.Time) (Tip, error) {
	tip := Tip{
		Text:     oneLine(draft.Text),
		Paths:    cleanPaths(draft.Paths),
		Category: cleanCategory(draft.Category),
		Source:   clip(oneLine(draft.Source)),
		Added:    now.UTC(),
	}
	if err := tip.validate(); err != nil {
		return Tip{}, err
	}
	for _, known := range b.Tips {
		if strings.EqualFold(known.Text, tip.Text) && known.Category == tip.Category && slices.Equal(known.Paths, tip.Paths) {
			return known, nil
		}
	}
	if len(b.Tips) >= MaxTips {
		// Of equally poor tips, MinFunc picks the oldest.
		b.Remove(slices.MinFunc(b.Tips, func(x, y Tip) int { return cmp.Compare(b.Score(x), b.Score(y)) }).ID)
	}
	b.LastID++
	tip.ID = fmt.Sprintf("L%d", b.LastID)
	b.Tips = append(b.Tips, tip)
	return tip, nil
}

// Remove drops a tip, and reports whether it was there.
func (b *Book) Remove(id string) bool {
	before := len(b.Tips)
	b.Tips = slices.DeleteFunc(b.Tips, func(t Tip) bool { return strings.EqualFold(t.ID, id) })
	return len(b.Tips) < before
}

// Relevant returns up to n tips for work on these paths in these categories: the
// most closely scoped first, then the best scored, then the newest. What isn't
// known yet, such as the paths before there is a plan, rules no tip out.
func (b *Book) Relevant(paths []string, categories []string, n int) []Tip {
	type candidate struct {
		tip Tip
		fit int
	}
	categories = cleanCategories(categories)
	var candidates []candidate
	for _, tip := range slices.Backward(b.Tips) {
		byPath, pathFits := scopeFit(len(tip.Paths) > 0, len(paths) > 0, slices.ContainsFunc(paths, tip.covers))
		byCategory, categoryFits := scopeFit(tip.Category != "", len(categories) > 0, slices.Contains(categories, tip.Category))
		if pathFits && categoryFits {
			candidates = append(candidates, candidate{tip, byPath + byCategory})
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.fit, x.fit), cmp.Compare(b.Score(y.tip), b.Score(x.tip)))
	})
	var tips []Tip
	for _, c := range candidates[:min(max(n, 0), len(candidates))] {
		tips = append(tips, c.tip)
	}
	return tips
}

// scopeFit ranks a scope that matches above none, and none above one that can't be checked.
func scopeFit(scoped, known, matches bool) (rank int, fits bool) {
	switch {
	case !scoped:
		return 0, true
	case !known:
		return -1, true
	}
	return 1, matches
}

func (t Tip) covers(path string) bool {
	return slices.ContainsFunc(t.Paths, func(scope string) bool {
		// A folder may be named like a glob, as app/[id] is.
		return strings.HasPrefix(path+"/", scope+"/") || doublestar.MatchUnvalidated(scope, path) || doublestar.MatchUnvalidated(scope+"/**", path)
	})
}

// maxWildcards bounds the work of matching a glob that an agent may have written.
const maxWildcards = 6

func (t Tip) validate() error {
	if length := utf8.RuneCountInString(t.Text); length == 0 || length > MaxTextLength {
		return fmt.Errorf("%w: its text has %d characters; write 1 to %d", ErrInvalid, length, MaxTextLength)
	}
	if len(t.Paths) > MaxPaths {
		return fmt.Errorf("%w: it has %d paths; name at most %d, or their directory", ErrInvalid, len(t.Paths), MaxPaths)
	}
	for _, path := range t.Paths {
		if len(path) > MaxNameBytes || strings.Count(path, "*")+strings.Count(path, "{") > maxWildcards || !doublestar.ValidatePattern(path) {
			return fmt.Errorf("%w: path %q must be a valid glob of at most %d bytes and %d wildcards", ErrInvalid, clip(path), MaxNameBytes, maxWildcards)
		}
	}
	return nil
}

// oneLine keeps a tip from posing as another section of a prompt.
func oneLine(text string) string {
	breaks := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), breaks), " ")
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), MaxNameBytes)], "") }

// cleanCategory also takes a label as a report writes it.
func cleanCategory(category string) string {
	return clip(strings.TrimPrefix(strings.ToLower(oneLine(category)), "label:"))
}

func cleanCategories(categories []string) []string {
	var clean []string
	for _, category := range categories {
		if category = cleanCategory(category); category != "" && !slices.Contains(clean, category) {
			clean = append(clean, category)
		}
	}
	return clean
}

func cleanPaths(paths []string) []string {
	var clean []string
	for _, path := range paths {
		if path = strings.Trim(strings.TrimPrefix(oneLine(path), "./"), "/"); path != "" && path != "." {
			clean = append(clean, path)
		}
	}
	slices.Sort(clean)
	return slices.Compact(clean)
}

// keepLast appends to a list that forgets its oldest entries past limit.
func keepLast[T any](list []T, entry T, limit int) []T {
	list = append(list, entry)
	return list[max(len(list)-limit, 0):]
}
