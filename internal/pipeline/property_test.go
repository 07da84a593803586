package pipeline

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Seeded, so that a failure repeats. -rapid.seed on the command line still wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// storm is a sim in which anything can happen, in any order.
type storm struct {
	*sim
	r *rapid.T
}

func (s storm) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(s.r, "chance") == n }

func pick[T any](s storm, choices ...T) T { return rapid.SampledFrom(choices).Draw(s.r, "choice") }

func newStorm(r *rapid.T) storm {
	s := storm{r: r}
	s.sim = newSim(r, func(p *Policy) {
		p.Reviewers = append(p.Reviewers, Reviewer{Name: "tests", Agent: "claude"})[:pick(s, 1, 2, 0)]
		p.Lessons, p.Draft = s.oneIn(2), s.oneIn(4)
		for _, effect := range []Effect{EffectPlan, EffectGates, EffectCommit, EffectPush, EffectPullRequest, EffectMerge} {
			if s.oneIn(4) {
				p.RequireApproval = append(p.RequireApproval, effect)
			}
		}
	})
	s.pull.MustBeUpToDate, s.pull.Draft = s.oneIn(3), s.policy.Draft
	return s
}

// mishap scripts something other than the usual reply to the step.
func (s storm) mishap(step Step) {
	switch step.Do {
	case DoAsk:
		if step.Resource == Turn {
			s.script(DoAsk, gives(inLine))
		}
		return
	case DoGateAhead:
		foreseen := s.foreseen(pick(s, "", "a failure"))
		foreseen.Gates.Tree = pick(s, foreseen.Gates.Tree, "another tree")
		s.script(step.Do, gives(foreseen))
		return
	case DoRecord, DoRelease, DoReport, DoLearn, DoAwait, DoFinish:
		return
	}
	if s.oneIn(3) {
		s.script(step.Do, fails(pick(s, Transient, Interrupted, Wait, NonRetryable, Unreadable, Outdated), pick(s, "boom", "bang")))
		return
	}
	switch step.Do {
	case DoRunGates:
		s.script(step.Do, s.gated(pick(s, "one way", "another way")))
	case DoReview:
		s.script(step.Do, s.reviewed(Finding{Text: pick(s, "this", "that"), Minor: s.oneIn(4)}))
	case DoApply:
		s.script(step.Do, gives(s.applied(*s.Change)))
	case DoCheckEvidence:
		checked := s.checked()
		if checked.Protected = []string{".github/ci.yml"}; len(checked.Answers) > 0 {
			checked.Answers[0].FalseClaim = "The quote is not there."
		}
		s.script(step.Do, gives(checked))
	case DoDiagnose:
		s.script(step.Do, gives(Diagnosis{Verdict: pick(s, VerdictPivot, VerdictEscalate, VerdictSkipUntilDeps)}))
	case DoIntegrate:
		landing := s.integrated()
		if landing.Behind {
			landing.Conflicts = []string{"api/a.go"}
		}
		s.script(step.Do, gives(landing))
	case DoMerge:
		s.script(step.Do, gives(MergeTried{Refusal: "a rule"}))
	}
}

// meddle is a person, or the world, doing something between two steps.
func (s storm) meddle() {
	id := ""
	if s.Approval != nil {
		id = s.Approval.ID
	}
	switch pick(s, "answer", "answer", "go on", "base", "ci", "review", "push", "policy", "day", "reload", "fresh", "lane") {
	case "answer":
		s.event(Decision{Kind: pick(s, Approve, Approve, Reject), ID: id, Note: pick(s, "because", "")})
	case "go on":
		s.event(Decision{Kind: pick(s, Retry, Unblock, Steer)})
	case "fresh":
		s.event(Decision{Kind: Retry, Fresh: true})
	case "lane":
		s.event(LeaseNudged{Resource: Turn, Reordered: true})
	case "base":
		s.pull.BaseHead = fmt.Sprint("base-", len(s.taken))
	case "ci":
		s.pull.CI = CI{State: pick(s, CIGreen, CIRed, CIPending, CIRedOnBase)}
	case "review":
		if seen := s.observed(); seen.Facts.Pull != nil && !s.Ended() {
			seen.Feedback = []Finding{{Source: Source{pick(s, SourcePerson, SourceBot), "someone"}, Key: fmt.Sprint(len(s.taken)), Text: "No.", Thread: &Thread{Number: 43}}}
			s.event(seen)
		}
	case "push":
		if s.Publication.Head != "" {
			s.head = fmt.Sprint("theirs-", len(s.taken))
		}
	case "policy":
		s.policy.Digest = fmt.Sprint("policy-", len(s.taken))
	case "day":
		s.now = s.now.Add(25 * time.Hour)
	case "reload":
		stored, err := json.Marshal(s.State)
		require.NoError(s.r, err)
		before := Next(s.State)
		s.State = State{}
		require.NoError(s.r, json.Unmarshal(stored, &s.State))
		after := Next(s.State)
		require.Equal(s.r, []string{string(before.Do), before.Reason}, []string{string(after.Do), after.Reason}, "continuing as new changed the next step")
	}
	s.event(Synced{})
}

// check holds a step to what drover promises.
func (s storm) check(step Step) {
	r := s.r
	if step.Do.Paid() {
		require.True(r, s.Leases.Place.Held && s.Leases.Money.Held, "paid work without a place and a reservation")
	}
	if step.Do == DoAwait && step.Until.IsZero() {
		require.Empty(r, s.Leases.Place.Grantor+s.Leases.Money.Grantor+s.Leases.Turn.Grantor, "a lease is held through a wait with no end")
	}
	if s.Stop != nil {
		require.NotEmpty(r, s.Stop.Reason)
		require.NotEmpty(r, s.Stop.Advice)
	}
	effect, publishes := map[Action]Effect{DoPush: EffectPush, DoMerge: EffectMerge}[step.Do]
	if !publishes {
		return
	}
	require.True(r, s.Inspection.Gates.Passed(), "%s of a change whose gates have not passed", step.Do)
	require.Equal(r, s.Change.Tree, s.Inspection.Gates.Tree)
	require.Empty(r, s.OpenFindings())
	require.Len(r, s.Inspection.Reviews, len(s.Policy.Reviewers))
	for _, review := range s.Inspection.Reviews {
		require.True(r, review.Approved && review.Change.ID == s.Change.ID, "%s without this change's review", step.Do)
	}
	if slices.Contains(s.Policy.RequireApproval, effect) || step.Do == DoPush && len(s.Inspection.Protected) > 0 {
		grants := s.Approvals
		if s.Approval != nil {
			grants = append(slices.Clone(grants), *s.Approval)
		}
		require.True(r, slices.ContainsFunc(grants, func(a Approval) bool { return a.Effect == effect && a.Change == s.Change.ID && a.granted() }), "%s without its approval", step.Do)
	}
	if step.Do == DoMerge {
		require.True(r, s.Leases.Turn.Held)
		require.True(r, s.Landing.Gates.Passed())
		require.Equal(r, s.Landing.Change.Tree, s.Landing.Gates.Tree)
		require.Equal(r, s.Change.Tree, s.Publication.Tree)
		require.Equal(r, CIGreen, s.Facts.Pull.CI.State)
		require.Empty(r, s.findingsWhere(Finding.live), "a merge over a finding that its source has not closed")
	}
}

func TestWhateverHappensOnlyCheckedWorkIsPublishedAndEveryLoopEnds(t *testing.T) {
	merged := 0
	rapid.Check(t, func(r *rapid.T) {
		s := newStorm(r)
		for range 300 {
			if s.oneIn(8) {
				s.meddle()
			}
			if s.oneIn(6) {
				s.mishap(Next(s.State))
			}
			next := Next(s.State)
			if next.Do != DoAwait {
				s.check(next)
			}
			if step := s.step(); step.Do == DoFinish {
				break
			} else if step.Do == DoAwait {
				s.check(step)
				if step.Until.IsZero() || s.oneIn(3) {
					s.meddle()
				} else {
					s.wake(step)
				}
			}
		}
		// Left alone, in a world that has calmed down, it comes to rest by itself.
		s.pull.CI, s.scripts = CI{State: CIGreen}, map[Action][]reply{}
		s.event(Synced{})
		if rest := s.settle(); rest.Do == DoAwait {
			require.True(r, s.Status().NeedsPerson(), "it waits for ever in %s: %s", s.Stage, s.Reason)
		}
		if s.Stage == StageMerged {
			merged++
		}
	})
	require.Positive(t, merged, "no run got as far as a merge, so the checks on merging saw nothing")
}
