package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/forge/github"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
)

func TestAnAdminsTokenDoesNotPassOverProtection(t *testing.T) {
	s := scene.GitHub(t).NewRepo(t, forgetest.Readme)
	admin := forgetest.Must(github.New(github.Options{URL: s.URL, Token: s.Token(scene.Maintainer)}))(t)
	pr := forgetest.Propose(t, admin, s.Git(), "drover/1", scene.Files{"a.txt": "a\n"})
	s.Push(scene.DefaultBranch, scene.Files{"b.txt": "b\n"})

	for why, rules := range map[forge.Why]githubfake.Protection{
		forge.WhyProtection: {Unmet: true},
		forge.WhyBehind:     {Protection: forge.Protection{UpToDate: true}},
	} {
		s.FakeRepo.Protect(scene.DefaultBranch, rules)
		_, err := admin.Merge(t.Context(), forgetest.Squash(pr))
		assert.Equal(t, why, forgetest.Why(err), err)
	}
	s.Merge(scene.Maintainer, pr.Number)
	assert.True(t, s.PullRequests()[0].Merged, "the forge itself would have let the admin through")
}

func TestOneLookReadsEachResourceOnce(t *testing.T) {
	s := scene.GitHub(t).NewRepo(t, nil)
	f := forgetest.Must(github.New(github.Options{URL: s.URL, Token: s.Token(scene.Bot)}))(t)
	number := s.OpenIssue(scene.Maintainer, "Open", "")
	look := forge.OneLook(t.Context())
	forgetest.Must(f.Issue(look, number))(t)
	before := s.Fake.Counts()
	s.Close(scene.Maintainer, number)

	assert.True(t, forgetest.Must(f.Issue(look, number))(t).Open)
	assert.Equal(t, before, s.Fake.Counts())
	assert.False(t, forgetest.Must(f.Issue(forge.OneLook(t.Context()), number))(t).Open)
}
