package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drover/drover/internal/sandbox"
)

// Class says what should follow a failure.
type Class string

// The classes of failure.
const (
	Transient   Class = "transient"   // a crash or a timeout: try again
	Interrupted Class = "interrupted" // the context ended or the machine slept: no fault of the agent's
	Wait        Class = "wait"        // a limit or an outage: try again when it lifts
	Fatal       Class = "fatal"       // only a person can mend it
	Unreadable  Class = "unreadable"  // the run ended with no usable answer
	OverBudget  Class = "over_budget" // the run was ended for its cost
)

// Failure is why an attempt gave no answer.
type Failure struct {
	Class   Class
	Cause   string
	Cure    string    // what a person can do, if anything
	RetryAt time.Time // for Wait: when the limit lifts, if that was stated
	Err     error     // the sandbox's or the context's error, such as sandbox.ErrInactive
}

func (f *Failure) Error() string {
	if f.Cure == "" {
		return f.Cause
	}
	return f.Cause + "; " + f.Cure
}

// LiftsAt sets RetryAt, unless the time is past or over a year away. Such a
// time was misread, and may not even have a form in JSON.
func (f *Failure) LiftsAt(at, now time.Time) {
	if !at.Before(now) && at.Before(now.AddDate(1, 0, 0)) {
		f.RetryAt = at
	}
}

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

// knownErrors recognises what the model APIs and the CLIs say, first match
// first: an exhausted account is also answered with status 429.
var knownErrors = []struct {
	pattern *regexp.Regexp
	class   Class
	cure    string
}{
	{
		regexp.MustCompile(`(?i)credit balance|insufficient_quota|exceeded your current quota|quota exceeded|billing_error|payment required` + orStatus(`402`)),
		Fatal, "add credit to the model's account, then unblock the issue",
	},
	{
		regexp.MustCompile(`(?i)(usage|rate|hour|weekly|session)[ _-]limit|hit your .{0,30}limit|too many requests` + orStatus(`429`)),
		Wait, "",
	},
	{
		regexp.MustCompile(`(?i)(invalid|incorrect|missing)[ _](x-)?api[ _-]key|authentication[ _](error|failed)|failed to authenticate|` +
			`not logged in|run /login|token (has )?(expired|been revoked)` + orStatus(`40[13]`)),
		Fatal, "give the agent a valid credential (see its auth and key_env), then unblock the issue",
	},
	{
		regexp.MustCompile(`(?i)model_not_found|issue with the selected model|unknown model|model\b.{0,80}(does not exist|not found|not supported)` + orStatus(`404`)),
		Fatal, "check the agent's model and base_url, then unblock the issue",
	},
	{
		regexp.MustCompile(`(?i)overloaded|high demand|at capacity|(unable to|cannot) connect to api|api error: connection|request timed out|` +
			`error sending request|stream disconnected|^connection failed` + orStatus(`5\d\d`)),
		Wait, "",
	},
}

func orStatus(code string) string { return `|\b(status|api error|http|error code):? ` + code + `\b` }

// Classify makes a Failure of an error message. One that it doesn't recognise is Transient.
func Classify(message string, now time.Time) *Failure {
	message = Shorten(strings.Join(strings.Fields(message), " "), 600)
	failure := &Failure{Class: Transient, Cause: message}
	for _, known := range knownErrors {
		if known.pattern.MatchString(message) {
			failure.Class, failure.Cure = known.class, known.cure
			break
		}
	}
	if failure.Class == Wait {
		failure.LiftsAt(resetTime(message, now), now)
	}
	return failure
}

// errorOpening is how the CLIs' own error messages begin. An account of work
// done may well be about rate limits or API keys, but doesn't begin like this.
var errorOpening = regexp.MustCompile(`(?i)^\W*(` +
	`api error: |error: |error code: \d|"?type":\s*"error|` +
	`you(.|\sha)ve (hit|reached|exceeded) your |you exceeded your |your credit balance|credit balance is too low|` +
	`failed to authenticate\.|oauth token has expired|rate limit reached for |` +
	`((claude( ai)?|\d+-hour|weekly|session) )?((usage|rate) )?limit (reached|exceeded)\s*($|[.·∙|])|` +
	`(invalid api key|not logged in|authentication failed)\s*($|[.·∙|]))`)

// Disguised returns the failure in a text that was given as a success, or nil.
func Disguised(text string, now time.Time) *Failure {
	if text = strings.TrimSpace(text); len(text) > 600 || !errorOpening.MatchString(text) {
		return nil
	}
	if failure := Classify(text, now); failure.Class != Transient {
		return failure
	}
	return nil
}

// Crash is the failure of a program that ended without a result, judged by its last words.
func Crash(exitCode int, output string) *Failure {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	failure := Classify(strings.Join(lines[max(0, len(lines)-3):], "\n"), time.Now())
	failure.Cause = fmt.Sprintf("the agent exited with status %d: %s", exitCode, cmp.Or(failure.Cause, "it printed no error"))
	return failure
}

// OverBudgetFailure is the failure of a run that has cost more than it may.
func OverBudgetFailure(budgetUSD float64) *Failure {
	return &Failure{
		Class: OverBudget,
		Cause: fmt.Sprintf("the agent spent the $%.2f that was left for it", budgetUSD),
		Cure:  "retry the issue with a larger budget",
	}
}

// asFailure gives a class to an error from the sandbox or the worker.
func asFailure(ctx context.Context, err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	failure := &Failure{Class: Transient, Cause: err.Error(), Err: err}
	if _, missing := errors.AsType[*sandbox.MissingProgramError](err); missing {
		failure.Class = Fatal
	} else if ctx.Err() != nil || errors.Is(err, sandbox.ErrInterrupted) {
		failure.Class = Interrupted
	}
	return failure
}
