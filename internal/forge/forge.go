// Package forge is drover's view of one repository on GitHub, Gitea or the
// local disk. A backend reports facts in one vocabulary and makes each write
// safe to repeat; what the facts mean for an issue is decided elsewhere.
package forge

import (
	"context"
	"time"
)

// Forge is one repository. It is safe for concurrent use and meant to be kept,
// since it holds caches and paces writes.
type Forge interface {
	Repositories
	Issues
	PullRequests
	CI
}

// Repositories describes the repository and who may do what in it.
type Repositories interface {
	// Repository describes the repository under its present name.
	Repository(ctx context.Context) (Repository, error)
	// Remote says how git reaches the repository. Ask before each fetch or
	// push: the credential may be short-lived.
	Remote(ctx context.Context) (Remote, error)
	// Login names the account that the credential acts as. The forge is asked only once.
	Login(ctx context.Context) (string, error)
	// Identity adds what that account may do now.
	Identity(ctx context.Context) (Identity, error)
	// CanWrite reports whether user has write access. It is never true on error.
	CanWrite(ctx context.Context, user string) (bool, error)
	// Protection returns the rules for merging into branch.
	Protection(ctx context.Context, branch string) (Protection, error)
	// BranchHead returns the commit that branch is at, or ErrNotFound.
	BranchHead(ctx context.Context, branch string) (string, error)
	// DeleteBranch deletes branch if it is at expectedHead, and is ErrHeadMoved
	// if not. A branch that is already gone is no error.
	DeleteBranch(ctx context.Context, branch, expectedHead string) error
}

// Issues reads and writes issues. Comments, PutComment and SetLabels also take
// the number of a pull request. Label names match in any letter case.
type Issues interface {
	// Labelled lists the open issues, never pull requests, that carry label.
	Labelled(ctx context.Context, label string) ([]Item, error)
	// Changed lists issues and pull requests of any state that were updated at
	// or after since, newest first. Pass a time that came from the forge.
	Changed(ctx context.Context, since time.Time) ([]Item, error)
	// Issue reads an issue. One that was deleted or transferred, or that never
	// existed, is ErrGone; a pull request's number is ErrNotFound.
	Issue(ctx context.Context, number int) (Issue, error)
	// LabelEvent returns the latest adding or removal of label, or ErrNotFound.
	LabelEvent(ctx context.Context, number int, label string) (LabelEvent, error)
	// EditsSince lists changes to the title or body made at or after since.
	// Read the issue first and ask afterwards, so that no edit slips between.
	EditsSince(ctx context.Context, number int, since time.Time) ([]Edit, error)
	// Comments lists the conversation, oldest first.
	Comments(ctx context.Context, number int) ([]Comment, error)
	// PutComment creates or edits drover's own comment that carries marker.
	PutComment(ctx context.Context, number int, marker Marker, body string) error
	// SetLabels adds and removes labels, creating those the repository lacks.
	SetLabels(ctx context.Context, number int, add, remove []string) error
	// CloseIssue closes the issue, and fails unless it ends up closed.
	CloseIssue(ctx context.Context, number int) error
	// BlockedBy lists the issues that the forge records as blocking this one.
	BlockedBy(ctx context.Context, number int) ([]Dependency, error)
	// IssueOpen reports whether an issue or pull request is open. repo is
	// "owner/name" on the same forge, or empty for this repository.
	IssueOpen(ctx context.Context, repo string, number int) (bool, error)
}

// PullRequests reads and writes pull requests and their reviews.
type PullRequests interface {
	// OpenPullRequests lists every open pull request, those of forks included.
	OpenPullRequests(ctx context.Context) ([]PullHead, error)
	// PullRequest reads one pull request.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// LinkedPullRequests lists this repository's pull requests, of any state and
	// author, that mention an issue, newest first.
	LinkedPullRequests(ctx context.Context, number int) ([]PullRequest, error)
	// OpenPullRequest opens a pull request, or returns the branch's open one.
	OpenPullRequest(ctx context.Context, proposal Proposal) (PullRequest, error)
	// EditPullRequest replaces the title and body. A draft stays a draft.
	EditPullRequest(ctx context.Context, number int, title, body string) error
	// MarkReady takes a pull request out of draft.
	MarkReady(ctx context.Context, number int) error
	// Reviews lists the submitted reviews, oldest first.
	Reviews(ctx context.Context, number int) ([]Review, error)
	// ReviewComments lists the inline comments, oldest first.
	ReviewComments(ctx context.Context, number int) ([]ReviewComment, error)
	// Reply answers in a thread, unless drover's reply with marker is there.
	Reply(ctx context.Context, number int, thread int64, marker Marker, body string) error
	// Merge merges exactly request.Head. It is safe to repeat: a pull request
	// that is merged at that head, or queued, is reported as such.
	Merge(ctx context.Context, request MergeRequest) (MergeResult, error)
	// LeaveQueue takes a pull request out of the merge queue, if it is in one.
	LeaveQueue(ctx context.Context, number int) error
}

// CI reads the checks on a commit.
type CI interface {
	// Checks lists the newest attempt of every status and check run, by name.
	Checks(ctx context.Context, sha string) ([]Check, error)
	// CheckLog returns what the forge knows of a check's output, or ErrUnsupported.
	CheckLog(ctx context.Context, check Check) (CheckLog, error)
	// Rerun starts a check again, or is ErrUnsupported.
	Rerun(ctx context.Context, check Check) error
}
