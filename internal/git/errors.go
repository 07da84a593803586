package git

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
)

// Errors that callers tell apart with errors.Is. The text that wraps them
// carries git's or the remote's own words.
var (
	// ErrAuth is not cured by trying again. Forges hide a private repository from a bad token, so the two causes are one.
	ErrAuth = errors.New("the remote refused the credentials or has no such repository; check the URL and the token's permissions")
	// ErrUnreachable is cured by waiting.
	ErrUnreachable = errors.New("the remote is unreachable")
	// ErrRefused means that a rule of the remote forbids a push.
	ErrRefused = errors.New("the remote refused the push")
	// ErrLeaseLost means that a branch is not where a push expected it.
	ErrLeaseLost = errors.New("the branch has moved")
	// ErrNoBranch means that the remote has no such branch or ref.
	ErrNoBranch = errors.New("the remote has no such branch")
	// ErrNoCommit means that the remote does not have a commit.
	ErrNoCommit = errors.New("the remote has no such commit")
	// ErrNoFile means that a tree has no regular file at a path.
	ErrNoFile = errors.New("no such file")
	// ErrTooLarge means that a workspace's edits pass MaxChangeBytes or MaxChangeFiles.
	ErrTooLarge = errors.New("the change is too large")
	// ErrUnsupported means that a person must alter the repository or the machine first.
	ErrUnsupported = errors.New("not supported")
)

// commandError is a git process that ended badly.
type commandError struct {
	verb   string
	exit   *exec.ExitError
	stderr string
}

func (e *commandError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: %v", e.verb, e.exit)
	}
	return fmt.Sprintf("git %s: %s", e.verb, e.stderr)
}

// answeredNo recognises the silent exit status 1 by which plumbing says "no" or "none".
func answeredNo(err error) bool {
	var failed *commandError
	return errors.As(err, &failed) && failed.exit.ExitCode() == 1 && failed.stderr == ""
}

// said reports whether git failed with words that match.
func said(err error, words *regexp.Regexp) bool {
	var failed *commandError
	return errors.As(err, &failed) && words.MatchString(failed.stderr)
}

// damageWords may mean a damaged mirror; heal finds out whether they do.
var damageWords = regexp.MustCompile(`(?i)corrupt|inflate|bad (tree |packed )?object|bad revision|missing (blob|tree|commit)|` +
	`unable to (read|unpack|parse)|(could not|cannot|failed to) (read|parse|unpack)|not a (valid|tree)|invalid (object|sha1 pointer)|bad file|` +
	`packfile|index file .* is too small|non-monotonic|did not send all necessary|unresolved delta|pack has bad|` +
	`cannot lock ref|unable to update local ref|\.lock': File exists|broken|packed-refs|bad config|bad shallow|not a git repository|` +
	`not something we can merge|unable to normalize alternate|object directory .* does not exist`)

// The first match wins: a rate limit may come as a 403.
var remoteFailures = []struct {
	words *regexp.Regexp
	kind  error
}{
	{regexp.MustCompile(`couldn't find remote ref`), ErrNoBranch},
	{regexp.MustCompile(`not our ref|unadvertised object`), ErrNoCommit},
	{regexp.MustCompile(`(?i)rate limit`), ErrUnreachable},
	{regexp.MustCompile(`(?i)authentication failed|could not read (username|password)|(returned error:|HTTP) 40[134]|` +
		`repository .*not found|does not appear to be a git repository|permission denied \(|host key verification failed`), ErrAuth},
	{regexp.MustCompile(`HTTP 413`), ErrRefused},
	{regexp.MustCompile(`(?i)unable to access 'http|RPC failed|early EOF|hung up unexpectedly|unexpected disconnect|` +
		`connection (refused|reset|timed out|closed)|could not resolve host|internal server error`), ErrUnreachable},
}

// classify types the failure of a command that spoke to a remote.
func classify(err error) error {
	for _, failure := range remoteFailures {
		if said(err, failure.words) {
			return fmt.Errorf("%w (%w)", failure.kind, err)
		}
	}
	return err
}
