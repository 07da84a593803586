package pipeline

import (
	"fmt"
	"time"
)

// Publication is what drover has put on the forge.
type Publication struct {
	Branch string `json:"branch,omitempty"`
	// Commit is made but not yet pushed.
	Commit *Commit `json:"commit,omitempty"`
	// Head is the branch's tip as last seen, with its Tree and its merge Base.
	Head string `json:"head,omitempty"`
	Tree string `json:"tree,omitempty"`
	Base string `json:"base,omitempty"`
	// Heads lists the commits that have carried the current change.
	Heads []string `json:"heads,omitempty"`
	// Refreshed says that the change is drover's clean merge of itself with a newer base.
	Refreshed bool `json:"refreshed,omitempty"`

	PullRequest int    `json:"pull_request,omitempty"`
	URL         string `json:"url,omitempty"`
	// Described is the change that the pull request's text tells of.
	Described string `json:"described,omitempty"`
	Readied   bool   `json:"readied,omitempty"`

	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// Shown is when CI could first see the head in a pull request.
	Shown time.Time `json:"shown,omitzero"`
	// Reran lists the attempts that drover had run again at this head.
	Reran      []Check `json:"reran,omitempty"`
	BaseWasRed bool    `json:"base_was_red,omitempty"`
	// ObjectedAt is when a person last found fault. An older approving review does not answer that.
	ObjectedAt time.Time `json:"objected_at,omitzero"`
	// WasBehind says that the forge refused a merge for being out of date: a rule that it shows only to admins.
	WasBehind bool `json:"was_behind,omitempty"`
	// Merging says that drover has asked for the merge, and has not heard the outcome.
	Merging  bool      `json:"merging,omitempty"`
	Refusal  string    `json:"refusal,omitempty"`
	Enqueued time.Time `json:"enqueued,omitzero"`
}

// Commit is a commit that travels to the publisher as a bundle.
type Commit struct {
	SHA    string `json:"sha"`
	Bundle Ref    `json:"bundle"`
}

func (s *State) unpublished() bool {
	return s.Change == nil || s.Change.Tree != s.Publication.Tree || s.Change.Base != s.Publication.Base
}

func (s *State) pushedByPerson() bool {
	pub, head := &s.Publication, s.Facts.Head
	own := pub.Commit != nil && pub.Commit.SHA == head // a push whose reply was lost
	return pub.Head != "" && head != "" && head != pub.Head && !own
}

// Committed is the result of DoCommit.
type Committed struct {
	Branch string `json:"branch"`
	Commit Commit `json:"commit"`
}

func (e Committed) apply(s *State) {
	s.useApproval(EffectCommit)
	s.Publication.Branch, s.Publication.Commit = e.Branch, &e.Commit
}

// Pushed is the result of DoPush.
type Pushed struct {
	// Overtaken says that someone else got to the branch first, and nothing was pushed.
	Overtaken bool `json:"overtaken,omitempty"`
}

func (e Pushed) apply(s *State) {
	pub := &s.Publication
	commit := pub.Commit
	pub.Commit = nil
	if e.Overtaken {
		if pub.Head == "" {
			pub.Branch = ""
		}
		s.Stale = true
		if s.Counters.MergeTries++; s.Counters.MergeTries >= maxMergeTries {
			s.blocked("the branch keeps moving under drover's pushes", "leave it alone for a while").apply(s)
		}
		return
	}
	s.useApproval(EffectPush)
	s.branchIsAt(commit.SHA, *s.Change)
	s.Counters.Rounds, s.Counters.EmptyRuns, s.Breaker.Total = 0, 0, 0
}

func (s *State) branchIsAt(head string, content Change) {
	pub := &s.Publication
	pub.Head, pub.Tree, pub.Base = head, content.Tree, content.Base
	pub.Heads = keepLast(append(pub.Heads, head), 2*maxMergeTries)
	pub.WaitingSince, pub.Reran, pub.BaseWasRed, pub.Enqueued = s.Now, nil, false, time.Time{}
	pub.Shown = s.Now
	s.Facts.Head, s.Facts.Pull, s.Landing = head, nil, nil
}

// Described is the result of DoOpenPullRequest.
type Described struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
}

func (e Described) apply(s *State) {
	s.useApproval(EffectPullRequest)
	pub := &s.Publication
	if pub.PullRequest == 0 {
		pub.Shown = s.Now
	}
	pub.PullRequest, pub.URL, pub.Described, pub.WaitingSince = e.Number, e.URL, s.Change.ID, s.Now
	pub.Heads = appendNew(pub.Heads, pub.Head)
}

// Readied is the result of DoMarkReady.
type Readied struct{}

func (Readied) apply(s *State) { s.Publication.Readied, s.Stale = true, true }

// PushAdopted is the result of DoAdoptPush.
type PushAdopted struct {
	Head string `json:"head"`
	// Pushed is what the head holds. Change is that together with drover's unpushed work.
	Pushed    Change   `json:"pushed"`
	Change    Change   `json:"change"`
	Conflicts []string `json:"conflicts,omitempty"`
}

func (e PushAdopted) apply(s *State) {
	if e.Head == s.Publication.Head {
		s.Facts.Head, s.Facts.Pull = e.Head, nil
		return
	}
	building := s.Change == nil
	if !building {
		s.adopt(e.Change)
		s.resetCounters()
		s.Counters.Round++
		s.Counters.Rounds++
		// The person may have mended what the machines found. Their sources will say.
		for i, f := range s.Findings {
			if f.open() && !from(SourcePerson, SourceBot)(f) {
				s.Findings[i].State = Answered
			}
		}
		s.raiseConflicts(e.Conflicts, "a person's push to the branch")
	}
	s.branchIsAt(e.Head, e.Pushed)
	if building || s.unpublished() {
		s.Publication.Heads = nil
	}
}

func (s *State) raiseConflicts(paths []string, with string) {
	for _, path := range paths {
		s.raise(Finding{
			Source: Source{Kind: SourceConflict}, Key: path, Path: path,
			Text: fmt.Sprintf("The change conflicts here with %s, which has been merged into the workspace. Keep what both sides meant, and leave no conflict marker.", with),
		})
	}
}
