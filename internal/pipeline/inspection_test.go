package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func secondReviewer(p *Policy) {
	p.Reviewers = append(p.Reviewers, Reviewer{Name: "tests", Agent: "claude"})
}

// weakensATest passes the gates, with a finding about tests.
func (s *sim) weakensATest(step Step) []Event {
	gated := s.gated("")(step)[0].(Gated)
	gated.Findings = []Finding{{Source: Source{SourceTests, "test"}, Key: "weakened", Text: "A test was deleted."}}
	return []Event{gated}
}

func (s *sim) findsEveryAnswerFalse(Step) []Event {
	checked := s.checked()
	for i := range checked.Answers {
		checked.Answers[i].FalseClaim = "The quote is not there."
	}
	return []Event{checked}
}

// verdicts are the reviewers', in the order of the policy.
func (s *sim) verdicts(verdicts ...Reviewed) reply {
	return func(Step) (events []Event) {
		for i, verdict := range verdicts {
			verdict.Reviewer, verdict.Change = s.Policy.Reviewers[i].Name, s.Change.ID
			events = append(events, verdict)
		}
		return events
	}
}

func TestAFindingAboutTestsIsWaivedOnlyByItsID(t *testing.T) {
	waives, upholds := Reviewed{Resolved: []string{"F1"}}, Reviewed{Findings: []Finding{{ID: "F1"}}}
	for name, tc := range map[string]struct {
		first, second Reviewed
		waivedBy      []string
	}{
		"both only approve":    {},
		"another id":           {first: Reviewed{Resolved: []string{"F2"}}},
		"one waives":           {second: waives, waivedBy: []string{"tests"}},
		"both waive":           {waives, waives, []string{"correctness", "tests"}},
		"the other upholds it": {first: waives, second: upholds},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, secondReviewer)
			s.runTo(DoBuild)
			s.script(DoRunGates, s.weakensATest)
			s.script(DoReview, s.verdicts(tc.first, tc.second))
			next := s.runTo(DoApply)
			assert.Equal(t, tc.waivedBy == nil, next.Do == DoApply)
			assert.Equal(t, tc.waivedBy == nil, s.count(DoPush) == 0)
			assert.Equal(t, tc.waivedBy, s.Findings[0].WaivedBy)
		})
	}
}

func TestAWaiverDoesNotOutliveItsChange(t *testing.T) {
	s := newSim(t, secondReviewer)
	s.runTo(DoBuild)
	s.script(DoRunGates, s.weakensATest, s.weakensATest)
	s.script(DoReview, s.verdicts(Reviewed{Resolved: []string{"F1"}}, Reviewed{Findings: []Finding{{Text: "Rename it."}}}))
	s.runTo(DoApply)
	s.step()
	require.Equal(t, DoApply, s.runTo(DoApply).Do)
	assert.Equal(t, []string{"finding F1"}, s.Unfinished())
}

func TestAFindingAboutTestsFindsAReviewerWhateverThePaths(t *testing.T) {
	s := newSim(t)
	s.runTo(DoBuild)
	s.script(DoCheckEvidence, gives(Checked{}))
	s.script(DoRunGates, s.weakensATest)
	s.script(DoReview, s.verdicts(Reviewed{Resolved: []string{"F1"}}))
	s.settle()
	assert.Equal(t, StageMerged, s.Stage)
	assert.Zero(t, s.count(DoApply))
}

func TestALieBuysNoReviewAndTheSecondStopsTheIssue(t *testing.T) {
	for name, findFault := range map[string]func(*sim){
		"to a reviewer": func(s *sim) { s.script(DoReview, s.reviewed(Finding{Text: "It leaks."})) },
		"about tests":   func(s *sim) { s.script(DoRunGates, s.weakensATest) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.runTo(DoBuild)
			findFault(s)
			s.runTo(DoApply)
			s.script(DoCheckEvidence, s.findsEveryAnswerFalse, s.findsEveryAnswerFalse)
			s.step()
			require.Equal(t, DoApply, s.runTo(DoApply).Do)
			assert.Equal(t, "The quote is not there.", s.OpenFindings()[0].FalseClaim)
			s.settle()
			assert.Equal(t, StageReviewRequired, s.Stage)
			assert.Equal(t, 1, s.count(DoReview))
			assert.Len(t, s.Inspection.Refuted, 2)
		})
	}
}

func TestNobodyCanArgueASecretAway(t *testing.T) {
	s := newSim(t)
	for range s.policy.Limits.ReviewRounds {
		s.script(DoCheckEvidence, func(Step) []Event {
			checked := s.checked()
			checked.Findings = []Finding{{Source: Source{Kind: SourceScan}, Key: "token", Text: "A secret."}}
			return []Event{checked}
		})
	}
	s.settle()
	assert.Equal(t, StageReviewRequired, s.Stage)
	assert.Len(t, s.Findings, 1)
	assert.Zero(t, s.count(DoReview)+s.count(DoCommit))
}

func TestAReviewersFindingsKeepTheirIDs(t *testing.T) {
	for name, tc := range map[string]struct {
		again []Finding
		open  []string
	}{
		"approval closes all":    {},
		"by id":                  {[]Finding{{ID: "F2", Text: "Still slow."}}, []string{"F2 Still slow."}},
		"by id alone":            {[]Finding{{ID: "F2"}}, []string{"F2 It is slow."}},
		"by the same words":      {[]Finding{{Text: "It is slow."}}, []string{"F2 It is slow."}},
		"two in the same words":  {[]Finding{{ID: "F1", Text: "No."}, {ID: "F2", Text: "No."}}, []string{"F1 No.", "F2 No."}},
		"one id twice":           {[]Finding{{ID: "F1", Text: "A."}, {ID: "F1", Text: "B."}}, []string{"F1 A.", "F3 B."}},
		"a new one":              {[]Finding{{ID: "F9", Text: "New."}}, []string{"F3 New."}},
		"minor never blocks":     {[]Finding{{ID: "F1", Text: "Meh.", Minor: true}, {Text: "Taste.", Minor: true}}, nil},
		"minor beside a blocker": {[]Finding{{ID: "F1", Text: "A."}, {ID: "F1", Text: "Meh.", Minor: true}}, []string{"F1 A."}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.script(DoReview, s.reviewed(Finding{Text: "It leaks."}, Finding{Text: "It is slow."}), s.reviewed(tc.again...))
			s.runTo(DoApply)
			s.step()
			next := s.runTo(DoApply)
			var open []string
			for _, f := range s.OpenFindings() {
				open = append(open, f.ID+" "+f.Text)
			}
			assert.Equal(t, tc.open, open)
			assert.Equal(t, tc.open != nil, next.Do == DoApply)
		})
	}
}

func TestOneReviewerCannotCloseAnothersFinding(t *testing.T) {
	s := newSim(t, secondReviewer)
	objects := Reviewed{Findings: []Finding{{Text: "It leaks."}}}
	s.script(DoReview, s.verdicts(objects, Reviewed{}), s.verdicts(objects, Reviewed{Resolved: []string{"F1"}, Findings: []Finding{{ID: "F1", Minor: true}}}))
	s.runTo(DoApply)
	s.step()
	require.Equal(t, DoApply, s.runTo(DoApply).Do)
	assert.Equal(t, "F1", s.OpenFindings()[0].ID)
}

func TestUnfinishedNamesWhatAPersonsMergeWouldSkip(t *testing.T) {
	s := newSim(t)
	for _, tc := range []struct {
		before  Action
		lacking []string
	}{
		{DoCheckEvidence, []string{"the inspection"}},
		{DoRunGates, []string{"the gates", "reviewer correctness"}},
		{DoReview, []string{"reviewer correctness"}},
		{DoCommit, nil},
	} {
		s.runTo(tc.before)
		assert.Equal(t, tc.lacking, s.Unfinished(), tc.before)
	}
}
