package syntax

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

var fragments = []string{
	"@", "octocat", "@acme/team", "&#64;", "&commat;", "&", "fixes", "Closes:", "resolved", " ", "#", "#1", "acme/lib#2",
	"https://github.com/a/b/issues/3", "<", "!--", "<!-- drover -->", "<img src=x>", "!", "[a](b)", "[skip ci]", "/", "drover retry",
	"\n", "\r", "\x00", "\u202e", "\x1b[31m", "`", "```", "~~~", "|", "\\", "*", "_", "> ", "- ", "\t",
}

func render(t require.TestingT, text string) string {
	var html strings.Builder
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.Table)).Convert([]byte(text), &html))
	return html.String()
}

func requireHarmless(t require.TestingT, text string) {
	for _, safe := range []string{Defuse(text), Code(text), Fence("go", text)} {
		html := render(t, safe)
		require.NotContains(t, safe, "<!--")
		require.NotRegexp(t, `<img|raw HTML omitted|@\w`, html)
		require.NotRegexp(t, `(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(\S+/\S+)?(#\d|/issues/\d)|\[skip ci]`, safe)
		commands, _ := Commands(safe)
		require.Empty(t, commands)
	}
	for _, block := range []string{Defuse(text), Fence("", text)} {
		require.True(t, strings.HasSuffix(render(t, block+"\n\nnext"), "<p>next</p>\n"), "%q swallows what follows", block)
	}
	require.Equal(t, 1, strings.Count(render(t, Fence("", text)), "<pre>"))
	require.Equal(t, Defuse(text), Defuse(Defuse(text)))
}

func TestNoMixOfTriggersSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireHarmless(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 30).Draw(t, "text"), ""))
	})
}

func FuzzDefuse(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment + "fixes #1 " + fragment + "octocat")
	}
	f.Fuzz(func(t *testing.T, text string) { requireHarmless(t, text) })
}

func TestDefusedTextReadsTheSame(t *testing.T) {
	const plain = "Fixes the **parser** when a < b && c.\n\n```go\nx := 1\n```\n- see [docs](https://example.com)"
	assert.Equal(t, plain, Defuse(plain))
	const loaded = "@octocat: fixes #1 in List<T>\n/drover retry"
	assert.Equal(t, loaded, strings.ReplaceAll(Defuse(loaded), splitter, ""))
	assert.Equal(t, "`/drover approve a1`", Code("/drover approve a1"), "drover's own instructions can be copied")
	assert.Equal(t, "<p><code>a `b` c</code></p>\n", render(t, Code("a `b`\nc")))
	assert.Equal(t, "````sh\n```\nred\n````", Fence("sh\n", "```\n\x1b[31mred\n"))
}
