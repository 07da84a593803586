package lease

import "slices"

// Horizon is how many places of a lane are told what is ahead of them. It bounds the gating that one failure wastes.
const Horizon = 16

// Line is the front of a lane, in the order in which it will merge.
type Line []Entry

// Line returns a copy of the front of the table.
func (t *Table) Line() Line {
	line := slices.Concat(t.Held, t.Queue[:min(len(t.Queue), Horizon)])
	return line[:min(len(line), Horizon)]
}

// Ahead lists the heads that will merge before a holder's. It is empty beyond the horizon.
func (l Line) Ahead(holder string) []string {
	var heads []string
	for _, entry := range l[:max(0, indexOf(l, holder))] {
		heads = append(heads, entry.Head)
	}
	return heads
}

// Without is the line once a holder has merged.
func (l Line) Without(holder string) Line {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return e.Holder == holder })
}

// Surprised lists those who have something else ahead of them than they had in the expected line.
func (l Line) Surprised(expected Line) []Entry {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return slices.Equal(l.Ahead(e.Holder), expected.Ahead(e.Holder)) })
}
