package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTaskBytes is the size of the largest task file.
const MaxTaskBytes = 1 << 20

// Task is an issue written as a file.
type Task struct {
	Title string
	Body  string
}

var (
	heading   = regexp.MustCompile(`^#{1,6}(?: (.*?))??(?: #+)?$`)
	delimiter = regexp.MustCompile("^(?:---+|\\+\\+\\+|(?:```+|~~~+)\\w*)$")
	underline = regexp.MustCompile(`^(=+|-+)[ \t]*(\n|$)`)
	newlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// ReadTask reads and parses a task file.
func ReadTask(path string) (Task, error) {
	file, err := os.Open(path)
	if err != nil {
		return Task{}, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxTaskBytes+1))
	if err != nil {
		return Task{}, err
	}
	task, err := ParseTask(text)
	if err != nil {
		return Task{}, fmt.Errorf("%s: %w", path, err)
	}
	return task, nil
}

// ParseTask takes the first line that isn't blank as the title, less any
// heading marks, and the rest as the body.
func ParseTask(text []byte) (Task, error) {
	if len(text) > MaxTaskBytes {
		return Task{}, fmt.Errorf("the task is over %d MiB; put long material in the repository and name it", MaxTaskBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		return Task{}, errors.New("the task isn't UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8")
	}
	if slices.Contains(text, 0) {
		return Task{}, errors.New("the task holds a NUL byte, as a binary file or UTF-16 without a byte order mark does; save it as UTF-8 text")
	}
	title, body, _ := strings.Cut(strings.TrimSpace(newlines.Replace(string(text))), "\n")
	title = strings.Join(strings.Fields(title), " ")
	if delimiter.MatchString(title) {
		return Task{}, fmt.Errorf("the task starts with %.20q, as front matter or a code block does; put the title on its first line", title)
	}
	if match := heading.FindStringSubmatch(title); match != nil {
		title = match[1]
	} else {
		body = underline.ReplaceAllString(body, "")
	}
	if title == "" {
		return Task{}, errors.New("the task has no title; say on its first line what should change")
	}
	return Task{Title: title, Body: strings.TrimLeft(body, "\n")}, nil
}
