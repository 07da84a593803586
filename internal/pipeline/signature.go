package pipeline

import (
	"fmt"
	"regexp"
	"strings"
)

const month = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`

// volatile lists, in order, what differs between two occurrences of one error.
// Short numbers stay, since "exit status 1" and "HTTP 503" tell errors apart.
var volatile = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`\x1b\[[0-9;]*[a-z]`), ""},
	{regexp.MustCompile(`[[:cntrl:]]`), " "},
	{regexp.MustCompile(`\d{4}[-/]\d\d[-/]\d\d(?:[t ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:z| ?[+-]\d\d:?\d\d| utc)?)?`), "<time>"},
	{regexp.MustCompile(`\b[a-z][a-z0-9+]*://[^\s"'<>]*[^\s"'<>:,.)]`), "<url>"},
	{regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\[[0-9a-f:]*:[0-9a-f:]+\](?::\d+)?|\blocalhost:\d+`), "<addr>"},
	{regexp.MustCompile(`\b(?:(?:mon|tue|wed|thu|fri|sat|sun),? )?(?:` + month + ` +\d\d?|\d\d? ` + month + `)\b`), "<time>"},
	{regexp.MustCompile(`(^|[ (\[=])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?\b`), "$1<time>"},
	{regexp.MustCompile(`[^\s"'(=<>:]*/[^\s"':,)<>]+(?::\d+)*`), "<path>"},
	{regexp.MustCompile(`(\.[a-z]{1,4})(?::\d+)+`), "$1:<line>"},
	{regexp.MustCompile(`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+\b|\b[0-9a-f]{7,}\b`), "<id>"},
	{regexp.MustCompile(`\b[a-z]+_[a-z]*\d[a-z0-9]{7,}\b`), "<id>"},
	{regexp.MustCompile(`\b(?:\d+(?:\.\d+)? ?(?:ns|us|µs|ms|s|m|h|seconds?|minutes?))+\b`), "<duration>"},
	{regexp.MustCompile(`\b(p?pid|tid|process|fd|port|goroutine|thread|line|attempt|issue|job|run|worker)[ =:#]*\d+`), "$1 <id>"},
	{regexp.MustCompile(`([#\[_-])\d+`), "$1<id>"},
	{regexp.MustCompile(`\d{4,}`), "<id>"},
	{regexp.MustCompile(`\s+`), " "},
}

// Normalize removes paths, ids, times and addresses from an error's text.
func Normalize(cause string) string {
	text := strings.ToLower(strings.ToValidUTF8(Clip(cause, MaxText), ""))
	for _, v := range volatile {
		text = v.pattern.ReplaceAllString(text, v.name)
	}
	text = strings.TrimSpace(text)
	const shown = 160 // a search attribute is short
	// Where a text was cut depends on how long its paths and ids were, so its end says nothing.
	if len(text) <= shown || strings.HasSuffix(text, "…") {
		return Clip(text, shown)
	}
	return Clip(text, shown) + Digest(text)[:8] // errors that differ only late must still differ
}

// Signature identifies a failure, so that its repeats can be counted.
func Signature(stage Stage, class Class, cause string) string {
	return fmt.Sprintf("%s/%s: %s", stage, class, Normalize(cause))
}
