package forge

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// CheckState is how a check stands.
type CheckState string

// The states of a check.
const (
	Pending CheckState = "pending"
	Passed  CheckState = "passed"
	Failed  CheckState = "failed"
	// Skipped covers skipped, neutral and warning: neither red nor proof.
	Skipped CheckState = "skipped"
	// NeverRan means that it gave no verdict on the code: it was cancelled, it
	// awaits approval, or it found no runner or no credit.
	NeverRan CheckState = "never_ran"
)

// CheckSource says what reported a check, and so where its log is.
type CheckSource string

// The sources of a check.
const (
	FromStatus   CheckSource = "status"
	FromCheckRun CheckSource = "check_run"
	FromActions  CheckSource = "actions"
	// FromWorkflow stands for the jobs that an Actions workflow hasn't started.
	FromWorkflow CheckSource = "workflow"
)

// Check is one attempt of one CI job. Jobs of different workflows may share a
// Name; a new attempt has a new ID.
type Check struct {
	ID          int64
	Source      CheckSource
	Name        string
	State       CheckState
	URL         string
	Description string
}

// Matches reports whether the check answers to an entry of RequiredChecks.
func (c Check) Matches(required string) bool {
	// In Gitea's patterns a star also matches a slash, so hide those from the glob.
	flatten := strings.NewReplacer("/", "\x00").Replace
	matched, _ := doublestar.Match(flatten(required), flatten(c.Name))
	return matched || c.Name == required
}

// SortChecks orders checks by name, so that equal lists compare equal.
func SortChecks(checks []Check) {
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// Annotation is a remark that a check attached to a line.
type Annotation struct {
	Path    string
	Line    int
	Level   string
	Message string
}

// CheckLog is the output of a check.
type CheckLog struct {
	Annotations []Annotation
	// Text is the end of the log, MaxLogBytes at most.
	Text      string
	Truncated bool
}

// MaxLogBytes bounds CheckLog.Text.
const MaxLogBytes = 1 << 20

// ReadLog keeps the end of a log, where the failure is, in bounded memory.
func ReadLog(r io.Reader) (CheckLog, error) {
	var tail logTail
	total, err := io.Copy(&tail, r)
	if err != nil {
		return CheckLog{}, err
	}
	return CheckLog{Text: strings.ToValidUTF8(string(tail), ""), Truncated: total > MaxLogBytes}, nil
}

type logTail []byte

func (t *logTail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-MaxLogBytes):]
	return len(p), nil
}
