package local_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover/drover/internal/forge/local"
)

func TestTaskReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "# Fix café in C#\n\n    code\n\nThanks.\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":      clean,
		"BOM, CRLF":  "\ufeff" + windows,
		"UTF-16LE":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))(t),
		"UTF-16BE":   must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean))(t),
		"plain line": "\n\nFix café in C#\n    code\n\nThanks.",
		"underlined": "Fix café in C#\n=====\n\n    code\n\nThanks.",
		"closed":     "## Fix café in C# ##\n\n    code\n\nThanks.",
		"no-break":   "#\u00a0Fix\u00a0café in C#\n\n    code\n\nThanks.",
	} {
		assert.Equal(t, local.Task{Title: "Fix café in C#", Body: "    code\n\nThanks."}, must(local.ParseTask([]byte(text)))(t), name)
	}
}

func TestBadTaskSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		" \r\n": "no title", "#\nBody": "no title", "caf\xe9": "UTF-8", "F\x00i\x00x\x00": "NUL byte",
		"---\nlabels: bug\n---\n# Fix": "front matter", "```md\n# Fix\n```": "code block",
		strings.Repeat("x", local.MaxTaskBytes+1): "over 1 MiB",
	} {
		_, err := local.ParseTask([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestATaskOfTheLargestSizeIsRead(t *testing.T) {
	task := must(local.ParseTask([]byte("Title\n" + strings.Repeat("x", local.MaxTaskBytes-len("Title\n")))))(t)
	assert.Len(t, task.Body, local.MaxTaskBytes-len("Title\n"))
}

func FuzzParseTask(f *testing.F) {
	for _, seed := range []string{"# Title\n\nBody", "Title\r\n---\r\n", "\xff\xfeA\x00", "#12 is broken #"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if task, err := local.ParseTask(text); err == nil {
			require.NotEmpty(t, task.Title)
			require.NotContains(t, task.Title, "\n")
			require.NotContains(t, task.Title+task.Body, "\r")
		}
	})
}
