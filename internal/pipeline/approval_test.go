package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// guardedActions are what each effect stands before.
var guardedActions = map[Effect]Action{
	EffectPlan: DoBuild, EffectGates: DoRunGates, EffectCommit: DoCommit,
	EffectPush: DoPush, EffectPullRequest: DoOpenPullRequest, EffectMerge: DoMerge,
}

// askedFor runs until the first of the effects waits for a person.
func askedFor(t *testing.T, effects ...Effect) *sim {
	s := newSim(t, func(p *Policy) { p.RequireApproval = effects })
	s.openRequest(effects[0])
	return s
}

// openRequest runs until a request for the effect waits, and returns its id.
func (s *sim) openRequest(effect Effect) string {
	s.t.Helper()
	s.settle()
	request := s.Status().Approval
	require.NotNil(s.t, request, s.Reason)
	require.Equal(s.t, effect, request.Effect)
	return request.ID
}

// answerRequest reports whether the answer was accepted.
func (s *sim) answerRequest(kind DecisionKind, id, note string) bool {
	s.event(Decision{Kind: kind, ID: id, By: "ada", Note: note})
	return s.Decisions[len(s.Decisions)-1].Refused == ""
}

func (s *sim) grantRequest(effect Effect) {
	s.t.Helper()
	require.True(s.t, s.answerRequest(Approve, s.openRequest(effect), ""))
}

func (s *sim) effects(effect Effect) int {
	return len(slices.DeleteFunc(slices.Clone(s.taken), func(step Step) bool {
		return step.Do != guardedActions[effect] || step.Do == DoRunGates && step.Subject != SubjectChange
	}))
}

func TestEachEffectAloneWaitsForOneGrant(t *testing.T) {
	for effect := range guardedActions {
		t.Run(string(effect), func(t *testing.T) {
			s := askedFor(t, effect)
			id := s.Approval.ID
			assert.Zero(t, s.effects(effect))
			assert.False(t, s.answerRequest(Approve, "", ""))
			assert.False(t, s.answerRequest(Approve, "0ther1d", ""))
			assert.True(t, s.answerRequest(Approve, id, ""))
			assert.False(t, s.answerRequest(Approve, id, ""), "a request is answered once")
			s.settle()
			assert.Equal(t, StageMerged, s.Stage)
			assert.Equal(t, 1, s.effects(effect))
			require.Len(t, s.StandingApprovals(), 1)
			assert.Equal(t, id, s.StandingApprovals()[0].ID)
		})
	}
}

func TestNothingIsApprovedInAdvance(t *testing.T) {
	// A twin of the run gives away the id that the request is likely to have.
	id := askedFor(t, EffectPush).Approval.ID
	s := newSim(t, func(p *Policy) { p.RequireApproval = []Effect{EffectPush} })
	s.runTo(DoCommit)
	assert.False(t, s.answerRequest(Approve, id, ""))
	s.openRequest(EffectPush)
	assert.Zero(t, s.count(DoPush))
}

func TestAnUnusedGrantIsVoidedByAnyChangeToItsTerms(t *testing.T) {
	look := func(s *sim) { s.event(s.observed()) }
	for name, upset := range map[string]func(*sim){
		"the change or plan": func(s *sim) {
			if s.Change == nil {
				s.event(Planned{Verdict: PlanReady, Plan: Plan{Ref: "another plan"}})
			} else {
				s.event(s.applied(s.newTree(s.Change.Base)))
			}
		},
		"the agent":       func(s *sim) { s.policy.Agents.Builder = "codex"; look(s) },
		"the destination": func(s *sim) { s.policy.Base, s.pull.Base = "release", "release"; look(s) },
		"the policy":      func(s *sim) { s.policy.Digest = "another policy"; look(s) },
		"the time":        func(s *sim) { s.now = s.now.Add(s.policy.Limits.ApprovalTTL); look(s) },
	} {
		for effect := range guardedActions {
			t.Run(name+"/"+string(effect), func(t *testing.T) {
				s := askedFor(t, effect)
				old := s.Approval.ID
				s.grantRequest(effect)
				upset(s)
				assert.NotEqual(t, old, s.openRequest(effect))
				assert.False(t, s.answerRequest(Approve, old, ""))
				assert.Zero(t, s.effects(effect))
			})
		}
	}
}

func TestAStepCarriesTheDeadlineOfItsGrant(t *testing.T) {
	for effect, do := range guardedActions {
		s := askedFor(t, effect)
		s.grantRequest(effect)
		assert.Equal(t, s.now.Add(24*time.Hour), s.runTo(do).NotAfter, effect)
	}
}

func TestAUsedGrantDoesNotCoverTheNextRound(t *testing.T) {
	s := askedFor(t, EffectGates)
	s.script(DoRunGates, s.gated("red"))
	first := s.Approval.ID
	s.grantRequest(EffectGates)
	// The applier leaves the change as it is, so only the grant's use tells the two requests apart.
	s.script(DoApply, func(Step) []Event { return []Event{s.applied(*s.Change)} })
	assert.NotEqual(t, first, s.openRequest(EffectGates))
	assert.Equal(t, 1, s.effects(EffectGates))
}

func TestEveryPushOfAProtectedPathNeedsAPerson(t *testing.T) {
	s := newSim(t)
	protected := func(Step) []Event {
		checked := s.checked()
		checked.Protected = []string{".github/workflows/ci.yml"}
		return []Event{checked}
	}
	s.script(DoCheckEvidence, protected, protected)
	s.openRequest(EffectPush)
	assert.Contains(t, s.Approval.What, ".github/workflows/ci.yml")
	assert.Zero(t, s.count(DoPush))
	s.grantRequest(EffectPush)
	s.runTo(DoOpenPullRequest)
	s.event(s.applied(s.newTree(s.Change.Base)))
	s.openRequest(EffectPush)
	assert.Equal(t, 1, s.count(DoPush))
}

func TestACleanMergeFromTheBaseKeepsAGrantOnlyUnderTheSamePolicy(t *testing.T) {
	for _, digest := range []string{"policy", "another policy"} {
		s := askedFor(t, EffectPush)
		s.pull.BaseHead, s.pull.MustBeUpToDate = "newer", true
		s.grantRequest(EffectPush)
		s.runTo(DoCommit)
		require.True(t, s.Publication.Refreshed)
		s.policy.Digest = digest
		s.event(s.observed())
		s.settle()
		assert.Equal(t, digest == "policy", s.Stage == StageMerged, "%s: %s", digest, s.Reason)
	}
}

func TestARejectionIsWorkThatTheNextGrantAccepts(t *testing.T) {
	s := askedFor(t, EffectPush)
	require.True(t, s.answerRequest(Reject, s.Approval.ID, "Use a table."))
	require.Len(t, s.OpenFindings(), 1)
	assert.Equal(t, "Use a table.", s.OpenFindings()[0].Text)
	s.grantRequest(EffectPush)
	s.settle()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Equal(t, 1, s.count(DoApply))
}

func TestARejectedPlanIsDraftedAgainWithTheReason(t *testing.T) {
	s := askedFor(t, EffectPlan)
	require.True(t, s.answerRequest(Reject, s.Approval.ID, "Too much."))
	s.openRequest(EffectPlan)
	assert.Equal(t, 2, s.count(DoPlan))
	assert.Zero(t, s.count(DoBuild))
	assert.Contains(t, s.Work.Notes[0].Text, "Too much.")
}

func TestLeaveToPushDoesNotCloseAPersonsReview(t *testing.T) {
	s := askedFor(t, EffectPush)
	s.grantRequest(EffectPush)
	s.runTo(DoMerge)
	seen := s.observed()
	seen.Feedback = []Finding{{Source: Source{SourcePerson, "grace"}, Key: "comment-1", Text: "This leaks.", Thread: &Thread{Number: 43, ID: 1}}}
	s.event(seen)
	s.grantRequest(EffectPush)
	s.openRequest(EffectMerge)
	assert.Len(t, s.Owed, 1, "the person is answered in the thread")
	assert.Zero(t, s.count(DoMerge))
}
