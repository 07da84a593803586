package proof

import (
	"regexp"
	"slices"
	"strings"
)

// These patterns know the usual test frameworks of Go, JavaScript, Python,
// Rust, Java, Ruby and the shell. What they miss is left to running the base's tests.
var (
	functionLine = regexp.MustCompile(`^(?:(?:pub(?:\(\w+\))?|public|protected|private|static|final|async|export)\s+)*` +
		`(?:func(?:\s*\([^)]*\))?|def|fn|fun|function|void|class)\s+([\pL\pN_$]+)|^(\w+)\s*\(\)\s*\{$`)
	caseLine = regexp.MustCompile(`^(?:await\s+)?(?:t\.|@)?[xf]?(it|test|specify|describe|suite|context)(?:\.\w+)*[\s(]+` +
		"(?:\"(.*?)\"|'(.*?)'|`(.*?)`)")
	testName      = regexp.MustCompile(`^(?:[Tt]est|Fuzz|Example)`)
	attributeLine = regexp.MustCompile(`^(?:@[\w.]+(?:\(.*)?|#\[.*\])$`)
	inlineMarks   = regexp.MustCompile(`^(?:(?:@[\w.]+(?:\([^)]*\))?|#\[[^\]]*\])\s*)+`)
	testAttribute = regexp.MustCompile(`^@\w*Test\b|^#\[(?:\w+::)?(?:rs)?test\b`)
	importLine    = regexp.MustCompile(`^(?:import|package|use|require|require_relative)\s|^from \S+ import |` +
		`^(?:const|let|var) .*= require\(|^(?:[\w.]+ )?"[^" ]+"$|^\)$`)
	skipLine = regexp.MustCompile(`\.Skip(?:f|Now)?\(|^//\s*(?:go:build|\+build)\s|` +
		`\.(?:skip|skipIf|todo|fixme|failing)\b\s*[.(]|^x(?:it|test|describe|context)\b|[{,]\s*(?:skip|todo)\s*:\s*(?:true|['"])|` +
		`\bmark\.(?:skip|xfail)|\bpytest\.(?:xfail|importorskip)\(|^@(?:unittest\.)?(?:skip|expectedFailure)|\bskipTest\(|\bSkipTest\b|` +
		`#\[ignore\b|@(?:Disabled|Ignore)|\bassume(?:True|False)\(|^(?:skip|pending)(?:$|\s+["'])`)
	focusLine = regexp.MustCompile(`\b(?:it|test|describe|suite|context)\.only\b|^f(?:it|describe)\s*\(\s*["'` + "`]")
)

// block is a declaration in a test file, with the lines up to the next one.
// The block before the first declaration has no name.
type block struct {
	name   string
	isTest bool
	body   string // without the declaration, so that a renamed test is recognised
	skips  int
}

// source is a test file, less its blank lines and indentation.
type source struct {
	imports []string
	lines   []string
	blocks  []block
	focused int // tests marked as the only ones to run
}

func parseSource(content string) source {
	var s source
	var current block
	var body strings.Builder
	var attributes []string // they belong to the declaration that follows
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if importLine.MatchString(line) {
			s.imports = append(s.imports, line)
			continue
		}
		s.lines = append(s.lines, line)
		if attributeLine.MatchString(line) {
			attributes = append(attributes, line)
			continue
		}
		if next, ok := declaration(line, attributes); ok {
			current.body = body.String()
			s.blocks, current = append(s.blocks, current), next
			body.Reset()
		} else if !isComment(line) {
			body.WriteString(line + "\n")
		}
		for _, marked := range append(attributes, line) {
			if skipLine.MatchString(marked) {
				current.skips++
			}
		}
		if focusLine.MatchString(line) {
			s.focused++
		}
		attributes = nil
	}
	current.body = body.String()
	s.blocks = append(s.blocks, current)
	return s
}

func isComment(line string) bool {
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "# ")
}

func declaration(line string, attributes []string) (block, bool) {
	if parts := caseLine.FindStringSubmatch(line); parts != nil {
		return block{name: strings.Join(parts[2:], ""), isTest: slices.Contains([]string{"it", "test", "specify"}, parts[1])}, true
	}
	parts := functionLine.FindStringSubmatch(inlineMarks.ReplaceAllString(line, ""))
	if parts == nil {
		return block{}, false
	}
	name := parts[1] + parts[2]
	marked := testAttribute.MatchString(line) || slices.ContainsFunc(attributes, testAttribute.MatchString)
	return block{name: name, isTest: marked || testName.MatchString(name) && name != "TestMain" && !strings.Contains(parts[0], "class ")}, true
}

func (s source) hasTests() bool {
	return slices.ContainsFunc(s.blocks, func(b block) bool { return b.isTest })
}

// extends reports whether s is old with at most one run of whole new tests put
// in. Any other addition, such as an early return, could disarm an old test.
func (s source) extends(old source) bool {
	same := 0
	for same < min(len(s.lines), len(old.lines)) && s.lines[same] == old.lines[same] {
		same++
	}
	end := len(s.lines) - (len(old.lines) - same)
	if end < same || !slices.Equal(s.lines[end:], old.lines[same:]) {
		return false
	}
	added := parseSource(strings.Join(s.lines[same:end], "\n"))
	for _, b := range added.blocks[1:] {
		redefines := slices.ContainsFunc(old.blocks, func(o block) bool { return o.name == b.name })
		if redefines || !b.isTest {
			return false
		}
	}
	return added.blocks[0] == block{}
}
