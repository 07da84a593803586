package syntax

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
)

// Ref is an issue or pull request. Repo is owner/name on the forge.
type Ref struct {
	Repo   string
	Number int
}

func (r Ref) String() string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }

const (
	// gap stands for text that isn't the author's statement, such as a struck-out entry.
	gap = "\ufffc"

	// The groups are a URL's host, its repository and number, or a short form's.
	reference = `(?:https?://([^/\s]+)/(?:[^/\s]+/)*?([\w.-]+/[\w.-]+)/(?:issues|pulls?)/([1-9]\d{0,8})\b(?:[/?#][^\s,;)]*)?` +
		`|(?:([\w.-]+/[\w.-]+)#|#|gh-)([1-9]\d{0,8})\b)`
	filler = `(?:[\s\p{Zs},:;&+/–—` + gap + `-]|\([^()#]{0,200}\)|\b(?:and|also|on|by|both|the|following|these|issues?|prs?|pull requests?)\b)*`
)

var (
	keyword = regexp.MustCompile(`(?i)\b(?:(?:depend(?:s|ing|[ae]nt)?[\s\p{Zs}_-]+(?:up)?on|blocked[\s\p{Zs}_-]+(?:by|on)|waiting (?:on|for)|requires)\b` +
		`|(?m:^)[^\pL\n]*(?:depends|dependenc(?:y|ies)|prerequisites?|blockers?)[ \t]*(?::|(?m:$)))`)
	// A keyword doesn't count after a negation or the past tense, or when another issue is its subject.
	disowned = regexp.MustCompile(`(?i)(?:(?:\b(?:not|no|never|nothing|neither|nor|cannot|was|previously|formerly|used to)|n['’]t)(?: +\pL+){0,2}` +
		`|#\d+(?: +(?:is|also))?) +$`)
	nextRef   = regexp.MustCompile(`(?i)^` + filler + reference)
	onlyFill  = regexp.MustCompile(`(?i)^` + filler + `$`)
	refsAlone = regexp.MustCompile(`(?i)^(?:(?:[ ,]|and\b)*` + reference + `)+[ ,.]*(?:\n|$)`)
	// titledRef is a list entry such as "The new parser (#12)".
	titledRef = regexp.MustCompile(`(?i)^([^\n]*?[ (])` + reference)
	unrelated = regexp.MustCompile(`(?i)\b(?:none|not|no|nothing|see|related|blocks|unblocks)\b|n/a|n['’]t|` + gap)
	issueLink = regexp.MustCompile(`(?i)^` + reference + `$`)
	hasNumber = regexp.MustCompile(`[#/-]\d`)
)

// Dependencies finds the issues that an issue's body says it depends on, in
// order and each once. ownRepo is the owner/name that a bare #12 refers to.
// URLs count only if they are on host. The only error is ErrTooLarge.
func Dependencies(body, ownRepo, host string) ([]Ref, error) {
	if !hasNumber.MatchString(body) {
		return nil, nil
	}
	doc, err := parse(body)
	if err != nil {
		return nil, err
	}
	f := finder{ownRepo: ownRepo, host: host, seen: map[string]bool{}}
	// announced holds the blocks that follow a "Depends on:" with nothing after it.
	announced := map[ast.Node]bool{}
	for _, block := range doc.blocks() {
		switch entry := block.node.Parent(); {
		case announced[block.node]:
			f.takeRun(block.text)
		case announced[entry.Parent()] && entry.FirstChild() == block.node:
			f.takeEntry(block.text)
		}
		if next := following(block.node); f.scan(block.text) && next != nil {
			announced[next] = true
		}
	}
	if len(f.refs) > maxDependencies {
		return nil, tooLarge("it depends on over %d issues; name fewer", maxDependencies)
	}
	return f.refs, nil
}

// following skips the HTML comments with which issue templates explain a heading.
func following(n ast.Node) ast.Node {
	n = n.NextSibling()
	for n != nil && n.Kind() == ast.KindHTMLBlock {
		n = n.NextSibling()
	}
	return n
}

type block struct {
	node ast.Node
	text string
}

// blocks gives the plain text of each paragraph, heading and list entry.
func (d document) blocks() []block {
	var blocks []block
	var texts [][]byte
	write := func(text []byte) { texts[len(texts)-1] = append(texts[len(texts)-1], text...) }
	d.walk(func(n ast.Node, own bool) bool {
		if !own && n.Type() == ast.TypeInline {
			write([]byte(gap))
			return true
		}
		switch n := n.(type) {
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			blocks, texts = append(blocks, block{node: n}), append(texts, nil)
		case *ast.AutoLink:
			write(n.URL(d.source))
		case *ast.Link:
			if issueLink.Match(n.Destination) {
				write(n.Destination)
				return false
			}
		case *ast.Text:
			write(n.Segment.Value(d.source))
			if n.SoftLineBreak() || n.HardLineBreak() {
				write([]byte("\n"))
			}
		}
		return true
	})
	for i, text := range texts {
		blocks[i].text = string(util.UnescapePunctuations(text))
	}
	return blocks
}

type finder struct {
	ownRepo, host string
	refs          []Ref
	seen          map[string]bool
}

// scan takes the references after each keyword, and reports whether the text
// ends in a keyword that is still waiting for its list.
func (f *finder) scan(text string) (announces bool) {
	const lookBehind = 60
	for _, at := range keyword.FindAllStringIndex(text, -1) {
		if !disowned.MatchString(text[max(at[0]-lookBehind, 0):at[0]]) {
			f.takeRun(text[at[1]:])
			announces = onlyFill.MatchString(text[at[1]:])
		}
	}
	return announces
}

// takeRun takes the references at the start of text, up to the first other word.
func (f *finder) takeRun(text string) {
	for m := nextRef.FindStringSubmatch(text); m != nil && len(f.refs) <= maxDependencies; m = nextRef.FindStringSubmatch(text) {
		f.add(m[1:])
		text = strings.TrimLeft(text[len(m[0]):], " ")
		// A next line such as "#7 is related" is a new sentence.
		if line, ok := strings.CutPrefix(text, "\n"); ok && !refsAlone.MatchString(line) {
			return
		}
	}
}

func (f *finder) takeEntry(text string) {
	if nextRef.MatchString(text) {
		f.takeRun(text)
	} else if m := titledRef.FindStringSubmatch(text); m != nil && !unrelated.MatchString(m[1]) {
		f.add(m[2:])
	}
}

// add takes the groups of one match of reference.
func (f *finder) add(groups []string) {
	host, repo, digits := groups[0], groups[1]+groups[3], groups[2]+groups[4]
	if host != "" && !strings.EqualFold(strings.TrimPrefix(host, "www."), strings.TrimPrefix(f.host, "www.")) {
		return
	}
	if repo == "" || strings.EqualFold(repo, f.ownRepo) {
		repo = f.ownRepo
	}
	number, _ := strconv.Atoi(digits) // the pattern admits only numbers
	ref := Ref{Repo: repo, Number: number}
	if key := strings.ToLower(ref.String()); !f.seen[key] {
		f.seen[key] = true
		f.refs = append(f.refs, ref)
	}
}
