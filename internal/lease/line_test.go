package lease

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALineTellsThoseWhoseGuessHasChanged(t *testing.T) {
	entry := func(n int) Entry { return Entry{Holder: fmt.Sprint(n), Head: fmt.Sprint("head-", n)} }
	surprised := func(merged string, change func(*Table)) (holders []string) {
		var table Table
		for n := range Horizon + 2 {
			table.Ask(entry(n))
		}
		table.Promote(UpTo(1))
		assert.Equal(t, []string{"head-0", "head-1"}, table.Line().Ahead("2"))
		assert.Empty(t, table.Line().Ahead(fmt.Sprint(Horizon)))
		expected := table.Line().Without(merged)
		change(&table)
		table.Promote(UpTo(1))
		for _, e := range table.Line().Surprised(expected) {
			holders = append(holders, e.Holder)
		}
		return holders
	}
	assert.Equal(t, []string{"16"}, surprised("0", func(t *Table) { t.Release("0") }), "a merge surprises only the one who comes into view")
	assert.Len(t, surprised("", func(t *Table) { t.Release("0") }), Horizon)
	assert.Equal(t, []string{"14", "15", "16"}, surprised("", func(t *Table) { t.Release("13") }))
	assert.Equal(t, []string{"15"}, surprised("", func(t *Table) { t.Ask(Entry{Holder: "14", Head: "pushed"}) }))
	assert.Empty(t, surprised("", func(t *Table) { t.Ask(entry(3)) }))
}
