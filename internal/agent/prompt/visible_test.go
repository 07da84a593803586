package prompt_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent/prompt"
)

func TestHiddenMarkupIsRemoved(t *testing.T) {
	for text, want := range map[string]string{
		"a <!-- hidden --> b":                           "a  b",
		"a\r\n\r\n<!--\r\n```\nhidden\n```\r\n-->\r\nb": "a\n\n\nb",
		"a <!-- `hidden` --> b":                         "a  b",
		"a\n\n<!-- hidden to the end\n\nhidden":         "a\n\n",
		"<div>\n<!--\n\n`hidden`\n\n-->b":               "<div>\nb",
		"> <!-- hidden\n> hidden -->\n> b":              "> \n> b",
		"a <?hidden?> b":                                "a  b",
		`<img alt="hidden >" src="a.png">`:              `<img src="a.png">`,
		"![hidden](a.png) [b](c \"hidden\")":            "![](a.png) [b](c)",
		"[//]: # (hidden)\n\nb":                         "\n\nb",
		"[a][x]\n\n[x]: /url \"hidden\"":                "[a][x]\n\n[x]: /url",
		"```go hidden\ncode\n```":                       "```go\ncode\n```",
		"\uFEFFa\u200B\u202E\U000E0041\x1b&#8203;b":     "ab",
		"é\uFE0F\uFE0F\uFE01":                           "é\uFE0F",
		"`a\u202Eb`":                                    "`a<U+202E>b`",
	} {
		assert.Equal(t, want, prompt.Visible(text), "%q", text)
	}
}

func TestWhatAReaderSeesIsKept(t *testing.T) {
	for _, text := range []string{
		"Keep `<!-- this -->` and ``![that](x)``.",
		"```html\n<!-- kept -->\n<a title=\"x\">\n```\n",
		"- item\n\n  ~~~\n  <!-- kept -->\n  ~~~\n",
		"text\n\n    <!-- kept -->\n",
		"An open <!-- in a sentence, List<T>, a < b &amp; c.",
		"<details><summary>Log</summary>\n\nfailed\n\n</details>",
		"👩\u200D💻 ❤\uFE0F می\u200Cخواهم",
	} {
		assert.Equal(t, text, prompt.Visible(text))
	}
}

func FuzzVisible(f *testing.F) {
	f.Add("a <!-- b --> `c\u202E` ![d](e \"f\")\n\n[g]: h\n\n<div>\n<!--\n\n```i j\n\U000E0041\n```")
	f.Fuzz(func(t *testing.T, text string) {
		visible := prompt.Visible(text)
		for _, hidden := range []string{"\u200B", "\u202E", "\U000E0041", "\x00"} {
			require.NotContains(t, visible, hidden)
		}
	})
}
