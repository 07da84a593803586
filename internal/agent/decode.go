package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxAnswerBytes bounds an answer, which has to fit in workflow history.
const MaxAnswerBytes = 256 << 10

// answer is a role's answer, which can tidy itself and say why it can't be acted on.
type answer interface{ check() error }

// Decode reads an answer, as in Decode[Review](result.Answer). Whatever is
// not one whole, consistent answer is an Unreadable failure. Evidence is only
// read here: whether it is present and true is for the caller to judge.
func Decode[T any, P interface {
	*T
	answer
}](raw []byte) (T, error) {
	var decoded, none T
	if err := decodeInto(P(&decoded), raw); err != nil {
		return none, err
	}
	return decoded, nil
}

// Text returns an answer's bytes as UTF-8, without a byte order mark or surrounding space.
func Text(raw []byte) []byte {
	// These decoders replace what they can't read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return bytes.TrimSpace(text)
}

func decodeInto(into answer, raw []byte) error {
	if len(raw) > MaxAnswerBytes {
		return UnreadableFailure("it is longer than %d KiB", MaxAnswerBytes>>10)
	}
	text := Text(raw)
	if len(text) == 0 {
		return UnreadableFailure("it is empty")
	}
	if text[0] != '{' {
		return UnreadableFailure("it is not a JSON object: %q", Shorten(string(text), 120))
	}
	if err := json.Unmarshal(text, into); err != nil {
		return UnreadableFailure("its JSON is cut off or malformed: %v", err)
	}
	if err := into.check(); err != nil {
		return UnreadableFailure("%v", err)
	}
	return nil
}

// UnreadableFailure is the failure of a run whose answer is of no use, with the reason.
func UnreadableFailure(format string, args ...any) *Failure {
	return &Failure{
		Class: Unreadable,
		Cause: "the agent's answer can't be read: " + fmt.Sprintf(format, args...),
		Cure:  "read the transcript with `drover logs`, then retry",
	}
}

// oneOf folds a word's letter case and checks that it is allowed.
func oneOf[T ~string](field string, word *T, allowed ...T) error {
	*word = T(strings.ToLower(strings.TrimSpace(string(*word))))
	if !slices.Contains(allowed, *word) {
		return fmt.Errorf("%s is %q, not one of %v", field, Shorten(string(*word), 40), allowed)
	}
	return nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (p *Plan) check() error {
	if err := oneOf("verdict", &p.Verdict, Ready, NeedsInfo, AlreadyDone, TooLarge); err != nil {
		return err
	}
	if p.Verdict == NeedsInfo && blank(p.Question) && blank(p.Summary) {
		return errors.New("needs_info comes with no question")
	}
	return nil
}

func (b *Build) check() error {
	if blank(b.Summary) {
		return errors.New("summary is empty")
	}
	return nil
}

func (r *Review) check() error {
	if err := oneOf("verdict", &r.Verdict, Approve, RequestChanges); err != nil {
		return err
	}
	if r.Verdict == RequestChanges && len(r.Findings) == 0 {
		return errors.New("request_changes comes with no finding")
	}
	for i := range r.Findings {
		finding := &r.Findings[i]
		if err := oneOf("severity", &finding.Severity, Blocker, Minor); err != nil {
			return err
		}
		switch {
		case blank(finding.Text) && blank(finding.ID):
			return errors.New("a finding has no text")
		case finding.Severity == Blocker && r.Verdict == Approve:
			return errors.New("approve comes with a blocker")
		case finding.Severity == Blocker && finding.ID != "" && slices.Contains(r.Resolved, finding.ID):
			return fmt.Errorf("finding %q is both kept open and resolved", Shorten(finding.ID, 40))
		}
	}
	return nil
}

func (r *Repair) check() error {
	if blank(r.Summary) && len(r.Answers) == 0 {
		return errors.New("it has neither a summary nor answers")
	}
	for i := range r.Answers {
		if blank(r.Answers[i].Finding) {
			return errors.New("an answer names no finding")
		}
		if err := oneOf("answer", &r.Answers[i].Answer, Fixed, AlreadyCorrect, Disputed); err != nil {
			return err
		}
	}
	return nil
}

func (d *Diagnosis) check() error {
	if err := oneOf("verdict", &d.Verdict, Continue, Pivot, Escalate, MissingInput, SkipUntilDeps); err != nil {
		return err
	}
	switch {
	case d.Verdict == MissingInput && len(d.Inputs) == 0:
		return errors.New("missing_input names no input")
	case d.Verdict == SkipUntilDeps && (len(d.Issues) == 0 || slices.Min(d.Issues) < 1):
		return errors.New("skip_until_deps needs issue numbers")
	}
	return nil
}
