package pipeline

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	require.TestingT
	Helper()
}

// sim drives a State as the workflow does, in a world where everything goes well unless a test says otherwise.
type sim struct {
	State
	t      tester
	now    time.Time
	policy Policy
	// pull is what the forge shows of the pull request, and head of the branch if a person has moved it.
	pull Pull
	head string
	// taken lists the steps so far.
	taken   []Step
	scripts map[Action][]reply
	trees   int
}

// reply gives the events that a step leads to.
type reply func(Step) []Event

func gives(events ...Event) reply { return func(Step) []Event { return events } }

func fails(class Class, cause string) reply {
	return func(step Step) []Event {
		return []Event{Failed{Do: step.Do, Failure: Failure{Class: class, Cause: cause}}}
	}
}

// newSim has one gate and one reviewer, needs no approval, and sees green CI. Each paid step costs a dollar.
func newSim(t tester, adjust ...func(*Policy)) *sim {
	s := &sim{
		t: t, now: time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC), scripts: map[Action][]reply{},
		pull: Pull{Base: "trunk", BaseHead: "base", CI: CI{State: CIGreen}},
		policy: Policy{
			Digest: "policy", Base: "trunk", Budget: "default", DailyUSD: 1000,
			Agents:    Agents{Planner: "claude", Builder: "claude", Applier: "claude", Architect: "claude"},
			Reviewers: []Reviewer{{Name: "correctness", Agent: "claude"}},
			Limits: Limits{
				ReviewRounds: 5, SameError: 3, TotalErrors: 10, CIFixes: 3, Conflicts: 3, MaxActive: 4, IssueUSD: 100,
				Backoff: 30 * time.Second, CIWait: 2 * time.Hour, ApprovalTTL: 24 * time.Hour,
			},
		},
	}
	for _, change := range adjust {
		change(&s.policy)
	}
	s.State = New(IssueID{Repo: "acme/api", Number: 42}, "run", 0, s.now)
	return s
}

// script queues replies for an action's next steps. Once they are used up, the usual one returns.
func (s *sim) script(do Action, replies ...reply) { s.scripts[do] = append(s.scripts[do], replies...) }

// event applies events, each a millisecond after the last.
func (s *sim) event(events ...Event) {
	for _, event := range events {
		s.now = s.now.Add(time.Millisecond)
		s.Apply(s.now, event)
	}
}

// step takes the next step, unless it is a wait or the end.
func (s *sim) step() Step {
	step := Next(s.State)
	if step.Do == DoFinish {
		return step
	}
	s.event(Began{step})
	if step.Do == DoAwait {
		return step
	}
	s.taken = append(s.taken, step)
	answer := s.usual
	if queued := s.scripts[step.Do]; len(queued) > 0 {
		answer, s.scripts[step.Do] = queued[0], queued[1:]
	}
	events := answer(step)
	failed := slices.ContainsFunc(events, func(e Event) bool { _, is := e.(Failed); return is })
	if step.Do.Paid() {
		s.event(Charge{Step: s.StepKey(string(step.Do)), Attempt: s.Work.Attempts + 1, USD: 1, Failed: failed})
	}
	if !failed && !slices.Contains([]Action{DoRecord, DoAsk, DoRelease, DoReport, DoLearn}, step.Do) {
		s.event(Succeeded{step.Do})
	}
	s.event(events...)
	return step
}

// runTo takes steps until the next one is this action, a wait or the end, and returns that one untaken.
func (s *sim) runTo(do Action) Step {
	s.t.Helper()
	for range 2000 {
		if next := Next(s.State); next.Do == do && do != DoAwait {
			return next
		}
		if step := s.step(); step.Do == DoAwait || step.Do == DoFinish {
			return step
		}
	}
	require.FailNow(s.t, "the pipeline loops", "its last steps: %+v", s.taken[len(s.taken)-10:])
	return Step{}
}

// run takes steps until a wait or the end.
func (s *sim) run() Step {
	s.t.Helper()
	return s.runTo(DoAwait)
}

// settle is run that also sleeps through every wait that ends by itself.
func (s *sim) settle() Step {
	s.t.Helper()
	for range 2000 {
		step := s.run()
		if step.Until.IsZero() {
			return step
		}
		s.wake(step)
	}
	require.FailNow(s.t, "the pipeline waits without a bound", s.Reason)
	return Step{}
}

func (s *sim) wake(wait Step) {
	if wait.Until.After(s.now) {
		s.now = wait.Until
	}
	s.event(Woke{At: wait.Until})
}

// count says how often an action has been taken.
func (s *sim) count(do Action) int {
	return len(slices.DeleteFunc(slices.Clone(s.taken), func(step Step) bool { return step.Do != do }))
}

// observed is what a look at the forge finds now.
func (s *sim) observed() Observed {
	seen := Observed{Reread: s.Heard.Reread, Facts: Facts{Head: s.Publication.Head}}
	if s.head != "" {
		seen.Facts.Head = s.head
	}
	if policy := s.policy; Digest(policy) != Digest(s.Policy) {
		seen.Policy = &policy
	}
	if s.Text == nil {
		seen.Text = &IssueText{Title: "Fix it", Ref: "text", Digest: "text"}
	}
	if pull := s.pull; s.Publication.PullRequest != 0 {
		seen.Facts.Pull = &pull
	}
	return seen
}

// newTree is a change that differs from all before it.
func (s *sim) newTree(base string) Change {
	s.trees++
	return Change{Base: base, Tree: fmt.Sprintf("tree-%d", s.trees), Stat: Stat{Files: 1, Added: 1, Paths: []string{"api/a.go"}}}
}

// gated gives the one gate's result. An empty excerpt passes.
func (s *sim) gated(excerpt string) reply {
	return func(step Step) []Event {
		result := GateResult{Name: "test", Command: "make test", Outcome: GatePassed, Excerpt: excerpt}
		if excerpt != "" {
			result.Outcome = GateFailed
		}
		return []Event{Gated{Subject: step.Subject, Run: GateRun{Tree: s.GateSubject(step.Subject).Tree, Results: []GateResult{result}}}}
	}
}

// reviewed has every pending reviewer raise these findings.
func (s *sim) reviewed(findings ...Finding) reply {
	return func(Step) (events []Event) {
		for _, reviewer := range s.PendingReviewers() {
			events = append(events, Reviewed{Reviewer: reviewer.Name, Agent: reviewer.Agent, Change: s.Change.ID, Findings: findings})
		}
		return events
	}
}

// checked finds every answer of the applier's true.
func (s *sim) checked() Checked {
	var checked Checked
	for _, reviewer := range s.Policy.Reviewers {
		checked.Reviewers = append(checked.Reviewers, reviewer.Name)
	}
	if claims := s.Inspection.Claims; claims != nil {
		for _, id := range claims.Findings {
			checked.Answers = append(checked.Answers, CheckedAnswer{Finding: id, Answer: Answer{Kind: "fixed"}})
		}
	}
	return checked
}

// applied answers every open finding, and leaves this tree.
func (s *sim) applied(change Change) Written {
	written := Written{Change: change, Answers: "answers"}
	for _, f := range s.OpenFindings() {
		written.Given = append(written.Given, f.ID)
	}
	return written
}

// integrated is a clean merge with the base that the forge shows.
func (s *sim) integrated() Landing {
	if s.pull.BaseHead == s.Change.Base {
		return Landing{Change: *s.Change, BaseTree: "base-tree"}
	}
	return Landing{Change: s.newTree(s.pull.BaseHead), BaseTree: s.pull.BaseHead + "-tree", Behind: true}
}

func (s *sim) usual(step Step) []Event {
	one := func(event Event) []Event { return []Event{event} }
	switch step.Do {
	case DoRecord:
		return one(step.Event)
	case DoAsk:
		return one(LeaseAnswered{Resource: step.Resource, Grantor: "grantor", Granted: true, USD: s.RemainingUSD()})
	case DoRelease:
		return one(LeaseReleased{Resource: step.Resource})
	case DoReport:
		return one(Reported{Strike: s.Breaker.Strike, LabelEvent: s.Heard.LabelEvent})
	case DoLearn:
		return one(Learned{})
	case DoObserve:
		return one(s.observed())
	case DoSurvey:
		return one(Surveyed{Survey{Base: Change{Base: s.pull.BaseHead, Tree: "base-tree"}}})
	case DoRunGates:
		return s.gated("")(step)
	case DoPlan:
		return one(Planned{Verdict: PlanReady, Plan: Plan{Ref: Ref(fmt.Sprint("plan-", len(s.taken))), Summary: "Edit it."}})
	case DoBuild:
		return one(Written{Change: s.newTree(s.Survey.Base.Base)})
	case DoCheckEvidence:
		return one(s.checked())
	case DoReview:
		return s.reviewed()(step)
	case DoApply:
		return one(s.applied(s.newTree(s.Change.Base)))
	case DoDiagnose:
		return one(Diagnosis{Stuck: *s.Stuck(), Verdict: VerdictContinue, Text: "Try again."})
	case DoCommit:
		return one(Committed{Branch: "drover/42", Commit: Commit{SHA: fmt.Sprint("commit-", len(s.taken))}})
	case DoPush:
		s.head = ""
		return one(Pushed{})
	case DoOpenPullRequest:
		return one(Described{Number: 43})
	case DoAdoptPush:
		pushed := s.newTree(s.Publication.Base)
		return one(PushAdopted{Head: s.Facts.Head, Pushed: pushed, Change: pushed})
	case DoIntegrate:
		return one(s.integrated())
	case DoGateAhead:
		return one(Foreseen{Policy: s.Policy.Digest})
	case DoReadCI:
		return one(CIRead{Findings: []Finding{{Source: Source{SourceCI, "build"}, Text: "The CI job build failed."}}})
	case DoMarkReady:
		s.pull.Draft = false
		return one(Readied{})
	case DoMerge:
		if seen := s.observed(); seen.Differs(s.Facts) {
			return one(MergeTried{Changed: &seen})
		}
		return one(MergeTried{Merge: &Merge{Commit: "merged", Head: s.Publication.Head}})
	case DoReadLanded:
		if s.Landing == nil {
			return one(Landed{Change: s.newTree(s.pull.BaseHead)})
		}
		return one(Landed{Change: s.Landing.Change})
	case DoConclude:
		return one(Concluded{Receipt: "receipt", Digest: "sha256:receipt"})
	}
	require.FailNow(s.t, "the sim has no reply", "to %s", step.Do)
	return nil
}
