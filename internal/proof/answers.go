package proof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover/drover/internal/git"
)

// AnswerKind is what an applier says of a finding.
type AnswerKind string

// The answers to a finding.
const (
	Fixed          AnswerKind = "fixed"
	AlreadyCorrect AnswerKind = "already_correct"
	Disputed       AnswerKind = "disputed"
)

// Answer is an applier's reply to one finding.
type Answer struct {
	Finding  string     `json:"finding"`
	Answer   AnswerKind `json:"answer"`
	Evidence []Evidence `json:"evidence,omitempty"`
}

// CheckAnswers checks what an applier said, given the trees before and after
// its run. A finding with no false claim may count as answered.
func CheckAnswers(ctx context.Context, trees Trees, before, after git.Hash, answers []Answer) (Report, error) {
	var report Report
	for _, answer := range answers {
		switch answer.Answer {
		case Fixed:
			if before == after {
				report.refute(answer.Finding, "The answer is %q, but no file was changed.", Fixed)
			}
		case AlreadyCorrect:
			if len(answer.Evidence) == 0 {
				report.refute(answer.Finding, "The answer is %q, but no evidence came with it.", AlreadyCorrect)
			}
		case Disputed: // for the finding's source to judge
		default:
			report.refute(answer.Finding, "The answer %s is not one of %s, %s and %s.", excerpt(string(answer.Answer)), Fixed, AlreadyCorrect, Disputed)
		}
		if err := report.check(ctx, trees, after, answer.Finding, answer.Evidence); err != nil {
			return Report{}, err
		}
	}
	return report, nil
}

// Citation is the place that a reviewer points at. Either part may be left out.
type Citation struct {
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
}

// CheckedCitation is a citation with its path as the tree spells it.
type CheckedCitation struct {
	Citation
	// False is a sentence that says why there is no such place, or empty.
	False string `json:"false,omitempty"`
}

// CheckCitation checks that a place is in a change's tree or in its base,
// since what the change deleted is a fair thing to object to.
func CheckCitation(ctx context.Context, trees Trees, base, tree git.Hash, citation Citation) (CheckedCitation, error) {
	checked := CheckedCitation{Citation: citation}
	if strings.TrimSpace(citation.Path) == "" {
		return checked, nil
	}
	for _, side := range []git.Hash{tree, base} {
		name, file, err := findFile(ctx, trees, side, citation.Path)
		if errors.Is(err, git.ErrNoFile) {
			continue
		}
		if err != nil {
			return checked, err
		}
		// The line after the last line break is where something missing would go.
		last := bytes.Count(file.Content, []byte("\n")) + 1
		if citation.Line >= 0 && (citation.Line <= last || file.Truncated()) {
			return CheckedCitation{Citation: Citation{Path: name, Line: citation.Line}}, nil
		}
		checked.Path, checked.False = name, fmt.Sprintf("%q has no line %d.", name, citation.Line)
	}
	if checked.False != "" {
		return checked, nil
	}
	return citeOther(ctx, trees, []git.Hash{tree, base}, citation)
}

// citeOther accepts a folder, a link or a submodule.
func citeOther(ctx context.Context, trees Trees, sides []git.Hash, citation Citation) (CheckedCitation, error) {
	for _, side := range sides {
		entries, err := trees.ListFiles(ctx, side)
		if err != nil {
			return CheckedCitation{}, err
		}
		for _, name := range spellings(citation.Path) {
			for _, entry := range entries {
				if name == "." || strings.HasPrefix(entry.Path+"/", name+"/") {
					return CheckedCitation{Citation: Citation{Path: name}}, nil
				}
			}
		}
	}
	return CheckedCitation{Citation: citation, False: fmt.Sprintf("%s is in neither the change nor its base.", excerpt(citation.Path))}, nil
}
