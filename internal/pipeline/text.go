package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// MaxText bounds, in bytes, any one piece of people's or agents' text kept in a State.
const MaxText = 4000

// Clip cuts text to about limit bytes, on a character boundary, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Digest is a short fingerprint of values that can be written as JSON.
func Digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(fmt.Sprintf("pipeline.Digest of a value that has no JSON form: %v", err))
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// Count writes a number with its noun: "1 file", "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the first few names, and counts the rest.
func List(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Short abbreviates a git object's name.
func Short(sha string) string { return sha[:min(len(sha), 10)] }

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// command is the drover command line that sends a decision to this issue.
func (s *State) command(verb string, flags ...string) string {
	return "`" + strings.Join(append([]string{"drover", verb, s.Issue.String()}, flags...), " ") + "`"
}
