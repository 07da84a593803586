package forge

import "time"

// PullHead is an open pull request as a poll sees it.
type PullHead struct {
	Number int
	Branch string
	Head   string
	Base   string
	Fork   bool
}

// PullRequest is a pull request's present state.
type PullRequest struct {
	Number int
	URL    string
	Title  string
	Body   string
	Author string
	Branch string
	Head   string
	// Base is the name of the branch to merge into.
	Base   string
	Open   bool
	Draft  bool
	Merged bool
	// MergeCommit and MergedBy are empty unless Merged.
	MergeCommit string
	MergedBy    string
	Labels      Labels
	// RequestedReviewers are logins, and "@slug" for teams.
	RequestedReviewers []string
	// Blocked means that the forge says protection is unmet. Only GitHub says
	// so ahead of a merge.
	Blocked bool
	// Behind means that the forge says its protection wants the newest base in
	// the branch, and Checking that it has yet to decide. Only GitHub says either.
	Behind, Checking bool
	// Queued means that it waits in a merge queue.
	Queued bool
}

// Proposal is a pull request to open.
type Proposal struct {
	Branch string
	Base   string
	Title  string
	Body   string
	Draft  bool
}

// ReviewState is a review's verdict.
type ReviewState string

// The verdicts of a review.
const (
	Approved         ReviewState = "approved"
	ChangesRequested ReviewState = "changes_requested"
	Commented        ReviewState = "commented"
)

// Review is a submitted review. Anyone who can read may submit one.
type Review struct {
	ID     int64
	Author string
	// State is Commented for a dismissed review on GitHub, which forgets the verdict.
	State     ReviewState
	Commit    string
	Body      string
	Dismissed bool
	// Unofficial means that the forge says the verdict doesn't count towards
	// protection, as with a reader's. Only Gitea says so.
	Unofficial bool
	At         time.Time
}

// ReviewComment is a comment on a line of a pull request.
type ReviewComment struct {
	ID int64
	// Thread is the ID of the thread's first comment.
	Thread int64
	Author string
	Path   string
	Line   int
	Body   string
	At     time.Time
	// Own means written by drover: by its account, and with one of its markers.
	Own bool
}

// MergeMethod is how a pull request's commits reach the base.
type MergeMethod string

// The merge methods.
const (
	Squash      MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	Rebase      MergeMethod = "rebase"
)

// MergeRequest asks for a merge of one exact head.
type MergeRequest struct {
	Number  int
	Head    string
	Method  MergeMethod
	Title   string
	Message string
	// Queue sends it through the merge queue, which has its own method and message.
	Queue bool
}

// MergeResult holds the commit that landed, or says that the merge is queued.
type MergeResult struct {
	Commit   string
	Enqueued bool
}

// Settled decides a request from the pull request alone, where it can. Each
// backend asks before it merges, and again after any failure: a reply can be
// lost when the merge was not.
func (r MergeRequest) Settled(pr PullRequest) (result MergeResult, settled bool, err error) {
	switch {
	case pr.Head != r.Head:
		return MergeResult{}, true, HeadMoved(pr.Branch, r.Head, pr.Head)
	case pr.Merged:
		return MergeResult{Commit: pr.MergeCommit}, true, nil
	case !pr.Open:
		return MergeResult{}, true, &NotMergeable{Why: WhyClosed, Reason: "the pull request is closed"}
	case pr.Draft:
		return MergeResult{}, true, &NotMergeable{Why: WhyDraft, Reason: "the pull request is a draft"}
	case pr.Queued:
		return MergeResult{Enqueued: true}, true, nil
	}
	return MergeResult{}, false, nil
}
