package lease_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/lease"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, can choose another
	os.Exit(m.Run())
}

var anyHolder = rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f"})

func holders(entries []lease.Entry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Holder)
	}
	return names
}

func TestPlacesNeverPassTheCapAndNoneIsWasted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 4).Draw(t, "limit")
		var table lease.Table
		wanting := map[string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				entry := lease.Entry{Holder: anyHolder.Draw(t, "holder"), Priority: rapid.IntRange(-2, 0).Draw(t, "priority")}
				_, held := table.Lease(entry.Holder)
				table.Ask(entry)
				_, still := table.Lease(entry.Holder)
				require.Equal(t, held, still, "asking again changed what is held")
				wanting[entry.Holder] = true
			},
			"release": func(t *rapid.T) {
				holder := anyHolder.Draw(t, "holder")
				table.Release(holder)
				delete(wanting, holder)
			},
			"requeue": func(t *rapid.T) {
				holder := anyHolder.Draw(t, "holder")
				table.Requeue(holder)
				require.NotContains(t, holders(table.Held), holder)
			},
			"": func(t *rapid.T) {
				require.True(t, slices.IsSortedFunc(table.Queue, func(a, b lease.Entry) int { return a.Priority - b.Priority }), "%v", table.Queue)
				table.Promote(lease.UpTo(limit))
				require.Len(t, table.Held, min(limit, len(wanting)))
				all := holders(slices.Concat(table.Held, table.Queue))
				require.Len(t, all, len(wanting))
				for holder := range wanting {
					require.Contains(t, all, holder)
				}
			},
		})
	})
}

func TestEqualPrioritiesAreServedInOrderOfFirstAsking(t *testing.T) {
	var table lease.Table
	for _, entry := range []lease.Entry{{Holder: "a"}, {Holder: "b"}, {Holder: "urgent", Priority: -1}, {Holder: "a"}} {
		table.Ask(entry)
	}
	assert.Equal(t, []string{"urgent", "a", "b"}, holders(table.Promote(lease.UpTo(3))))
}

func TestReclaimingSparesALaterRunsLease(t *testing.T) {
	var table lease.Table
	old, later := lease.Entry{Holder: "a", Run: "old"}, lease.Entry{Holder: "a", Run: "later"}
	table.Ask(old)
	table.Promote(lease.UpTo(1))
	table.Ask(later)

	table.Reclaim(old)
	assert.Len(t, table.Held, 1)
	table.Reclaim(later)
	assert.Empty(t, table.Held)
}

func TestParallelSpendersPassTheDailyCapByOneCallEachAtMost(t *testing.T) {
	const call, rounding = 0.25, 1e-6
	rapid.Check(t, func(t *rapid.T) {
		var table lease.Table
		purse := lease.Purse{DailyUSD: rapid.Float64Range(0.5, 30).Draw(t, "daily")}
		totals, overshot, asks := map[string]float64{}, map[string]bool{}, 0
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				asks++
				table.Ask(lease.Entry{Holder: anyHolder.Draw(t, "holder"), Key: fmt.Sprint(asks), Want: rapid.Float64Range(0.01, 20).Draw(t, "want")})
			},
			"spend": func(t *rapid.T) {
				if len(table.Held) == 0 {
					return
				}
				entry := rapid.SampledFrom(table.Held).Draw(t, "entry")
				totals[entry.Holder] += rapid.Float64Range(0, entry.Amount+call).Draw(t, "spent")
				overshot[entry.Holder] = true
				for range rapid.IntRange(1, 3).Draw(t, "deliveries") {
					purse.Settle(entry.Holder, totals[entry.Holder], 0)
				}
				table.Release(entry.Holder)
			},
			"": func(t *rapid.T) {
				granted := table.Promote(purse.Admit)
				var spent, reserved float64
				for _, total := range totals {
					spent += total
				}
				for _, entry := range table.Held {
					require.Positive(t, entry.Amount)
					require.LessOrEqual(t, entry.Amount, entry.Want)
					reserved += entry.Amount
				}
				require.InDelta(t, spent, purse.SpentUSD, rounding)
				require.LessOrEqual(t, spent, purse.DailyUSD+call*float64(len(overshot))+rounding)
				if len(granted) > 0 {
					require.LessOrEqual(t, spent+reserved, purse.DailyUSD+rounding)
				}
				require.False(t, len(table.Queue) > 0 && len(table.Held) == 0 && !purse.Exhausted(), "money is left, and nobody gets it")
			},
		})
	})
}

func TestANewDayForgetsItsSpendingButNotARunsTotal(t *testing.T) {
	purse := lease.Purse{DailyUSD: 5}
	purse.Advance(time.Date(2030, 1, 3, 0, 30, 0, 0, time.FixedZone("east", 3600)))
	purse.Settle("run", 5, 0)
	require.True(t, purse.Exhausted())
	require.Equal(t, time.Date(2030, 1, 3, 0, 0, 0, 0, time.UTC), purse.Tomorrow())

	purse.Advance(purse.Tomorrow())
	assert.InDelta(t, 5, purse.Settle("run", 1, 0), 0, "a reset run is told its real total")
	purse.Settle("run", 7, 5)
	purse.Settle("forgotten", 4, 3)
	assert.InDelta(t, 3, purse.SpentUSD, 0)
}
