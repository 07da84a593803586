// Package redact removes known secrets from text and from streams.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// Mask stands in for a secret.
	Mask = "[REDACTED]"
	// MinLength is the shortest secret. Masking "1" or "true" would ruin every log.
	MinLength = 6
)

// GitHub's tokens are also known by their form, since an app's are made while
// drover runs. Installation tokens may hold dots, but don't end in one.
var (
	tokenPrefixes = []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}
	token         = regexp.MustCompile(`(?:` + strings.Join(tokenPrefixes, "|") + `)[\w.-]{19,}[\w-]`)
	tokenStart    = regexp.MustCompile(`(?:` + strings.Join(tokenPrefixes, "|") + `)[\w.-]*$`)
)

// mayHoldToken spares nearly all text the patterns, which are far slower than a search.
func mayHoldToken(text []byte) bool {
	return slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return bytes.Contains(text, []byte(prefix)) })
}

// Redactor masks secrets. It is safe for concurrent use. A nil one knows only GitHub's tokens.
type Redactor struct{ forms [][]byte }

// New returns a redactor for the secrets, as they are and in their base64, URL
// and JSON encodings. Values shorter than MinLength are left out.
func New(secrets ...string) *Redactor {
	var forms []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= MinLength {
			forms = append(forms, encodings(secret)...)
		}
	}
	slices.Sort(forms)
	r := &Redactor{}
	for _, form := range slices.Compact(forms) {
		r.forms = append(r.forms, []byte(form))
	}
	return r
}

func encodings(secret string) []string {
	query := url.QueryEscape(secret)
	forms := []string{
		secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		jsonEscaped(secret, true), jsonEscaped(secret, false), jsonEscaped(jsonEscaped(secret, false), false),
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Within longer text, such as user:token, a secret starts at one of three
		// offsets. Keep the characters that depend on the secret alone.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

func jsonEscaped(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// String returns the text with its secrets masked.
func (r *Redactor) String(text string) string {
	var masked strings.Builder
	w := r.Writer(&masked)
	_, _ = w.Write([]byte(text)) // a Builder never fails
	_ = w.Close()
	return masked.String()
}

func (r *Redactor) known() [][]byte {
	if r == nil {
		return nil
	}
	return r.forms
}

// cover marks each byte of the text that is part of a secret.
func (r *Redactor) cover(text, marks []byte) {
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			marks[i] = hidden
		}
	}
	for _, form := range r.known() {
		for from := 0; ; from++ {
			at := bytes.Index(text[from:], form)
			if at < 0 {
				break
			}
			from += at
			hide(from, from+len(form))
		}
	}
	if !mayHoldToken(text) {
		return
	}
	for _, match := range token.FindAllIndex(text, -1) {
		hide(match[0], match[1])
	}
}

// settled returns how much of the text can't be the start of a secret that later text completes.
func (r *Redactor) settled(text []byte) int {
	end := len(text)
	for _, form := range r.known() {
		end = min(end, unfinished(text, form))
	}
	for _, prefix := range tokenPrefixes {
		end = min(end, unfinished(text, []byte(prefix)))
	}
	window := max(0, len(text)-maxToken)
	if !mayHoldToken(text[window:]) {
		return end
	}
	if match := tokenStart.FindIndex(text[window:]); match != nil {
		end = min(end, window+match[0])
	}
	return end
}

// unfinished returns where the longest ending of the text that begins the form starts.
func unfinished(text, form []byte) int {
	from := max(0, len(text)-len(form)+1)
	for !bytes.HasPrefix(form, text[from:]) {
		from++
	}
	return from
}
