// Package syntax reads what people write on a forge (commands and
// dependencies) and makes what agents write safe to post there. It does no I/O.
package syntax

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Limits on the text that is read. GitHub itself stops at 65,536 characters.
// Parsing time grows with the square of some constructs, hence the others.
const (
	MaxBytes     = 256 << 10
	maxNesting   = 100
	maxLinkOpens = 2000
	maxMarks     = 8000
)

// ErrTooLarge means that a text is past the limits, and was not read.
var ErrTooLarge = fmt.Errorf("the text is over %d KiB, %d links, %d brackets and emphasis marks, or %d levels of nesting; shorten it",
	MaxBytes>>10, maxLinkOpens, maxMarks, maxNesting)

var (
	markdown   = goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.TaskList))
	newlines   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	deepLine   = regexp.MustCompile(fmt.Sprintf(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){%d}`, maxNesting))
	inlineMark = regexp.MustCompile(`\]|[*~]+|\b_|_\b`)
	asideTags  = regexp.MustCompile(`(?is)<!--.*?-->|<(/?)(?:blockquote|code|pre|del|s|strike)(?:\s[^<>]*)?>`)
)

// document is parsed Markdown.
type document struct {
	source []byte
	root   ast.Node
}

func parse(body string) (document, error) {
	if len(body) > MaxBytes || strings.Count(body, "](") > maxLinkOpens || len(inlineMark.FindAllStringIndex(body, maxMarks+1)) > maxMarks || deepLine.MatchString(body) {
		return document{}, ErrTooLarge
	}
	source := []byte(newlines.Replace(strings.TrimPrefix(body, "\ufeff")))
	return document{source, markdown.Parser().Parse(text.NewReader(source))}, nil
}

// walk visits each node in order, and says whether it is the author's own
// statement: not quoted, code, struck out or hidden, in Markdown or in HTML.
// The children of a node that isn't are skipped, as are those of one for which
// visit returns false.
func (d document) walk(visit func(n ast.Node, own bool) bool) {
	openTags := 0
	_ = ast.Walk(d.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		aside := false
		switch n := n.(type) {
		case *ast.Blockquote, *ast.CodeSpan, *ast.Image, *extast.Strikethrough:
			aside = true
		case *ast.RawHTML:
			openTags = countOpen(openTags, n.Segments.Value(d.source))
		case *ast.HTMLBlock:
			html := n.Lines().Value(d.source)
			if n.HasClosure() {
				html = append(html, n.ClosureLine.Value(d.source)...)
			}
			openTags = countOpen(openTags, html)
		}
		if !visit(n, !aside && openTags == 0) || aside {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
}

func countOpen(open int, html []byte) int {
	for _, tag := range asideTags.FindAllSubmatch(html, -1) {
		switch {
		case tag[0][1] == '!':
		case len(tag[1]) == 0:
			open++
		case open > 0:
			open--
		}
	}
	return open
}
