package pipeline

import (
	"fmt"
	"slices"
	"time"
)

// IssueText is the issue as it stood when a trusted person vouched for it.
type IssueText struct {
	Title  string    `json:"title"`
	URL    string    `json:"url,omitempty"`
	Ref    Ref       `json:"ref"`
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
}

// Heard marks what has been taken in from the forge, so that each thing acts once.
type Heard struct {
	LabelEvent   int64    `json:"label_event,omitempty"`
	IssueComment int64    `json:"issue_comment,omitempty"`
	PullComment  int64    `json:"pull_comment,omitempty"`
	Feedback     []string `json:"feedback,omitempty"`
	Approvals    []int64  `json:"approvals,omitempty"`
	// Consumed is the label event that the repository knows to be used up.
	Consumed int64 `json:"consumed,omitempty"`
	// Listening is set by the first look, which marks where new comments begin.
	Listening bool `json:"listening,omitempty"`
	// Vouched says that a person started or retried the run, and so answers for the text as it is.
	Vouched bool `json:"vouched,omitempty"`
	// Reread asks for trusted people's edits to the text.
	Reread bool `json:"reread,omitempty"`
}

// Facts is what was true on the forge at the last look.
type Facts struct {
	At time.Time `json:"at,omitzero"`
	// Since is when the pull request was first seen as it is now.
	Since time.Time `json:"since,omitzero"`
	// Priority is lower for an issue that should go first.
	Priority int      `json:"priority,omitempty"`
	Labels   []string `json:"labels,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
	Cycle    []string `json:"cycle,omitempty"`
	// Head is the tip of the branch, once there is one.
	Head string `json:"head,omitempty"`
	Pull *Pull  `json:"pull,omitempty"`
}

// Pull is what is true of an open pull request.
type Pull struct {
	Base     string `json:"base"`
	BaseHead string `json:"base_head"`
	Draft    bool   `json:"draft,omitempty"`
	Queued   bool   `json:"queued,omitempty"`
	CI       CI     `json:"ci"`

	HoldLabel string          `json:"hold_label,omitempty"`
	Objectors []string        `json:"objectors,omitempty"`
	Approvals []ForgeApproval `json:"approvals,omitempty"`
	// Missing says whose review the branch's protection still wants.
	Missing string `json:"missing,omitempty"`
	// Blocked says that the forge holds some rule to be unmet, without naming it.
	Blocked        bool `json:"blocked,omitempty"`
	MustBeUpToDate bool `json:"must_be_up_to_date,omitempty"`
	MergeQueue     bool `json:"merge_queue,omitempty"`
}

// ForgeApproval is a trusted person's standing approving review.
type ForgeApproval struct {
	ID     int64     `json:"id"`
	By     string    `json:"by"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
}

func (p *Pull) objection() string {
	switch {
	case len(p.Objectors) > 0:
		return List(p.Objectors) + " requested changes; waiting for an approval or a dismissal of that review"
	case p.HoldLabel != "":
		return "held by the label " + p.HoldLabel
	case p.Draft:
		return "the pull request is a draft"
	}
	return ""
}

// Observed is the result of DoObserve.
type Observed struct {
	// Policy and Text are set only when they are new.
	Policy *Policy    `json:"policy,omitempty"`
	Text   *IssueText `json:"text,omitempty"`
	// Reread says that the look was asked to take in edits to the text.
	Reread bool `json:"reread,omitempty"`
	// Doubt says why the issue's text cannot be taken on trust.
	Doubt string `json:"doubt,omitempty"`
	// Moved is the issue's new address, after its repository was renamed.
	Moved string `json:"moved,omitempty"`
	Facts Facts  `json:"facts"`

	LabelEvent   int64     `json:"label_event,omitempty"`
	IssueComment int64     `json:"issue_comment,omitempty"`
	PullComment  int64     `json:"pull_comment,omitempty"`
	Comments     []Comment `json:"comments,omitempty"`
	Feedback     []Finding `json:"feedback,omitempty"`
	// FeedbackAt is the forge's time of the newest of those that a person wrote.
	FeedbackAt time.Time `json:"feedback_at,omitzero"`

	Merge *Merge  `json:"merge,omitempty"`
	End   *Ending `json:"end,omitempty"`
}

// Differs reports whether the look found anything that a decision made on known did not weigh.
func (e *Observed) Differs(known Facts) bool {
	return e.Policy != nil || e.Merge != nil || e.End != nil || len(e.Comments) > 0 || len(e.Feedback) > 0 ||
		Digest(e.Facts.Head, e.Facts.Pull) != Digest(known.Head, known.Pull)
}

// WantsLook reports whether the forge should be read now.
func (s *State) WantsLook() bool {
	return s.Stale && !s.Ended() && (!s.holding() || s.Hold.Do != DoObserve)
}

// Synced is a nudge to look at the forge again.
type Synced struct{}

func (Synced) apply(s *State) { s.Stale = s.Stale || s.Merge == nil }

func (e Observed) apply(s *State) {
	if e.Policy != nil {
		s.adoptPolicy(*e.Policy)
	}
	if e.Text != nil {
		s.Text = e.Text
	}
	s.Heard.Reread = s.Heard.Reread && !e.Reread
	s.Heard.Listening = true
	s.Heard.LabelEvent = max(s.Heard.LabelEvent, e.LabelEvent)
	s.Heard.IssueComment = max(s.Heard.IssueComment, e.IssueComment)
	s.Heard.PullComment = max(s.Heard.PullComment, e.PullComment)
	switch {
	case s.Merge != nil:
		return // merging closes the issue, which is no reason to stop
	case e.Merge != nil:
		e.Merge.apply(s)
		return
	case e.End != nil:
		e.End.apply(s)
		return
	case e.Doubt != "" && s.Stop == nil:
		s.needsPerson(e.Doubt).apply(s)
	}
	if e.Moved != "" {
		s.takeMove(e.Moved)
	}
	s.takeFeedback(e.Feedback, e.FeedbackAt)
	s.takeFacts(e.Facts)
	for _, comment := range e.Comments {
		s.takeComment(comment)
	}
}

func (s *State) takeMove(url string) {
	text := *s.Text
	text.URL, s.Text = url, &text
	s.owe(ForgeNote{Key: "moved-" + Digest(url), Thread: Thread{Number: s.Issue.Number},
		Text: fmt.Sprintf("The repository has a new name. drover carries on, and still calls this issue `%s`.", s.Issue)})
}

func (s *State) takeFacts(facts Facts) {
	before := s.Facts
	facts.At, facts.Since = s.Now, s.Now
	if Digest(facts.Pull) == Digest(before.Pull) {
		facts.Since = before.Since
	}
	s.Facts = facts
	s.Publication.Refusal = ""
	if facts.Priority != before.Priority && !s.Leases.Place.Held {
		s.Leases.Place.Unsure = true
	}
	pull := facts.Pull
	if pull == nil || facts.Head != s.Publication.Head {
		return
	}
	s.takeCI(pull.CI, before.Pull)
	stands := func(id int64) bool {
		return slices.ContainsFunc(pull.Approvals, func(a ForgeApproval) bool { return a.ID == id })
	}
	if a := s.Approval; a != nil && a.Review != 0 && !stands(a.Review) {
		s.Approval = nil
	}
	s.closeFindings(func(f Finding) bool {
		return f.awaitsPerson() && f.State == Answered && !s.unpublished() && slices.ContainsFunc(pull.Approvals, func(a ForgeApproval) bool {
			return a.By == f.Source.Name && a.At.After(s.Publication.ObjectedAt) && slices.Contains(s.Publication.Heads, a.Commit)
		})
	})
}
