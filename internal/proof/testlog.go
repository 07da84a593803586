package proof

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Failure is why a gate that runs tests went red.
type Failure string

const (
	// TestFailure means that a test ran and failed, or that nothing suggests otherwise.
	TestFailure Failure = "test_failure"
	// BuildFailure means that code did not compile or import and no test was
	// seen to fail, which proves nothing about the tests.
	BuildFailure Failure = "build_failure"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var (
	// Only lines that a runner never prints for a file that would not load.
	testFailed = anyOf(
		`--- FAIL: `,                                 // Go
		`^FAIL: \w+ \(`, `^FAILED \S+::\S+ - assert`, // unittest, pytest
		`AssertionError`, `^E +assert `, `AssertionFailedError`, // Python, Node, Java
		`^Tests:? +[1-9]\d* failed`, `^[1-9]\d* failing`, // Jest, Vitest, Mocha
		`^test result: FAILED`,                                                            // Rust
		`Tests run: .*(Failures|Errors): [1-9]`, `^\d+ tests? completed, [1-9]\d* failed`, // Maven, Gradle
	)
	buildFailed = anyOf(
		`\[(build|setup) failed\]`, `\.go:\d+:\d+: `, `no Go files in`, // Go
		`\b(Import|ModuleNotFound|Syntax|Indentation)Error\b`, `ERROR collecting`, `errors? during collection`, // Python
		`Cannot find (module|package)`, `ERR_MODULE_NOT_FOUND`, `Test suite failed to run`, `Failed to (resolve import|load url)`, `error TS\d+`, // Node
		`^error\[E\d+\]`, `^error: could not compile`, // Rust
		`\.java:\d+: error: `, `COMPILATION ERROR`, `Compilation failed`, // Java
		`command not found$`, `^\S*sh: .*: not found$`,
	)
	// Most lines of a long log hold none of these words, and looking is far cheaper than matching.
	telltales = []string{"FAIL", "ail", "rror", "ERR", "found", "find", ".go:", "no Go", "assert"}
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// ClassifyFailure reads the log of a failed run of Go, Node, Python, Rust or
// Java tests, in constant memory.
func ClassifyFailure(log io.Reader) (Failure, error) {
	failure := TestFailure
	for lines := bufio.NewReader(log); ; {
		raw, _, err := lines.ReadLine() // a long line comes in pieces
		if errors.Is(err, io.EOF) {
			return failure, nil
		}
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(telltales, func(word string) bool { return bytes.Contains(raw, []byte(word)) }) {
			continue
		}
		line := strings.TrimSpace(colour.ReplaceAllString(string(raw), ""))
		if buildFailed.MatchString(line) {
			failure = BuildFailure
		} else if testFailed.MatchString(line) {
			return TestFailure, nil
		}
	}
}
