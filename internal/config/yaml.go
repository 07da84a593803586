package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Limits on the file, far above real use: a thousand repositories with their
// own gates take about 300 KB and 30,000 values.
const (
	maxFileBytes = 4 << 20
	maxDepth     = 32
	maxValues    = 500_000
)

// parseYAML returns the file's one document. The library decodes UTF-8 and
// UTF-16, byte order marks and line endings.
func parseYAML(data []byte) (*yaml.Node, *Problem) {
	if len(data) > maxFileBytes {
		return nil, &Problem{Message: fmt.Sprintf("larger than the limit of %d MiB; move repeated settings under `defaults:`", maxFileBytes>>20)}
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			values := 0
			return root, measure(root, 0, &values)
		case err != nil:
			return nil, syntaxProblem(data, err)
		case isNull(document.Content[0]):
		case root.Line > 0:
			return nil, &Problem{Line: document.Line, Message: "a second YAML document starts here; remove the `---`"}
		default:
			root = document.Content[0]
		}
	}
}

// measure walks the document with its aliases expanded, so that an alias bomb
// or a cycle is refused before anything else follows one.
func measure(n *yaml.Node, depth int, values *int) *Problem {
	if *values++; *values > maxValues {
		return &Problem{Line: n.Line, Message: fmt.Sprintf("more than %d values once aliases are expanded; move repeated settings under `defaults:`", maxValues)}
	}
	if depth > maxDepth {
		return &Problem{Line: n.Line, Message: fmt.Sprintf("nested more than %d deep; does an alias refer to its own anchor?", maxDepth)}
	}
	for _, inner := range resolve(n).Content {
		if problem := measure(inner, depth+1, values); problem != nil {
			return problem
		}
	}
	return nil
}

var (
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	encodingErr = regexp.MustCompile(`UTF-8|Unicode|control characters`)
)

// slips are causes of syntax errors that the library's messages don't name.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "indented with a tab, which YAML forbids; indent with spaces"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{a0}`), "holds a no-break space, as text copied from a web page may; type a plain space"},
	{regexp.MustCompile("(?m)^```"), "holds a Markdown code fence; remove the ``` lines"},
}

func syntaxProblem(data []byte, err error) *Problem {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1]) // zero when the library names no line
	if encodingErr.MatchString(m[2]) {
		return &Problem{Line: line, Message: m[2] + "; save the file as UTF-8"}
	}
	for _, slip := range slips {
		for _, at := range slip.pattern.FindAllIndex(data, maxProblems) {
			// The library names a line next to the slip, and none for the first.
			if slipLine := 1 + bytes.Count(data[:at[0]], []byte("\n")); slipLine >= line-1 && slipLine <= line+1 {
				return &Problem{Line: slipLine, Message: slip.message}
			}
		}
	}
	return &Problem{Line: line, Message: "not valid YAML: " + m[2] + "; check the indentation, and quote values that start with * or hold a colon"}
}
