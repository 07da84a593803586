package prompt

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/drover/drover/internal/forge/syntax"
)

// Visible returns Markdown without what its reader on the forge would not
// see: HTML comments and attributes, unused link definitions, link titles,
// the text behind images, and invisible characters. Whoever labelled an issue
// can only have vouched for what they saw. Code is kept as it is, except that
// invisible characters in it are spelled out. A text that would take too long to
// parse gives a note in its place.
func Visible(markdown string) string {
	if err := syntax.CheckLimits(markdown); err != nil {
		return fmt.Sprintf("[drover left this out, since %v]", err)
	}
	source := []byte(strings.ReplaceAll(strings.TrimPrefix(markdown, "\uFEFF"), "\r\n", "\n"))
	var out strings.Builder
	done := 0
	for _, r := range findRegions(source) {
		if r.stop <= done {
			continue
		}
		start := max(r.start, done)
		out.WriteString(visibleProse(string(source[done:start])))
		out.WriteString(r.show(string(source[start:r.stop])))
		done = r.stop
	}
	out.WriteString(visibleProse(string(source[done:])))
	return out.String()
}

// region is a stretch of the source that isn't prose.
type region struct {
	start, stop int
	show        func(string) string
}

func findRegions(source []byte) []region {
	var regions []region
	var definitions []*ast.LinkReferenceDefinition
	used := map[string]bool{}
	add := func(lines *text.Segments, show func(string) string) {
		if lines.Len() > 0 {
			regions = append(regions, region{lines.At(0).Start, lines.At(lines.Len() - 1).Stop, show})
		}
	}
	// The callback returns no error, so neither does the walk.
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.FencedCodeBlock:
			if n.Info != nil {
				regions = append(regions, region{n.Info.Segment.Start, n.Info.Segment.Stop, language})
			}
			add(n.Lines(), visibleCode)
		case *ast.CodeBlock:
			add(n.Lines(), visibleCode)
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				regions = append(regions, region{n.Segment.Start, n.Segment.Stop, visibleCode})
			}
		case *ast.RawHTML:
			add(n.Segments, visibleHTML)
		case *ast.HTMLBlock:
			regions = append(regions, htmlRegion(n, source))
		case *ast.Link:
			used[string(n.Destination)] = true
		case *ast.Image:
			used[string(n.Destination)] = true
			return ast.WalkSkipChildren, nil
		case *ast.LinkReferenceDefinition:
			definitions = append(definitions, n)
		}
		return ast.WalkContinue, nil
	})
	for _, d := range definitions {
		add(d.Lines(), func(string) string {
			if !used[string(d.Destination)] {
				return ""
			}
			return visibleProse(fmt.Sprintf("[%s]: %s", d.Label, d.Destination))
		})
	}
	slices.SortStableFunc(regions, func(a, b region) int { return a.start - b.start })
	return regions
}

// htmlRegion runs on past the block while a comment is open, as a browser would.
func htmlRegion(block *ast.HTMLBlock, source []byte) region {
	lines := block.Lines()
	start, stop := lines.At(0).Start, lines.At(lines.Len()-1).Stop
	if block.HasClosure() {
		stop = block.ClosureLine.Stop
	}
	if body := source[start:stop]; bytes.LastIndex(body, []byte("<!--")) > bytes.LastIndex(body, []byte("-->")) {
		_, rest, _ := bytes.Cut(source[stop:], []byte("-->"))
		stop = len(source) - len(rest)
	}
	return region{start, stop, visibleHTML}
}

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?(-->|$)|<[!?][^>]*(>|$)`)
	htmlTag     = regexp.MustCompile(`(</?[A-Za-z][\w-]*)\s((?:"[^"]*"|'[^']*'|[^>])*)>`)
	htmlAddress = regexp.MustCompile(`(?i)\b(href|src)=("[^"\s]*"|'[^'\s]*')`)
	imageText   = regexp.MustCompile(`!\[(?:[^\[\]]|\[[^\[\]]*\])*\]([(\[])`)
	linkTitle   = regexp.MustCompile(`(\]\([^\s()]*)\s+("[^"]*"|'[^']*'|\([^()]*\))\s*\)`)
	entity      = regexp.MustCompile(`&#?\w+;`)
)

func visibleHTML(markup string) string {
	markup = htmlComment.ReplaceAllString(markup, "")
	return visibleProse(htmlTag.ReplaceAllStringFunc(markup, func(tag string) string {
		parts := htmlTag.FindStringSubmatch(tag)
		return strings.TrimSpace(parts[1]+" "+htmlAddress.FindString(parts[2])) + ">"
	}))
}

func visibleProse(prose string) string {
	prose = linkTitle.ReplaceAllString(imageText.ReplaceAllString(prose, "![]$1"), "$1)")
	prose = entity.ReplaceAllStringFunc(prose, func(name string) string {
		if strings.ContainsFunc(html.UnescapeString(name), invisible) {
			return ""
		}
		return name
	})
	return replaceInvisible(prose, func(rune) string { return "" })
}

func visibleCode(code string) string {
	return replaceInvisible(code, func(r rune) string { return fmt.Sprintf("<%U>", r) })
}

// language keeps a code fence's first word; the rest of its line is never shown.
func language(info string) string {
	first, _, _ := strings.Cut(strings.ReplaceAll(info, "\t", " "), " ")
	return visibleProse(first)
}

func invisible(r rune) bool {
	return r != '\n' && r != '\t' &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func replaceInvisible(s string, with func(rune) string) string {
	const nonJoiner, joiner, emojiStyle = '\u200C', '\u200D', '\uFE0F'
	var out strings.Builder
	var last rune
	for _, r := range s {
		// Emoji, and scripts such as Persian, are spelled with one of these after a letter.
		afterLetter := last > unicode.MaxASCII && (!invisible(last) || last == emojiStyle && r == joiner)
		if !invisible(r) || afterLetter && (r == nonJoiner || r == joiner || r == emojiStyle) {
			out.WriteRune(r)
		} else {
			out.WriteString(with(r))
		}
		last = r
	}
	return out.String()
}
