package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/redact"
)

// KnownSecretRule is the rule reported for one of the exact values given to ScanSecrets.
const KnownSecretRule = "known-secret"

const (
	// Shorter known values, such as a stand-in key of "test", would match honest code.
	leastSecretBytes = 8
	// A file is scanned in windows, which overlap by more than any secret's length.
	windowBytes  = 1 << 20
	overlapBytes = 32 << 10
	// maxLeaks is more than anyone reads.
	maxLeaks = 100
	// guessingRule goes by randomness alone, so it takes checksums for keys.
	guessingRule = "generic-api-key"
)

// Leak is where a change adds a secret. It never holds the secret.
type Leak struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Rule string `json:"rule"`
}

// The rules take a while to compile, and most commands never scan.
var detector = sync.OnceValues(func() (*detect.Detector, error) {
	d, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		return nil, fmt.Errorf("loading gitleaks' rules: %w", err)
	}
	d.IgnoreGitleaksAllow = true
	return d, nil
})

// ScanSecrets returns the first 100 secrets that tree adds to base, by
// gitleaks' default rules and by exact known values. Nothing in either tree can
// turn a rule off. A secret that the changed files already held is not reported.
func ScanSecrets(ctx context.Context, trees Trees, base, tree git.Hash, known []string) ([]Leak, error) {
	changes, err := trees.Changed(ctx, base, tree)
	if err != nil {
		return nil, err
	}
	var paths []string
	var blobs, oldBlobs []git.Hash
	for _, change := range changes {
		if hasBlob(change.Mode) && change.Blob != change.OldBlob {
			paths, blobs = append(paths, change.Path), append(blobs, change.Blob)
		}
		if hasBlob(change.OldMode) {
			oldBlobs = append(oldBlobs, change.OldBlob)
		}
	}
	found := suspects{}
	err = trees.ReadBlobs(ctx, blobs, func(i int, content io.Reader) error {
		return eachWindow(content, func(text string, line int) error { return found.scan(ctx, paths[i], text, line, known) })
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	err = trees.ReadBlobs(ctx, oldBlobs, func(_ int, content io.Reader) error { return eachWindow(content, found.acquit) })
	if err != nil {
		return nil, err
	}
	return found.leaks(), nil
}

// MaskSecrets hides what gitleaks' rules find in a text that is bound for the forge.
func MaskSecrets(ctx context.Context, text string) (string, error) {
	found := suspects{}
	if err := found.scan(ctx, "", text, 1, nil); err != nil {
		return "", err
	}
	for _, secret := range slices.SortedFunc(maps.Keys(found), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, secret, redact.Mask)
	}
	return text, nil
}

func hasBlob(mode git.Mode) bool { return mode.Regular() || mode == git.ModeSymlink }

// suspects maps each secret to where it was seen.
type suspects map[string][]Leak

func (s suspects) scan(ctx context.Context, path, text string, firstLine int, known []string) error {
	note := func(secret, rule string, linesBefore int) {
		if len(s[secret]) < maxLeaks {
			s[secret] = append(s[secret], Leak{Path: path, Line: firstLine + linesBefore, Rule: rule})
		}
	}
	for _, secret := range known {
		secret = strings.TrimSpace(secret)
		if before, _, ok := strings.Cut(text, secret); ok && len(secret) >= leastSecretBytes {
			note(secret, KnownSecretRule, strings.Count(before, "\n"))
		}
	}
	d, err := detector()
	if err != nil {
		return err
	}
	// gitleaks passes over lock files, images and its own config by name. We
	// keep the name from it, and spare those files only its guesses.
	exempt := slices.ContainsFunc(d.Config.Allowlists, func(list *config.Allowlist) bool { return list.PathAllowed(path) })
	fragment := detect.Fragment{Raw: text, FilePath: path} //nolint:staticcheck // deprecated, yet what DetectContext takes
	if exempt {
		fragment.FilePath = ""
	}
	for _, finding := range d.DetectContext(ctx, fragment) { //nolint:staticcheck // its successor keeps every finding in the detector
		if !exempt || finding.RuleID != guessingRule {
			// A rule that goes by the file's name has no secret, so the content stands for it.
			note(cmp.Or(finding.Secret, text), finding.RuleID, finding.StartLine)
		}
	}
	return ctx.Err() // a cancelled scan stops early and says nothing
}

func (s suspects) acquit(oldText string, _ int) error {
	for secret := range s {
		if strings.Contains(oldText, secret) {
			delete(s, secret)
		}
	}
	return nil
}

func (s suspects) leaks() []Leak {
	var leaks []Leak
	for _, places := range s {
		leaks = append(leaks, places...)
	}
	slices.SortFunc(leaks, func(a, b Leak) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	leaks = slices.Compact(leaks)
	return leaks[:min(len(leaks), maxLeaks)]
}

// eachWindow visits overlapping pieces of a file, each with the number of its first line.
func eachWindow(content io.Reader, visit func(text string, line int) error) error {
	var window bytes.Buffer
	for line := 1; ; {
		_, err := io.CopyN(&window, content, windowBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if visitErr := visit(window.String(), line); visitErr != nil || err != nil {
			return visitErr
		}
		line += bytes.Count(window.Next(window.Len()-overlapBytes), []byte("\n"))
	}
}
