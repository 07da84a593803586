package syntax

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var commandCases = map[string][]Command{
	"/drover retry":                                  {{Verb: Retry}},
	"\ufeff  /Drover  UNBLOCK.\r\n":                  {{Verb: Unblock}},
	"\u00a0/drover\u00a0cancel":                      {{Verb: Cancel}},
	"Thanks!\n/drover approve `merge-3f_a`. Ship it": {{Verb: Approve, ID: "merge-3f_a", Note: "Ship it"}},
	"/drover reject a1: too *big*\r\nSplit it.":      {{Verb: Reject, ID: "a1", Note: "too *big*\nSplit it."}},
	"/drover steer\n\n```\n/drover cancel\n```":      {{Verb: Steer, Note: "```\n/drover cancel\n```"}},
	"/drover steer: use a map\n/drover retry":        {{Verb: Steer, Note: "use a map"}, {Verb: Retry}},
	"> /drover cancel\n\n/drover retry":              {{Verb: Retry}},
	"<pre>\nlog\n</pre>\n\n/drover retry":            {{Verb: Retry}},

	"type /drover retry":                             nil,
	"`/drover retry`":                                nil,
	"`a\n/drover retry\nb`":                          nil,
	"    /drover retry":                              nil,
	"~~~\n/drover retry":                             nil,
	"<!--\n\n/drover retry\n-->":                     nil,
	"a <!--\n/drover retry\n-->":                     nil,
	"<blockquote>\n\n/drover retry\n\n</blockquote>": nil,
	"/drover/cmd is the folder":                      nil,
}

func TestCommands(t *testing.T) {
	for body, want := range commandCases {
		got, problems := Commands(body)
		assert.Equal(t, want, got, "%q", body)
		assert.Empty(t, problems, "%q", body)
	}
}

func TestMistypedCommandsNameTheNearestForm(t *testing.T) {
	for body, nearest := range map[string]string{
		"/drover aprove a1":           "/drover approve ID",
		"/drover approve\nlooks good": "/drover approve ID",
		"/drover reject <b>":          "/drover reject ID",
		"/drover retyr":               "/drover retry",
		"/drover":                     "",
	} {
		commands, problems := Commands(body)
		require.Empty(t, commands, body)
		require.Len(t, problems, 1, body)
		assert.Equal(t, nearest, problems[0].Nearest, body)
	}
}

func FuzzCommands(f *testing.F) {
	for body := range commandCases {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		commands, _ := Commands(body)
		for _, c := range commands {
			require.Contains(t, verbs, c.Verb)
			require.Equal(t, c.Verb.takesID(), c.ID != "")
		}
		quoted, _ := Commands("> " + strings.ReplaceAll(newlines.Replace(body), "\n", "\n> "))
		require.Empty(t, quoted)
		retyped, _ := Commands(asOnWindows(body))
		require.Equal(t, commands, retyped)
	})
}

func asOnWindows(body string) string {
	return "\ufeff" + strings.ReplaceAll(string(sourceOf(body)), "\n", "\r\n")
}
