package proof

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const calc = "\uFEFFfunc Add(a, b int) int {\r\n\treturn a + b\r\n}\r\n"

func TestCheckEvidence(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"src/calc é.go": calc, "VERSION": "1.2\n"})
	const path, quote = "src/calc é.go", "return a + b"
	blob := f.rev(f.base, ":"+path)
	f.origin.Link("link", path)
	tree := f.commit(f.base, nil)
	check := func(evidence Evidence) Report {
		report, err := CheckEvidence(t.Context(), f.repo, tree, []Evidence{evidence})
		require.NoError(t, err)
		return report
	}

	for _, honest := range []Evidence{
		{path, quote, string(blob)},
		{path, quote, " " + strings.ToUpper(string(blob[:7]))},
		{"./" + path, "func Add(a,b int) int {\n    return a+b\n}", ""},
		{"/workspace/" + path, quote, ""},
		{"/var/lib/drover/attempt-1/work/" + path, quote, ""},
	} {
		assert.Equal(t, Report{Manifest: []ManifestEntry{{Path: path, Blob: blob, Quote: honest.Quote}}}, check(honest))
	}
	assert.Empty(t, check(Evidence{Path: "VERSION", Quote: "1.2"}).False, "short, but a whole line")

	for lie, want := range map[Evidence]string{
		{path, "return a - b", ""}:             `The quote "return a - b" is not in "src/calc é.go".`,
		{path, strings.Repeat("x", 1e6), ""}:   `x"… is not in`,
		{"src/other.go", quote, ""}:            "no such regular file",
		{"../" + path, quote, ""}:              "no such regular file",
		{"link", quote, ""}:                    "no such regular file",
		{"", quote, ""}:                        "no such regular file",
		{path, " \n", ""}:                      "too little",
		{path, "}", ""}:                        "too little",
		{path, "int", ""}:                      "too little",
		{path, quote, string(f.base)}:          "whose blob is " + string(blob),
		{path, quote, string(blob[:1])}:        "is not that of",
		{path, quote, string(blob) + "0000ff"}: "is not that of",
	} {
		report := check(lie)
		assert.Empty(t, report.Manifest, want)
		require.Len(t, report.False, 1, want)
		assert.Contains(t, report.False[0].Text, want)
		assert.Less(t, len(report.False[0].Text), 300)
	}
}

func TestCheckAnswers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"calc.go": calc})
	answers := []Answer{
		{Finding: "fixed", Answer: Fixed},
		{Finding: "bare", Answer: AlreadyCorrect},
		{Finding: "shown", Answer: AlreadyCorrect, Evidence: []Evidence{{Path: "calc.go", Quote: "return a + b"}}},
		{Finding: "disputed", Answer: Disputed},
		{Finding: "invented", Answer: Disputed, Evidence: []Evidence{{Path: "calc.go", Quote: "checks overflow"}}},
		{Finding: "odd", Answer: "done"},
	}
	refuted := func(report Report, err error) (findings []string) {
		require.NoError(t, err)
		require.Len(t, report.Manifest, 1)
		assert.Equal(t, "shown", report.Manifest[0].Finding)
		for _, claim := range report.False {
			findings = append(findings, claim.Finding)
		}
		return findings
	}

	assert.Equal(t, []string{"fixed", "bare", "invented", "odd"}, refuted(CheckAnswers(t.Context(), f.repo, f.base, f.base, answers)))
	edited := f.commit(f.base, files{"new": "1"})
	assert.Equal(t, []string{"bare", "invented", "odd"}, refuted(CheckAnswers(t.Context(), f.repo, f.base, edited, answers)))
}

func TestCheckCitation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"src/cut": "1\n2\n3\n4\n5\n", "gone": "x\n"})
	tree := f.commit(f.base, files{"src/cut": "1\n", "gone": deleted, "new": "y\nz"})
	for citation, want := range map[Citation]CheckedCitation{
		{}:                    {},
		{"/workspace/new", 2}: {Citation: Citation{"new", 2}},
		{"gone", 1}:           {Citation: Citation{"gone", 1}},
		{"src/cut", 5}:        {Citation: Citation{"src/cut", 5}},
		{"src/", 0}:           {Citation: Citation{"src", 0}},
		{"./new", 3}:          {Citation{"new", 3}, `"new" has no line 3.`},
		{"new", -1}:           {Citation{"new", -1}, `"new" has no line -1.`},
		{"sr", 1}:             {Citation{"sr", 1}, `"sr" is in neither the change nor its base.`},
	} {
		got, err := CheckCitation(t.Context(), f.repo, f.base, tree, citation)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestTouched(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{".github/workflows/ci é.yml": "on: push\n"})
	changes := f.changes(f.base, f.commit(f.base, files{
		".github/workflows/ci é.yml": deleted, "off.yml": "on: push\n", "ci/run": "1", "Makefile": "2", "docs/CODEOWNERS": "3", "cinema": "4",
	}))

	touched, err := Touched(changes, []string{".github/**", "**/CODEOWNERS", "./Makefile", "/ci", "ci/"})
	require.NoError(t, err)
	assert.Equal(t, []string{".github/workflows/ci é.yml", "Makefile", "ci/run", "docs/CODEOWNERS"}, touched)
	_, err = Touched(changes, []string{"[oops"})
	assert.ErrorContains(t, err, "not a valid glob")
}

func TestAQuoteIsSoughtUpToTheLimitOnAFile(t *testing.T) {
	t.Parallel()
	const within, beyond = "the last words", "and what follows"
	f := newFixture(t, files{"huge": strings.Repeat("x", maxFileBytes-len(within)) + within + beyond})

	report, err := CheckEvidence(t.Context(), f.repo, f.base, []Evidence{{Path: "huge", Quote: within}, {Path: "huge", Quote: beyond}})

	require.NoError(t, err)
	assert.Len(t, report.Manifest, 1)
	require.Len(t, report.False, 1)
	assert.Contains(t, report.False[0].Text, "is not in the first 16 MiB")
}
