// Package lease is the grantor's side of the one protocol by which issues share
// places, money and turns to merge. It is pure, and its types are workflow state.
package lease

import "slices"

// maxQueue keeps a table within one payload. Whoever does not fit asks again later.
const maxQueue = 2000

// Entry is one holder's lease or place in the queue.
type Entry struct {
	// Holder and Run name the workflow execution whose end frees the lease.
	Holder string `json:"holder"`
	Run    string `json:"run"`
	// Key tells a repeated ask from a new one. A holder has one entry, so a new ask replaces the old.
	Key      string  `json:"key,omitempty"`
	Priority int     `json:"priority,omitempty"`
	Want     float64 `json:"want,omitempty"`
	Amount   float64 `json:"amount,omitempty"`
	// Head is the commit that the holder of a turn will merge.
	Head string `json:"head,omitempty"`
}

// Admit says whether the entry can be granted beside those held, and how much it gets.
type Admit func(entry Entry, held []Entry) (amount float64, ok bool)

// Table holds the leases and the queue for them: by priority, then first come.
type Table struct {
	Held  []Entry `json:"held,omitempty"`
	Queue []Entry `json:"queue,omitempty"`
}

func indexOf(entries []Entry, holder string) int {
	return slices.IndexFunc(entries, func(e Entry) bool { return e.Holder == holder })
}

// Ask enters a holder, or refreshes its entry. Promote then grants what it can.
func (t *Table) Ask(entry Entry) {
	if i := indexOf(t.Held, entry.Holder); i >= 0 && t.Held[i].Key == entry.Key {
		t.Held[i].Run, t.Held[i].Head = entry.Run, entry.Head
		return
	}
	if i := indexOf(t.Queue, entry.Holder); i >= 0 && t.Queue[i].Priority == entry.Priority {
		t.Queue[i] = entry
		return
	}
	t.Release(entry.Holder)
	at := slices.IndexFunc(t.Queue, func(e Entry) bool { return e.Priority > entry.Priority })
	if at < 0 {
		at = len(t.Queue)
	}
	t.Queue = slices.Insert(t.Queue, at, entry)
	t.Queue = t.Queue[:min(len(t.Queue), maxQueue)]
}

// Release removes a holder, whether it holds or waits.
func (t *Table) Release(holder string) {
	is := func(e Entry) bool { return e.Holder == holder }
	t.Held, t.Queue = slices.DeleteFunc(t.Held, is), slices.DeleteFunc(t.Queue, is)
}

// Reclaim removes a lease whose run has closed, unless a later run has asked for it since.
func (t *Table) Reclaim(closed Entry) {
	t.Held = slices.DeleteFunc(t.Held, func(e Entry) bool { return e.Holder == closed.Holder && e.Run == closed.Run })
}

// Promote grants from the head of the queue for as long as admit allows, and returns the new holders.
func (t *Table) Promote(admit Admit) []Entry {
	var granted []Entry
	for len(t.Queue) > 0 {
		entry := t.Queue[0]
		amount, ok := admit(entry, t.Held)
		if !ok {
			break
		}
		entry.Amount = amount
		t.Queue, t.Held, granted = t.Queue[1:], append(t.Held, entry), append(granted, entry)
	}
	return granted
}

// Requeue takes back a holder's lease, and queues it ahead of others of its priority.
func (t *Table) Requeue(holder string) {
	entry, held := t.Lease(holder)
	if !held {
		return
	}
	t.Release(holder)
	at, _ := slices.BinarySearchFunc(t.Queue, entry, func(a, b Entry) int { return a.Priority - b.Priority })
	t.Queue = slices.Insert(t.Queue, at, entry)
}

// Lease returns what a holder has been granted.
func (t *Table) Lease(holder string) (Entry, bool) {
	if i := indexOf(t.Held, holder); i >= 0 {
		return t.Held[i], true
	}
	return Entry{}, false
}

// Position says how many wait before a holder that has no lease. For one that did not fit, that is all of them.
func (t *Table) Position(holder string) int {
	if i := indexOf(t.Queue, holder); i >= 0 {
		return i
	}
	return len(t.Queue)
}

// UpTo admits a fixed number of holders.
func UpTo(n int) Admit {
	return func(_ Entry, held []Entry) (float64, bool) { return 0, len(held) < n }
}
