package github_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
)

func proposed(t *testing.T) (*scene.Scene, forge.Forge, forge.PullRequest) {
	s, f := start(t, forgetest.Readme)
	return s, f, forgetest.Propose(t, f, s.Git(), "drover/1", scene.Files{"a.txt": "a\n"})
}

func TestWriteWithUnknownOutcomeIsNotDoubled(t *testing.T) {
	for _, fault := range []githubfake.Fault{githubfake.FailAfter, githubfake.LoseReply} {
		s, f := start(t, forgetest.Readme)
		var seen []githubfake.Call
		s.Fake.OnWrite(func(call githubfake.Call) { seen = append(seen, call) })
		scene.NewGit(t, must(f.Remote(t.Context()))(t)).Push("drover/1", scene.Files{"a.txt": "a\n"})
		failWhen(s, fault, writes)

		proposal := forge.Proposal{Branch: "drover/1", Base: scene.DefaultBranch, Title: "Once"}
		_, err := f.OpenPullRequest(t.Context(), proposal)
		require.Error(t, err)
		pr := must(f.OpenPullRequest(t.Context(), proposal))(t)
		require.Error(t, f.PutComment(t.Context(), pr.Number, status, "Once"))
		require.NoError(t, f.PutComment(t.Context(), pr.Number, status, "Once"))
		merged := must(f.Merge(t.Context(), forgetest.Squash(pr)))(t)

		assert.Equal(t, s.Git().Branches()[scene.DefaultBranch], merged.Commit)
		require.Len(t, seen, 4, "a push, a pull request, a comment and a merge")
		assert.True(t, seen[0].Git)
	}
}

func TestStaleReadsAreSafe(t *testing.T) {
	s, f, pr := proposed(t)
	must(f.PullRequest(t.Context(), pr.Number))(t)
	s.Push(pr.Branch, scene.Files{"late.txt": "late\n"})
	s.Fake.SetFault(func(githubfake.Call) githubfake.Fault { return githubfake.StaleRead })

	_, err := f.Merge(t.Context(), forgetest.Squash(pr))
	assert.ErrorIs(t, err, forge.ErrHeadMoved)
	_, err = f.OpenPullRequest(t.Context(), forge.Proposal{Branch: pr.Branch, Base: pr.Base, Title: "Again"})
	var refusal *forge.Refusal
	require.Error(t, err)
	assert.NotErrorAs(t, err, &refusal, "another try will adopt it")
}

func TestMergeSaysWhyNot(t *testing.T) {
	s, f, pr := proposed(t)
	request := forgetest.Squash(pr)
	failWhen(s, githubfake.FailBefore, writes)
	_, err := f.Merge(t.Context(), request)
	assert.ErrorContains(t, err, "502")
	assert.NotErrorIs(t, err, forge.ErrNotMergeable)
	s.Fake.SetFault(nil)

	request.Method = forge.Rebase
	_, err = f.Merge(t.Context(), request)
	assert.Equal(t, forge.WhyMethod, forgetest.Why(err))

	s.Protect(forge.Protection{UpToDate: true, RequiredApprovals: 1})
	s.Review(scene.Maintainer, pr.Number, forge.Approved, "Good.")
	s.FakeRepo.DismissReviews(pr.Number)
	assert.True(t, must(f.Reviews(t.Context(), pr.Number))(t)[0].Dismissed)
	assert.True(t, must(f.PullRequest(t.Context(), pr.Number))(t).Blocked)
	s.Push(scene.DefaultBranch, scene.Files{"b.txt": "b\n"})
	_, err = f.Merge(t.Context(), forgetest.Squash(pr))
	assert.Equal(t, forge.WhyBehind, forgetest.Why(err))
	s.Push(scene.DefaultBranch, scene.Files{"a.txt": "theirs\n"})
	_, err = f.Merge(t.Context(), forgetest.Squash(pr))
	assert.Equal(t, forge.WhyConflict, forgetest.Why(err))
}

func TestProtectionIsReadFromRulesetsAndClassicRules(t *testing.T) {
	s, f := start(t, forgetest.Readme)
	rules := forge.Protection{RequiredChecks: []string{"lint", "test"}, RequiredApprovals: 2, CodeOwners: true, UpToDate: true, MergeQueue: true}
	s.Protect(rules)
	assert.Equal(t, rules, must(f.Protection(t.Context(), scene.DefaultBranch))(t))

	s.FakeRepo.Protect(scene.DefaultBranch, githubfake.Protection{Protection: rules, Classic: true})
	assert.Equal(t, rules, must(connect(t, s.URL, s.Token(scene.Maintainer)).Protection(t.Context(), scene.DefaultBranch))(t))
	rules.UpToDate = false
	assert.Equal(t, rules, must(f.Protection(t.Context(), scene.DefaultBranch))(t), "only an admin sees UpToDate")
}

func TestMergeQueue(t *testing.T) {
	for name, fault := range map[string]githubfake.Fault{"REST": githubfake.NoFault, "GraphQL": githubfake.Absent} {
		t.Run(name, func(t *testing.T) {
			s, f, pr := proposed(t)
			failWhen(s, fault, func(call githubfake.Call) bool { return strings.Contains(call.Path, "merge-async") })
			s.Protect(forge.Protection{MergeQueue: true, RequiredChecks: []string{"test"}})
			request := forgetest.Squash(pr)
			request.Queue = true
			_, err := f.Merge(t.Context(), request)
			assert.Equal(t, forge.WhyProtection, forgetest.Why(err), err)

			s.Status(pr.Head, forge.Check{Name: "test", State: forge.Passed})
			assert.Equal(t, forge.MergeResult{Enqueued: true}, must(f.Merge(t.Context(), request))(t))
			queued := must(f.PullRequest(t.Context(), pr.Number))(t)
			assert.True(t, queued.Queued && !queued.Merged)
			assert.Empty(t, queued.MergeCommit)

			s.FakeRepo.RunQueue()
			assert.Equal(t, forge.MergeResult{Commit: s.Git().Branches()[scene.DefaultBranch]}, must(f.Merge(t.Context(), request))(t))
		})
	}
}
