package lessons

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func add(t *testing.T, b *Book, text, category string, paths ...string) string {
	tip, err := b.Add(Tip{Text: text, Category: category, Paths: paths}, now)
	require.NoError(t, err)
	return tip.ID
}

func fail(b *Book, id string, times int) {
	for i := range times {
		b.Record(Outcome{Key: fmt.Sprint(id, "/", i), Categories: []string{"other"}, Retrieved: []string{id}})
	}
}

func ids(tips []Tip) (out []string) {
	for _, tip := range tips {
		out = append(out, tip.ID)
	}
	return out
}

func TestScore(t *testing.T) {
	var b Book
	tip := []string{add(t, &b, "Run the generator", "Bug")}
	require.InDelta(t, untriedRate, b.Score(b.Tips[0]), 1e-9)
	for i, o := range []Outcome{{Passed: true, Followed: tip}, {Passed: true}, {Passed: true}, {Followed: tip}} {
		o.Key, o.Categories, o.Retrieved = fmt.Sprint(i), []string{"api", "bug", "Bug"}, tip
		require.True(t, b.Record(o))
		require.False(t, b.Record(o))
	}
	require.InDelta(t, 0.75, b.Score(b.Tips[0]), 1e-9, "the category's rate stands in")
	b.Record(Outcome{Key: "fifth", Retrieved: tip, Followed: tip, Passed: true})
	require.InDelta(t, (1+0.3+0.3+0+1)/5, b.Score(b.Tips[0]), 1e-9)
}

func TestAddRefusesAndEvicts(t *testing.T) {
	var b Book
	for _, bad := range []Tip{{Text: " \n"}, {Text: strings.Repeat("é", MaxTextLength+1)}, {Text: "x", Paths: []string{"["}}, {Text: "x", Paths: strings.Split("abcdefghi", "")}} {
		_, err := b.Add(bad, now)
		require.ErrorIs(t, err, ErrInvalid)
	}
	for i := range MaxTips {
		add(t, &b, fmt.Sprint("tip ", i), "bug")
	}
	require.Equal(t, "L8", add(t, &b, "TIP\n7", "bug"))
	fail(&b, "L50", MinRetrievals)
	require.Equal(t, "L101", add(t, &b, "one more", "bug"))
	require.Len(t, b.Tips, MaxTips)
	require.False(t, b.Remove("L50"))
	require.True(t, b.Remove("l1"))
}

func TestRelevant(t *testing.T) {
	var b Book
	general, poor := add(t, &b, "general", ""), add(t, &b, "poor", "")
	api, both := add(t, &b, "api", "", "./api/"), add(t, &b, "both", "bug", "**/*.go")
	add(t, &b, "elsewhere", "", "apiary")
	add(t, &b, "other category", "docs", "api")
	fail(&b, poor, MinRetrievals)
	b.Record(Outcome{Key: "pass", Passed: true})
	require.Equal(t, []string{both, api, general, poor}, ids(b.Relevant([]string{"api/v1/a.go"}, []string{"urgent", "label:BUG"}, 9)))
	require.Equal(t, []string{general}, ids(b.Relevant(nil, nil, 1)))
}

func TestConsolidate(t *testing.T) {
	var b Book
	first := add(t, &b, "Run make generate after editing the schema.", "", "api")
	again := add(t, &b, "Always run `make generate` after editing a schema", "", "db")
	opposite := add(t, &b, "Run make generate after editing the schema? Never.", "")
	poor, young := add(t, &b, "Use sleeps", ""), add(t, &b, "Use retries", "")
	fail(&b, again, 2)
	fail(&b, poor, MinRetrievals)
	fail(&b, young, MinRetrievals-1)
	require.Equal(t, Consolidation{Merged: []string{again}, Retired: []string{poor}}, b.Consolidate())
	require.Equal(t, []string{first, opposite, young}, ids(b.Tips))
	require.Equal(t, []string{"api", "db"}, b.Tips[0].Paths)
	require.Equal(t, 2, b.Tips[0].Retrievals)
}

func TestInputMissingInTwoIssuesIsGivenUpFront(t *testing.T) {
	var b Book
	b.Missing("SPEC.md", 1)
	b.Missing("SPEC.md", 1)
	require.Empty(t, b.UpFront())
	b.Missing("./SPEC.md", 2)
	for i := range 2 * maxInputs {
		b.Missing(fmt.Sprint("once-", i), 3)
	}
	require.Equal(t, []string{"SPEC.md"}, b.UpFront())
	require.Len(t, b.Inputs, maxInputs)
	require.True(t, b.Forget("./SPEC.md"))
	require.Empty(t, b.UpFront())

	for i := range 2 * maxUpFront {
		b.Missing(fmt.Sprint("twice-", i), 4)
		b.Missing(fmt.Sprint("twice-", i), 5)
	}
	require.Len(t, b.UpFront(), maxUpFront)
}

func TestScopeOf(t *testing.T) {
	var deep, wide []string
	for i := range MaxPaths + 1 {
		deep, wide = append(deep, fmt.Sprintf("api/v%d/a.go", i)), append(wide, fmt.Sprintf("p%d/a.go", i))
	}
	require.Equal(t, []string{"api/v1", "db"}, ScopeOf([]string{"README.md", "api/v1/a.go", "api/v1/b.go", "db/c.sql"}))
	require.Equal(t, []string{"api"}, ScopeOf(deep))
	require.Empty(t, ScopeOf(wide))

	var b Book
	page := []string{"app/[id]/page.tsx"}
	id := add(t, &b, "Await the params", "", ScopeOf(page)...)
	require.Equal(t, []string{id}, ids(b.Relevant(page, nil, 1)))
}

// A workflow that continues as new must behave like one that doesn't.
func TestBookIsUnchangedByJSON(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "b c", "B c!", "d/**", "\xff<"})
	someIDs := rapid.SliceOfN(rapid.SampledFrom([]string{"L1", "L2", "L3"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		var kept, restored Book
		for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
			text, category, action := word.Draw(t, "text"), word.Draw(t, "category"), rapid.IntRange(0, 3).Draw(t, "action")
			outcome := Outcome{fmt.Sprint(step / 2), []string{category}, someIDs.Draw(t, "retrieved"), someIDs.Draw(t, "followed"), rapid.Bool().Draw(t, "passed")}
			for _, b := range []*Book{&kept, &restored} {
				switch action {
				case 0:
					_, _ = b.Add(Tip{Text: text, Category: category, Paths: []string{category}}, now)
				case 1:
					b.Record(outcome)
				case 2:
					b.Consolidate()
				default:
					b.Missing(text, step%3)
				}
			}
			data, err := json.Marshal(restored)
			require.NoError(t, err)
			restored = Book{}
			require.NoError(t, json.Unmarshal(data, &restored))
			require.Equal(t, kept, restored)
			for _, tip := range kept.Tips {
				require.InDelta(t, 0.5, kept.Score(tip), 0.5)
			}
		}
	})
}
