package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Effect is something that can be made to wait for a person.
type Effect string

// The effects.
const (
	EffectPlan        Effect = "plan"
	EffectGates       Effect = "gates"
	EffectCommit      Effect = "commit"
	EffectPush        Effect = "push"
	EffectPullRequest Effect = "pull_request"
	EffectMerge       Effect = "merge"
)

// Approval is a request to a person and, once answered, the grant.
type Approval struct {
	ID     string `json:"id"`
	Effect Effect `json:"effect"`
	// What says exactly what will happen.
	What   string `json:"what"`
	Change string `json:"change,omitempty"`
	// Binding covers the effect, its subject, the agents, the destination and the policy.
	Binding string `json:"binding"`

	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
	// Review is the forge's id of the review that granted it, which can be withdrawn.
	Review int64 `json:"review,omitempty"`
}

func (a *Approval) granted() bool { return !a.At.IsZero() }

// approved is the one check that stands before every effect.
func (s *State) approved(effect Effect, step Step) Step {
	if !s.needsApproval(effect) {
		return step
	}
	request := s.Approval
	switch {
	case request == nil || request.Effect != effect:
		return record(requested{effect})
	case request.granted() && s.lapsed(request.At):
		return record(requested{effect})
	case request.granted():
		step.NotAfter = request.At.Add(s.Policy.Limits.ApprovalTTL)
		return step
	}
	id := "--id " + request.ID
	advice := fmt.Sprintf("%s or %s", s.command("approve", id), s.command("reject", id, "-m WHY"))
	if effect != EffectMerge {
		return await(StageAwaitingApproval, "needs approval to "+request.What, advice)
	}
	if review := s.approvingReview(); review != nil {
		return record(reviewGranted{*review})
	}
	reason := "needs approval to " + request.What
	if missing := s.Facts.Pull.Missing; missing != "" {
		reason += "; " + missing
	}
	return await(StageAwaitingReview, reason, advice+"; an approving review or your own merge does it too")
}

func (s *State) lapsed(granted time.Time) bool {
	return !s.Now.Before(granted.Add(s.Policy.Limits.ApprovalTTL))
}

func (s *State) needsApproval(effect Effect) bool {
	switch {
	case s.Publication.Refreshed && (effect == EffectCommit || effect == EffectPush) && s.wasApproved(effect):
		return false // a clean merge from the base is the same change
	case effect == EffectPush && len(s.Inspection.Protected) > 0:
		return true
	case effect == EffectMerge && s.anyFinding(Finding.awaitsPerson):
		return true // only a person closes a person's finding
	}
	return slices.Contains(s.Policy.RequireApproval, effect)
}

func (s *State) wasApproved(effect Effect) bool {
	binding := s.binding(effect)
	return slices.ContainsFunc(s.Approvals, func(a Approval) bool { return a.Binding == binding })
}

// StandingApprovals are the used grants that the current change rests on: its own, and the last of each effect that happens once.
func (s *State) StandingApprovals() []Approval {
	var standing []Approval
	for _, a := range s.Approvals {
		once := a.Effect == EffectPlan || a.Effect == EffectPullRequest
		if once {
			standing = slices.DeleteFunc(standing, func(earlier Approval) bool { return earlier.Effect == a.Effect })
		}
		if once || s.Change != nil && a.Change == s.Change.ID {
			standing = append(standing, a)
		}
	}
	return standing
}

func (s *State) binding(effect Effect) string {
	subject, destination := "", []string{s.Issue.Repo, s.Policy.Base}
	switch {
	case effect == EffectPlan && s.Plan != nil:
		subject = Digest(s.Plan.Ref, s.Text.Digest)
	case effect != EffectPlan && s.Change != nil:
		subject = s.Change.ID
	}
	if effect == EffectPush || effect == EffectPullRequest || effect == EffectMerge {
		destination = append(destination, s.Publication.Branch)
	}
	return Digest(effect, subject, s.Policy.Agents, destination, s.Policy.Digest)
}

func (s *State) voidOutdatedApproval() {
	if s.Approval != nil && s.Approval.Binding != s.binding(s.Approval.Effect) {
		s.Approval = nil
	}
}

// useApproval spends the grant, now that its effect has happened.
func (s *State) useApproval(effect Effect) {
	if a := s.Approval; a != nil && a.Effect == effect && a.granted() {
		s.Approvals, s.Approval = keepLast(append(s.Approvals, *a), 50), nil
	}
}

func (s *State) describeEffect(effect Effect) string {
	if effect == EffectPlan {
		builder := s.Policy.Agents.Builder
		if fallback := s.Policy.Fallbacks[builder]; fallback != "" {
			builder += fmt.Sprintf(" (or, at its usage limit, %s)", fallback)
		}
		return strings.Join(append([]string{fmt.Sprintf("have %s build this plan: %s", builder, s.Plan.Summary)}, s.Plan.Steps...), "\n- ")
	}
	pub := &s.Publication
	change := fmt.Sprintf("change %s (%s)", s.Change.ID, s.Change.Stat)
	switch effect {
	case EffectGates:
		return fmt.Sprintf("run the gates on %s: %s", change, cmp.Or(strings.Join(s.Inspection.Commands, "; "), "none applies"))
	case EffectCommit:
		return fmt.Sprintf("commit %s as tree %s", change, Short(s.Change.Tree))
	case EffectPush:
		what := fmt.Sprintf("push commit %s, %s, to %s of %s", Short(pub.Commit.SHA), change, pub.Branch, s.Issue.Repo)
		if protected := s.Inspection.Protected; len(protected) > 0 {
			what += "; it edits protected paths, which CI would run: " + List(protected)
		}
		return what
	case EffectPullRequest:
		return fmt.Sprintf("open a pull request from %s into %s of %s, with %s", pub.Branch, s.Policy.Base, s.Issue.Repo, change)
	default:
		return fmt.Sprintf("merge pull request %d at %s, %s, into %s of %s", pub.PullRequest, Short(pub.Head), change, s.Policy.Base, s.Issue.Repo)
	}
}

type requested struct{ effect Effect }

func (e requested) apply(s *State) {
	s.Counters.Requests++
	binding := s.binding(e.effect)
	s.Approval = &Approval{
		// The time makes the id new even when a reset has rewound the counter.
		ID:      Digest(s.Run, s.Counters.Requests, s.Now, binding)[:8],
		Effect:  e.effect,
		What:    Clip(s.describeEffect(e.effect), MaxText),
		Binding: binding,
	}
	if e.effect != EffectPlan {
		s.Approval.Change = s.Change.ID
	}
}

// approvingReview finds a trusted person's unused, unlapsed approval of this very change.
func (s *State) approvingReview() *ForgeApproval {
	for _, review := range s.Facts.Pull.Approvals {
		if slices.Contains(s.Publication.Heads, review.Commit) && !s.lapsed(review.At) &&
			review.At.After(s.Publication.ObjectedAt) && !slices.Contains(s.Heard.Approvals, review.ID) {
			return &review
		}
	}
	return nil
}

type reviewGranted struct{ review ForgeApproval }

func (e reviewGranted) apply(s *State) {
	s.Heard.Approvals = keepLast(append(s.Heard.Approvals, e.review.ID), 100)
	s.recordDecision(Decision{Kind: Approve, ID: s.Approval.ID, By: e.review.By, Note: "by an approving review"}, nil)
	s.grant(e.review.By, e.review.At)
	s.Approval.Review = e.review.ID
}

// grant accepts the answer to a rejection of the same effect. Only leave to merge accepts the answers to all that people said.
func (s *State) grant(by string, at time.Time) {
	a := s.Approval
	a.By, a.At = by, at
	s.closeFindings(func(f Finding) bool {
		return f.Source.Kind == SourcePerson && f.State == Answered && (a.Effect == EffectMerge || strings.HasPrefix(f.Key, rejectionKey(a.Effect)))
	})
}

func rejectionKey(effect Effect) string { return "rejected " + string(effect) + " " }

// reject turns the reason into work. Without a reason there is nothing to work on, so it stops.
func (s *State) reject(d Decision) {
	effect := s.Approval.Effect
	s.Approval = nil
	s.Publication.ObjectedAt = s.Now
	s.resetCounters()
	switch {
	case strings.TrimSpace(d.Note) == "":
		s.needsPerson(fmt.Sprintf("%s rejected the %s without saying why", d.By, effect)).apply(s)
	case effect == EffectPlan:
		s.note(Note{By: d.By, Text: fmt.Sprintf("I rejected the plan %q: %s", s.Plan.Summary, d.Note)})
	default:
		s.raise(Finding{Source: Source{SourcePerson, d.By}, Key: rejectionKey(effect) + d.ID, Text: d.Note})
	}
	if effect == EffectPlan {
		s.startOver()
	}
}
