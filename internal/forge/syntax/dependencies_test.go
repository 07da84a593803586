package syntax

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var dependencyCases = map[string]string{
	"Depends on #12":                                                                   "#12",
	"blocked by: #1, #2 and acme/lib#3.":                                               "#1 #2 acme/lib#3",
	"**Depends on:** ACME/API#4, #4\r\n":                                               "#4",
	"- [ ] Blocked-by #5\n- [x] _depends on_ issue #6":                                 "#5 #6",
	"This depends on #1 (the parser) and #2, unlike #3":                                "#1 #2",
	"Depends on https://github.com/acme/lib/issues/7#issuecomment-1":                   "acme/lib#7",
	"Depends on [the parser](https://github.com/acme/api/pull/8)":                      "#8",
	"Depends on <https://github.com/a_b/c_d/issues/9>":                                 "a_b/c_d#9",
	"Depends on https://example.com/acme/api/issues/1 and #2":                          "#2",
	"## Dependencies\n<!-- list them -->\n- #1\n- New parser (#2)\n\n## Related\n- #3": "#1 #2",
	"Blocked by the following issues:\n1. #1 first, like #9\n2. acme/lib#2":            "#1 acme/lib#2",
	"### Depends on\n\n#3, #4":                                                         "#3 #4",
	"- Depends on:\n  - #1\n- Fixes #2":                                                "#1",
	"Depends on:\n#1\n#2\n#3 is related":                                               "#1 #2",
	"Depends on ~~#1~~, #2":                                                            "#2",
	"It is not urgent. Depends on #1\nBlocked by #2":                                   "#1 #2",

	"Does not depend on #1, isn't blocked by #2": "",
	"No longer blocked by #1":                    "",
	"Was blocked by #1; unblocked by #2":         "",
	"#5 depends on #6":                           "",
	"~~Depends on #1~~ <del>Depends on #2</del>": "",
	"`Depends on #1`\n```\nDepends on #2\n```":   "",
	"> Depends on #1":                            "",
	"<!-- Depends on #1 -->":                     "",
	"It depends on how #1 goes":                  "",
	"Update dependencies: #1 broke them":         "",
	"## Dependencies\n- None, but see #1":        "",
	"Depends on #12abc or #0":                    "",
}

func TestDependencies(t *testing.T) {
	for body, want := range dependencyCases {
		refs, err := Dependencies(body, "acme/api", "github.com")
		require.NoError(t, err)
		got := strings.ReplaceAll(strings.Trim(fmt.Sprint(refs), "[]"), "acme/api", "")
		assert.Equal(t, want, got, "%q", body)
	}
}

func TestDependencyURLUnderASubPath(t *testing.T) {
	refs, err := Dependencies("Depends on http://example.com:3000/git/acme/lib/pulls/2", "acme/api", "example.com:3000")
	require.NoError(t, err)
	require.Equal(t, []Ref{{"acme/lib", 2}}, refs)
}

func FuzzDependencies(f *testing.F) {
	for body := range dependencyCases {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		refs, _ := Dependencies(body, "acme/api", "github.com")
		seen := map[string]bool{}
		for _, ref := range refs {
			require.Positive(t, ref.Number)
			require.Equal(t, 1, strings.Count(ref.Repo, "/"))
			require.False(t, seen[strings.ToLower(ref.String())], "%s is there twice", ref)
			seen[strings.ToLower(ref.String())] = true
		}
		fenced, _ := Dependencies(Fence("", body), "acme/api", "github.com")
		require.Empty(t, fenced)
		retyped, _ := Dependencies(asOnWindows(body), "acme/api", "github.com")
		require.Equal(t, refs, retyped)
	})
}
