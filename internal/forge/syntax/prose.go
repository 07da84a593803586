// Package syntax reads what people write on a forge (commands and
// dependencies) and makes what agents write safe to post there. It does no I/O.
package syntax

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

var (
	markdown  = goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.TaskList))
	newlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	asideTags = regexp.MustCompile(`(?is)<!--.*?-->|<(/?)(?:blockquote|code|pre|del|s|strike)(?:\s[^<>]*)?>`)
)

// document is parsed Markdown.
type document struct {
	source []byte
	root   ast.Node
}

func parse(body string) (document, error) {
	if err := CheckLimits(body); err != nil {
		return document{}, err
	}
	source := sourceOf(body)
	return document{source, markdown.Parser().Parse(text.NewReader(source))}, nil
}

func sourceOf(body string) []byte {
	return []byte(newlines.Replace(strings.TrimPrefix(body, "\ufeff")))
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
