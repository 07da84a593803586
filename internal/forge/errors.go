package forge

import (
	"errors"
	"fmt"
	"time"
)

// Errors to test for with errors.Is. An error that is none of these, nor a
// *RateLimited or a *Refusal, is transient.
var (
	ErrNotFound     = errors.New("not found")
	ErrGone         = errors.New("the issue was deleted or transferred, or never existed")
	ErrHeadMoved    = errors.New("the branch has moved")
	ErrNotMergeable = errors.New("not mergeable")
	ErrUnsupported  = errors.New("this forge doesn't offer that")
)

// The causes of a Refusal.
var (
	ErrCredential = errors.New("the credential is missing, wrong or expired")
	ErrForbidden  = errors.New("the credential isn't allowed to")
	ErrRejected   = errors.New("the request was rejected")
)

// Refusal is a "no" that repeating the same request won't change.
type Refusal struct {
	Op    string
	Cause error
	Next  string
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s: %v; %s", r.Op, r.Cause, r.Next) }
func (r *Refusal) Unwrap() error { return r.Cause }

// RateLimited says that the forge takes no requests before Until.
type RateLimited struct {
	Until time.Time
}

func (r *RateLimited) Error() string {
	return "the forge's rate limit lasts until " + r.Until.UTC().Format(time.RFC3339)
}

// Why sorts the reasons for which a forge won't merge.
type Why string

// The reasons for which a forge won't merge.
const (
	// WhyChecking asks for another try in a few seconds. Gitea says the same of
	// a conflict, so bound the tries and look for conflicts with git.
	WhyChecking   Why = "checking"
	WhyConflict   Why = "conflict"
	WhyProtection Why = "protection"
	// WhyBehind means that the branch must first be brought up to date.
	WhyBehind Why = "behind"
	WhyDraft  Why = "draft"
	WhyClosed Why = "closed"
	// WhyMethod means that the repository doesn't allow the merge method.
	WhyMethod Why = "method"
)

// NotMergeable is ErrNotMergeable with the forge's reason.
type NotMergeable struct {
	Why    Why
	Reason string
}

func (n *NotMergeable) Error() string { return fmt.Sprintf("%v: %s", ErrNotMergeable, n.Reason) }
func (n *NotMergeable) Unwrap() error { return ErrNotMergeable }

// HeadMoved is ErrHeadMoved with the commits involved.
func HeadMoved(branch, expected, actual string) error {
	return fmt.Errorf("%w: %s is at %.12s, not %.12s", ErrHeadMoved, branch, actual, expected)
}
