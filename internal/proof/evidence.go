package proof

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drover/drover/internal/git"
)

const (
	// A shorter quote counts only as a whole line that the file has once.
	leastQuoteRunes = 6
	// leastSHADigits is the shortest abbreviation that git accepts.
	leastSHADigits = 4
	// maxRootDepth is how many leading folders of an absolute path may be the workspace's own.
	maxRootDepth = 16
)

// Evidence is an agent's claim that a file holds some text.
type Evidence struct {
	Path  string `json:"path"`
	Quote string `json:"quote"`
	SHA   string `json:"sha,omitempty"` // of the file's blob; may be abbreviated
}

// ManifestEntry is evidence that was found true.
type ManifestEntry struct {
	Finding string   `json:"finding,omitempty"`
	Path    string   `json:"path"`
	Blob    git.Hash `json:"blob"`
	Quote   string   `json:"quote"`
}

// FalseClaim is something an agent said that the tree does not bear out.
type FalseClaim struct {
	Finding string `json:"finding,omitempty"`
	Text    string `json:"text"` // a sentence for the agent and for people
}

// Report is the outcome of checking claims.
type Report struct {
	Manifest []ManifestEntry `json:"manifest,omitempty"`
	False    []FalseClaim    `json:"false,omitempty"`
}

// CheckEvidence checks each piece of evidence against a tree. White space is
// not compared. The error is for failures of git, never for a false claim.
func CheckEvidence(ctx context.Context, trees Trees, tree git.Hash, evidence []Evidence) (Report, error) {
	var report Report
	err := report.check(ctx, trees, tree, "", evidence)
	return report, err
}

func (r *Report) check(ctx context.Context, trees Trees, tree git.Hash, finding string, evidence []Evidence) error {
	for _, claim := range evidence {
		name, file, err := findFile(ctx, trees, tree, claim.Path)
		if errors.Is(err, git.ErrNoFile) {
			r.refute(finding, "The evidence names %s, but the tree has no such regular file.", excerpt(claim.Path))
			continue
		}
		if err != nil {
			return err
		}
		sha := strings.ToLower(strings.TrimSpace(claim.SHA))
		content, quote := string(file.Content), squeeze(claim.Quote)
		switch found := strings.Contains(squeeze(content), quote); {
		case !found && file.Truncated():
			r.refute(finding, "The quote %s is not in the first %d MiB of %q, which is all that is searched.", excerpt(claim.Quote), maxFileBytes>>20, name)
		case !found:
			r.refute(finding, "The quote %s is not in %q.", excerpt(claim.Quote), name)
		case trivial(quote, content):
			r.refute(finding, "The quote %s says too little about %q to be evidence; quote the whole lines that matter.", excerpt(claim.Quote), name)
		case sha != "" && (len(sha) < leastSHADigits || !strings.HasPrefix(string(file.Blob), sha)):
			r.refute(finding, "The sha %s is not that of %q, whose blob is %s.", excerpt(claim.SHA), name, file.Blob)
		default:
			r.Manifest = append(r.Manifest, ManifestEntry{Finding: finding, Path: name, Blob: file.Blob, Quote: claim.Quote})
		}
	}
	return nil
}

func (r *Report) refute(finding, format string, args ...any) {
	r.False = append(r.False, FalseClaim{Finding: finding, Text: fmt.Sprintf(format, args...)})
}

// spellings returns the paths in the tree that an agent may mean, likeliest
// first. An absolute path starts with wherever the sandbox put the workspace.
func spellings(written string) []string {
	name := path.Clean(strings.TrimSpace(written))
	if !path.IsAbs(name) {
		return []string{name}
	}
	var names []string
	if inside, ok := strings.CutPrefix(name, "/workspace/"); ok {
		names = append(names, inside)
	}
	for range maxRootDepth {
		var ok bool
		if _, name, ok = strings.Cut(name, "/"); !ok {
			break
		}
		names = append(names, name)
	}
	return names
}

func findFile(ctx context.Context, trees Trees, tree git.Hash, written string) (string, git.File, error) {
	for _, name := range spellings(written) {
		if file, err := trees.ReadFile(ctx, tree, name, maxFileBytes); !errors.Is(err, git.ErrNoFile) {
			return name, file, err
		}
	}
	return "", git.File{}, git.ErrNoFile
}

// squeeze drops white space and byte order marks.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text)
}

// trivial reports whether a squeezed quote could be found in almost any file.
func trivial(quote, content string) bool {
	if !strings.ContainsFunc(quote, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return true
	}
	if utf8.RuneCountInString(quote) >= leastQuoteRunes {
		return false
	}
	wholeLines := 0
	for line := range strings.Lines(content) {
		if squeeze(line) == quote {
			wholeLines++
		}
	}
	return wholeLines != 1
}

// excerpt quotes the start of an agent's text, on one line.
func excerpt(text string) string {
	const most = 120
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
