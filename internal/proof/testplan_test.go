package proof

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	goHeader = "package calc\n\nimport \"testing\"\n\n"
	testAdd  = "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n"
	testSub  = "func TestSub(t *testing.T) {\n\tif Sub(3, 2) != 1 {\n\t\tt.Fatal(\"wrong difference\")\n\t}\n}\n"
	testSlow = "// TestSlow is slow.\nfunc TestSlow(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}\n"
	goTests  = goHeader + testAdd + testSub
)

func texts(weakened []Weakening) string {
	var all []string
	for _, w := range weakened {
		all = append(all, w.Text)
	}
	return strings.Join(all, " ")
}

func TestPlanTests(t *testing.T) {
	t.Parallel()
	const old = "calc_test.go"
	f := newFixture(t, files{"calc.go": "package calc\n", old: goTests})
	replaced := func(from, to string) files { return files{old: strings.Replace(goTests, from, to, 1)} }
	for name, tc := range map[string]struct {
		edits    files
		newTests string
		restores bool
		weakened string
	}{
		"no test":         {edits: files{"calc.go": "package calc // better\n"}},
		"renamed file":    {edits: files{old: deleted, "sum_test.go": goTests}},
		"moved package":   {edits: files{old: deleted, "sum/calc_test.go": strings.Replace(goTests, "calc", "sum", 1)}},
		"new file":        {edits: files{"slow_test.go": goHeader + testSlow}, newTests: "slow_test.go", restores: true},
		"appended":        {edits: files{old: goTests + testSlow}, newTests: old},
		"inserted":        {edits: files{old: goHeader + testAdd + testSlow + testSub}, newTests: old},
		"updated":         {edits: replaced("!= 3", "!= 4"), newTests: old, restores: true},
		"early return":    {edits: replaced("\tif Add", "\treturn\n\tif Add"), newTests: old, restores: true},
		"new TestMain":    {edits: files{old: goTests + "func TestMain(*testing.M) {}\n"}, newTests: old, restores: true},
		"renamed test":    {edits: replaced("TestAdd", "TestSum"), newTests: old, restores: true},
		"split in two":    {edits: files{old: goHeader + testAdd, "sub_test.go": goHeader + testSub}, newTests: old + " sub_test.go", restores: true},
		"deleted file":    {edits: files{old: deleted}, restores: true, weakened: `The test file "calc_test.go" was deleted.`},
		"renamed away":    {edits: files{old: deleted, old + ".off": goTests}, restores: true, weakened: `The test file "calc_test.go" was deleted.`},
		"removed test":    {edits: files{old: goHeader + testAdd}, newTests: old, restores: true, weakened: `The test "TestSub" was removed from "calc_test.go".`},
		"made a helper":   {edits: replaced("TestAdd", "oldAdd"), newTests: old, restores: true, weakened: `The test "TestAdd" was removed from "calc_test.go".`},
		"skipped":         {edits: replaced("\tif Sub", "\tt.Skip()\n\tif Sub"), newTests: old, restores: true, weakened: `A skip was added to "TestSub" in "calc_test.go".`},
		"left out by tag": {edits: files{old: "//go:build never\n\n" + goTests}, newTests: old, restores: true, weakened: `A skip or a build constraint was added to "calc_test.go".`},
	} {
		plan, err := PlanTests(t.Context(), f.repo, f.base, f.commit(f.base, tc.edits), []string{"**/*_test.go"})
		require.NoError(t, err)
		assert.Equal(t, tc.newTests, strings.Join(plan.NewTests, " "), name)
		assert.Equal(t, tc.newTests != "", plan.BaseWithNewTests != "", name)
		assert.Equal(t, tc.restores, plan.ChangeWithBaseTests != "", name)
		assert.Equal(t, tc.weakened, texts(plan.Weakened), name)
	}
}

func TestPlannedTrees(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"calc.go": "old", "calc_test.go": goTests, "slow_test.go": goHeader + testSlow})
	move := files{"slow_test.go": deleted, "lazy_test.go": goHeader + testSlow}
	split := files{"calc_test.go": goHeader + testAdd, "sub_test.go": "package calc\n" + testSub}
	code := files{"calc.go": "new"}
	moved := f.commit(f.base, move)
	tests := f.commit(moved, split)

	plan, err := PlanTests(t.Context(), f.repo, f.base, f.commit(tests, code), []string{"*_test.go"})

	require.NoError(t, err)
	assert.Equal(t, f.rev(tests, "^{tree}"), plan.BaseWithNewTests)
	assert.Equal(t, f.rev(f.commit(moved, code), "^{tree}"), plan.ChangeWithBaseTests)
	assert.Equal(t, []string{"calc_test.go"}, plan.Restored)
}

func TestWeakeningInOtherLanguages(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ test, skipped string }{
		{"def test_add():\n    assert add(1, 2) == 3\n", "@pytest.mark.skip(reason='x')\ndef test_add():\n    assert add(1, 2) == 3\n"},
		{"class T(TestCase):\n  def test_add(self):\n    check()\n", "class T(TestCase):\n  @unittest.skip('x')\n  def test_add(self):\n    check()\n"},
		{"it('test_add', () => {\r\n  check()\r\n})\r\n", "it.skip('test_add', () => {\n  check()\n})\n"},
		{"test(\"test_add\", () => {})\n", "test(\"test_add\", { skip: true }, () => {})\n"},
		{"it(`test_add`, () => {})\n", "xit(`test_add`, () => {})\n"},
		{"#[test]\nfn test_add() {\n}\n", "#[test]\n#[ignore]\nfn test_add() {\n}\n"},
		{"@Test\npublic void test_add() {\n}\n", "@Disabled @Test public void test_add() {\n}\n"},
		{"@test \"test_add\" {\n  check\n}\n", "@test \"test_add\" {\n  skip\n  check\n}\n"},
	} {
		compare := func(now string) string {
			return texts(weakenings([]testFile{{oldPath: "f", path: "f", old: parseSource(tc.test), new: parseSource(now)}}))
		}
		assert.Equal(t, `A skip was added to "test_add" in "f".`, compare(tc.skipped))
		assert.Equal(t, `The test "test_add" was removed from "f".`, compare(""), tc.test)
		assert.Empty(t, compare(tc.test+strings.ReplaceAll(tc.skipped, "test_add", "test_new")))
		assert.Contains(t, compare(tc.test+"it.only('mine', () => {})\n"), "the only one to run")
	}
}

func FuzzParseSource(f *testing.F) {
	for _, seed := range []string{goTests, "@Test\n", "#[test] fn a() {}", "it('a', () => {})", ""} {
		f.Add(seed, testSlow)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		one, other := parseSource(a), parseSource(b)
		assert.Empty(t, weakenings([]testFile{{oldPath: "f", path: "f", old: one, new: one}}))
		assert.True(t, one.extends(one))
		if one.extends(other) {
			assert.GreaterOrEqual(t, len(one.lines), len(other.lines))
		}
	})
}
