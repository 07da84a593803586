package lessons

import (
	"cmp"
	"slices"
	"strings"
)

const (
	upFrontAfter = 2
	maxUpFront   = 10
	maxInputs    = 100
	// maxIssues is how many issues are remembered for each input.
	maxIssues = 20
)

// MissingInput is a file or gate that agents needed and weren't given.
type MissingInput struct {
	Input string `json:"input"`
	// Issues are the numbers of the latest issues in which it was missing.
	Issues []int `json:"issues"`
}

func (m MissingInput) upFront() bool { return len(m.Issues) >= upFrontAfter }

// Missing notes that an issue lacked an input. An issue counts once, however
// often it says so. An empty or overlong name is ignored.
func (b *Book) Missing(input string, issue int) {
	entry := MissingInput{Input: cleanInput(input)}
	if entry.Input == "" || len(entry.Input) > MaxNameBytes {
		return
	}
	i := slices.IndexFunc(b.Inputs, func(m MissingInput) bool { return m.Input == entry.Input })
	switch {
	case i >= 0 && slices.Contains(b.Inputs[i].Issues, issue):
		return
	case i >= 0:
		entry = b.Inputs[i]
	case len(b.Inputs) >= maxInputs:
		// A run of one-off inputs must not push out those that have proved needed.
		i = max(slices.IndexFunc(b.Inputs, func(m MissingInput) bool { return !m.upFront() }), 0)
	}
	if i >= 0 {
		b.Inputs = slices.Delete(b.Inputs, i, i+1)
	}
	entry.Issues = keepLast(entry.Issues, issue, maxIssues)
	b.Inputs = append(b.Inputs, entry)
}

// Forget drops what is known of a missing input, and reports whether there was anything.
func (b *Book) Forget(input string) bool {
	before := len(b.Inputs)
	b.Inputs = slices.DeleteFunc(b.Inputs, func(m MissingInput) bool { return m.Input == cleanInput(input) })
	return len(b.Inputs) < before
}

func cleanInput(input string) string { return strings.TrimPrefix(oneLine(input), "./") }

// UpFront lists the inputs that two or more issues lacked: the ten most often missed, in that order.
func (b *Book) UpFront() []string {
	var names []string
	for _, m := range slices.SortedFunc(slices.Values(b.Inputs), func(x, y MissingInput) int {
		return cmp.Or(cmp.Compare(len(y.Issues), len(x.Issues)), cmp.Compare(x.Input, y.Input))
	}) {
		if m.upFront() && len(names) < maxUpFront {
			names = append(names, m.Input)
		}
	}
	return names
}
