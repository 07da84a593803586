package github_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/testkit/githubfake"
)

const sha = "0123456789012345678901234567890123456789"

type states = map[string][]forge.CheckState

func workflow(name, event, conclusion string) githubfake.Workflow {
	return githubfake.Workflow{Name: name, Event: event, Jobs: []githubfake.Job{{Name: "test", Conclusion: conclusion}}}
}

func TestWorkflowsBecomeChecks(t *testing.T) {
	between := workflow("ci", "push", "success")
	between.Unfinished = true
	for name, c := range map[string]struct {
		runs []githubfake.Workflow
		want states
	}{
		"a green push doesn't hide a red pull request": {
			[]githubfake.Workflow{workflow("ci", "pull_request", "failure"), workflow("ci", "push", "success")},
			states{"test": {forge.Failed, forge.Passed}}},
		"another workflow may use the name": {
			[]githubfake.Workflow{workflow("ci", "push", "timed_out"), workflow("docs", "push", "neutral")},
			states{"test": {forge.Failed, forge.Skipped}}},
		"a later run replaces a failure": {
			[]githubfake.Workflow{workflow("ci", "push", "failure"), workflow("ci", "push", "")},
			states{"test": {forge.Pending}}},
		"between stages is not finished": {[]githubfake.Workflow{between}, states{"test": {forge.Passed}, "ci": {forge.Pending}}},
		"cancelled or never started": {
			[]githubfake.Workflow{workflow("ci", "push", "cancelled"), {Name: "broken", Event: "push"}},
			states{"test": {forge.NeverRan}, "broken": {forge.NeverRan}}},
	} {
		t.Run(name, func(t *testing.T) {
			s, f := start(t, nil)
			for _, run := range c.runs {
				s.FakeRepo.AddWorkflow(sha, run)
			}
			assert.Equal(t, c.want, forgetest.States(must(f.Checks(t.Context(), sha))(t)))
			fineGrained := connect(t, s.URL, s.Fake.AddUser(githubfake.User{Login: "fine", Role: githubfake.Write, FineGrained: true}))
			assert.Equal(t, c.want, forgetest.States(must(fineGrained.Checks(t.Context(), sha))(t)))
		})
	}
}

func TestStatusesAndCheckRunsAreMixedOverPages(t *testing.T) {
	s, f := start(t, nil)
	s.FakeRepo.AddCheckRun(sha, "scanner", githubfake.Job{Name: "audit", Conclusion: "failure", Log: "One weak cipher"})
	s.FakeRepo.AddCheckRun(sha, "scanner", githubfake.Job{Name: "shard 0", Conclusion: "failure"})
	for i := range 110 {
		s.FakeRepo.AddCheckRun(sha, "scanner", githubfake.Job{Name: fmt.Sprint("shard ", i), Conclusion: "success"})
	}
	s.Status(sha, forge.Check{Name: "legacy", State: forge.Passed})
	checks := must(f.Checks(t.Context(), sha))(t)
	require.Len(t, checks, 112)
	assert.Equal(t, []forge.CheckState{forge.Passed}, forgetest.States(checks)["shard 0"])
	assert.Equal(t, forge.Failed, checks[0].State)
	assert.Equal(t, "One weak cipher", must(f.CheckLog(t.Context(), checks[0]))(t).Text)
}

func TestUnpaidJobNeverRan(t *testing.T) {
	s, f := start(t, nil)
	run := workflow("ci", "push", "failure")
	run.Jobs[0].Annotations = []forge.Annotation{{Level: "failure", Message: "The job was not started because recent account payments have failed"}}
	s.FakeRepo.AddWorkflow(sha, run)
	check := must(f.Checks(t.Context(), sha))(t)[0]
	assert.Equal(t, forge.NeverRan, check.State)
	assert.Contains(t, check.Description, "payments")
}

func TestFailedJobHasALogAndRunsAgain(t *testing.T) {
	s, f := start(t, nil)
	run := workflow("ci", "push", "failure")
	run.Jobs[0].Log = strings.Repeat("noise\n", forge.MaxLogBytes/2) + "FAIL TestTotal\n"
	run.Jobs[0].Annotations = []forge.Annotation{{Path: "total.go", Line: 7, Level: "failure", Message: "want 3"}}
	s.FakeRepo.AddWorkflow(sha, run)
	failed := must(f.Checks(t.Context(), sha))(t)[0]

	log := must(f.CheckLog(t.Context(), failed))(t)
	assert.True(t, log.Truncated && len(log.Text) == forge.MaxLogBytes && strings.HasSuffix(log.Text, "FAIL TestTotal\n"))
	assert.Equal(t, run.Jobs[0].Annotations, log.Annotations)

	require.NoError(t, f.Rerun(t.Context(), failed))
	assert.ErrorIs(t, f.Rerun(t.Context(), failed), forge.ErrUnsupported, "it is already running")
	again := must(f.Checks(t.Context(), sha))(t)
	assert.Equal(t, states{"test": {forge.Pending}}, forgetest.States(again))
	s.FakeRepo.FinishJob(again[0].ID, "success")
	assert.Equal(t, states{"test": {forge.Passed}}, forgetest.States(must(f.Checks(t.Context(), sha))(t)))
}
