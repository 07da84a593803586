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
	Missing        string `json:"missing,omitempty"`
	MustBeUpToDate bool   `json:"must_be_up_to_date,omitempty"`
	MergeQueue     bool   `json:"merge_queue,omitempty"`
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

// Thread is a place on the forge where a person wrote. A zero ID is the conversation itself.
type Thread struct {
	Number int   `json:"number"`
	ID     int64 `json:"id,omitempty"`
}

// ForgeNote is a reply that drover owes.
type ForgeNote struct {
	// Key goes in the reply's marker, so that it is posted once.
	Key    string `json:"key"`
	Thread Thread `json:"thread"`
	Text   string `json:"text"`
}

// Comment is a trusted person's new comment: commands, or else plain words.
type Comment struct {
	ID        int64      `json:"id"`
	Number    int        `json:"number"`
	By        string     `json:"by"`
	Text      string     `json:"text,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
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
	Facts Facts  `json:"facts"`

	LabelEvent   int64     `json:"label_event,omitempty"`
	IssueComment int64     `json:"issue_comment,omitempty"`
	PullComment  int64     `json:"pull_comment,omitempty"`
	Comments     []Comment `json:"comments,omitempty"`
	Feedback     []Finding `json:"feedback,omitempty"`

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

func (Synced) apply(s *State) { s.Stale = true }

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
	s.takeFacts(e.Facts)
	s.takeFeedback(e.Feedback)
	for _, comment := range e.Comments {
		s.takeComment(comment)
	}
}

func (s *State) takeFacts(facts Facts) {
	before := s.Facts
	facts.At = s.Now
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

func (s *State) takeFeedback(feedback []Finding) {
	var people, bots bool
	for _, f := range feedback {
		if slices.Contains(s.Heard.Feedback, f.Key) {
			continue
		}
		s.Heard.Feedback = append(s.Heard.Feedback, f.Key)
		s.raise(f)
		people, bots = people || f.Source.Kind == SourcePerson, bots || f.Source.Kind == SourceBot
	}
	switch {
	case people:
		s.resetCounters()
		s.Publication.ObjectedAt = s.Now
		if s.Approval != nil && s.Approval.Effect == EffectMerge {
			s.Approval = nil
		}
	case bots:
		// Each push resets the rounds and draws a new review, so a bot needs a bound of its own.
		if s.Counters.BotReviews++; s.Counters.BotReviews > s.Policy.Limits.ReviewRounds && s.Stop == nil {
			s.needsPerson(fmt.Sprintf("review bots have objected %d times", s.Counters.BotReviews)).apply(s)
		}
	}
}

func (s *State) takeComment(c Comment) {
	if len(c.Decisions) == 0 && s.Stop != nil && s.Stop.Question {
		c.Decisions = []Decision{{Kind: Retry, Note: c.Text}}
	}
	for i, d := range c.Decisions {
		d.By = c.By
		text := fmt.Sprintf("Accepted: %s, from %s.", d.Kind, c.By)
		if refusal := s.Refusal(d); refusal != nil {
			text = fmt.Sprintf("Refused: %v.", refusal)
		}
		d.apply(s)
		s.owe(ForgeNote{Key: fmt.Sprintf("ack-%d-%d", c.ID, i), Thread: Thread{Number: c.Number}, Text: text})
	}
}

func (s *State) owe(note ForgeNote) { s.Owed = keepLast(append(s.Owed, note), 200) }

// Replied says that these replies have been posted.
type Replied struct{ Keys []string }

func (e Replied) apply(s *State) {
	s.Owed = slices.DeleteFunc(slices.Clone(s.Owed), func(note ForgeNote) bool { return slices.Contains(e.Keys, note.Key) })
}
