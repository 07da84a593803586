package syntax

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
)

// splitter is a zero-width space. Unlike an escape it works in Markdown, in code
// and in commit messages alike, so safety doesn't depend on reading the text as
// the forge will.
const splitter = "\u200b"

// Each pattern is split after its first group.
var (
	triggers = []*regexp.Regexp{
		regexp.MustCompile(`(@+)([^\s@\x{200b}])`),                          // mentions
		regexp.MustCompile(`(<)([A-Za-z/!?])`),                              // HTML, and so markers
		regexp.MustCompile(`(!)(\[)`),                                       // images
		regexp.MustCompile(`(&#)(\w)`),                                      // entities, which can spell any of these
		regexp.MustCompile(`(&)(\w+;)`),                                     // named entities
		regexp.MustCompile(`(?im)^([\t\p{Zs}\x{feff}]*/)(drover)`),          // commands
		regexp.MustCompile(`(?i)(\[)((?:skip|no)[ -]|(?:ci|actions) skip)`), // [skip ci]
		regexp.MustCompile(`(?im)^(skip)(-checks:)`),                        // its trailer form
	}
	closingKeyword = regexp.MustCompile(`(?i)((?:\b|_)(?:clo|fi|resol|reo))(se|x|ve|pen)`)
	anyReference   = regexp.MustCompile(`(?i)[#!]\d|gh\\?-\d|(?:issues|pulls?)\\?/`)
)

// Defuse makes an agent's text safe to post on a forge or put in a commit
// message. It can then mention nobody, close no issue, skip no CI, embed no HTML
// or image, and pass for none of drover's markers or commands. Other Markdown
// still works, and a code block left open is closed.
func Defuse(text string) string {
	text = neutralise(text)
	if !strings.Contains(text, "```") && !strings.Contains(text, "~~~") {
		return text
	}
	for _, closer := range []string{"", "\n" + fenceFor(text, '`'), "\n" + fenceFor(text, '~')} {
		doc, err := parse(text + closer + "\n\nafter")
		if err == nil && doc.root.LastChild().Kind() == ast.KindParagraph {
			return text + closer
		}
	}
	return Fence("", text) // too large to parse
}

// Code shows text as inline code on one line, defused.
func Code(text string) string {
	text = oneLine(printable(text))
	if text == "" {
		return ""
	}
	ticks := strings.Repeat("`", longestRun(text, '`')+1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return neutralise(ticks + text + ticks)
}

var notLanguage = regexp.MustCompile(`[^\w+-]`)

// Fence shows text as a code block that it can't break out of, defused. The
// result must start a line, and has no final newline.
func Fence(language, text string) string {
	text = strings.TrimRight(neutralise(text), "\n")
	fence := fenceFor(text, '`')
	return fence + notLanguage.ReplaceAllString(language, "") + "\n" + text + "\n" + fence
}

func neutralise(text string) string {
	const split = "${1}" + splitter + "${2}"
	text = printable(text)
	for _, trigger := range triggers {
		text = trigger.ReplaceAllString(text, split)
	}
	// Forges differ in what may stand between a keyword and its reference.
	if anyReference.MatchString(text) {
		text = closingKeyword.ReplaceAllString(text, split)
	}
	return text
}

var terminalColour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// printable drops control characters, and those that reorder text on screen.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, terminalColour.ReplaceAllString(newlines.Replace(text), ""))
}

func oneLine(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\n", " ")) }

func fenceFor(text string, mark rune) string {
	return strings.Repeat(string(mark), max(3, longestRun(text, mark)+1))
}

func longestRun(text string, mark rune) int {
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != mark {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
