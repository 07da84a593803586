package syntax

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Limits on the text that is read. GitHub itself stops at 65,536 characters.
// Parsing time grows with the square of nesting, links and marks, hence those.
const (
	MaxBytes   = 1 << 20
	maxNesting = 100
	maxLinks   = 2000
	maxMarks   = 8000
	// maxCommentBytes is lower, since anyone can write a comment.
	maxCommentBytes = 256 << 10
	// maxDependencies bounds the calls to the forge that one issue can cost.
	maxDependencies = 100
)

// ErrTooLarge means that a text is past the limits, and was not read.
var ErrTooLarge = errors.New("the text is past drover's limits")

func tooLarge(format string, limit int) error {
	return fmt.Errorf("%w: %s", ErrTooLarge, fmt.Sprintf(format, limit))
}

var (
	deepLine    = regexp.MustCompile(fmt.Sprintf(`^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){%d}`, maxNesting+1))
	inlineMark  = regexp.MustCompile("[\\]<]|[*~]+|`+|\\b_|_\\b")
	blockParser = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
)

// CheckLimits returns ErrTooLarge, with the limit and the cure, for Markdown that would take long to parse.
func CheckLimits(body string) error {
	if len(body) > MaxBytes {
		return tooLarge("it is over %d MiB; shorten it", MaxBytes>>20)
	}
	source := sourceOf(body)
	for line := range bytes.Lines(source) {
		if len(line) > maxNesting && deepLine.Match(line) {
			return tooLarge("it has over %d levels of quotes and lists; flatten it", maxNesting)
		}
	}
	const cure = " outside code blocks; put logs and data between ``` lines"
	switch prose := proseOf(source); {
	case strings.Count(prose, "](") > maxLinks:
		return tooLarge("it has over %d links"+cure, maxLinks)
	case len(prose) > maxMarks && len(inlineMark.FindAllStringIndex(prose, maxMarks+1)) > maxMarks:
		return tooLarge("it has over %d brackets, backticks and emphasis marks"+cure, maxMarks)
	}
	return nil
}

// proseOf leaves out blocks of code and HTML, in which marks mean nothing and cost nothing.
func proseOf(source []byte) string {
	var prose strings.Builder
	// The callback returns no error, so neither does the walk.
	_ = ast.Walk(blockParser.Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Type() == ast.TypeBlock && !n.IsRaw() {
			prose.Write(n.Lines().Value(source))
			prose.WriteByte('\n')
		}
		return ast.WalkContinue, nil
	})
	return prose.String()
}
