package github_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/forge/github"
	"github.com/drover/drover/internal/forge/internal/rest"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
)

var status = forge.NewMarker("status")

func must[T any](value T, err error) func(testing.TB) T { return forgetest.Must(value, err) }

func connect(t *testing.T, url, token string) forge.Forge {
	return must(github.New(github.Options{URL: url, Token: token}))(t)
}

func start(t *testing.T, files scene.Files) (*scene.Scene, forge.Forge) {
	s := scene.GitHub(t).NewRepo(t, files)
	return s, connect(t, s.URL, s.Token(scene.Bot))
}

func failWhen(s *scene.Scene, fault githubfake.Fault, when func(githubfake.Call) bool) {
	s.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if when(call) {
			return fault
		}
		return githubfake.NoFault
	})
}

func writes(call githubfake.Call) bool { return call.Write }

func TestContract(t *testing.T) { forgetest.Hosted(t, scene.GitHub(t), connect) }

func TestAPIAddressFollowsFromTheRepository(t *testing.T) {
	for url, want := range map[string]string{
		"https://github.com/acme/api.git":    "https://api.github.com/repos/acme/api",
		"https://acme.ghe.com/acme/api/":     "https://api.acme.ghe.com/repos/acme/api",
		"https://git.example.test/acme/a.js": "https://git.example.test/api/v3/repos/acme/a.js",
	} {
		var asked string
		f := must(github.New(github.Options{URL: url, Transport: rest.Func(func(req *http.Request) (*http.Response, error) {
			asked = req.URL.String()
			return nil, assert.AnError
		})}))(t)
		_, err := f.Repository(t.Context())
		require.ErrorIs(t, err, assert.AnError)
		assert.Equal(t, want, asked)
	}
	for _, url := range []string{"git@github.com:acme/api.git", "https://github.com/acme", "https://me:secret@github.com/acme/api"} {
		_, err := github.New(github.Options{URL: url})
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestIdlePollIsOneFreeCall(t *testing.T) {
	s, f := start(t, nil)
	number := s.OpenIssue(scene.Maintainer, "Quiet", "")
	since := must(f.Changed(t.Context(), time.Time{}))(t)[0].UpdatedAt
	assert.Len(t, must(f.Changed(t.Context(), since))(t), 1)
	assert.Equal(t, githubfake.Counts{Charged: 1, Free: 1}, s.Fake.Counts())

	s.Comment(scene.Maintainer, number, "News, well within max-age")
	assert.Equal(t, 1, must(f.Changed(t.Context(), since))(t)[0].Comments)
}

func TestCachedFullPageDoesNotHideTheNext(t *testing.T) {
	s, f := start(t, nil)
	number := s.OpenIssue(scene.Maintainer, "Busy", "")
	for i := range 100 {
		s.Comment(scene.Maintainer, number, fmt.Sprint(i))
	}
	for range 3 {
		require.NoError(t, f.PutComment(t.Context(), number, status, "Once"))
	}
	assert.Len(t, s.Comments(number), 101)
	assert.Equal(t, 1, s.Fake.Counts().Writes)
}

func TestRetryAfterHoldsEveryRepositoryOfACredential(t *testing.T) {
	s, f := start(t, nil)
	other := connect(t, s.NewRepo(t, nil).URL, s.Token(scene.Bot))
	s.Fake.SetFault(func(githubfake.Call) githubfake.Fault { return githubfake.Throttle })
	before := time.Now()
	for _, repo := range []forge.Forge{f, other} {
		_, err := repo.Repository(t.Context())
		var limited *forge.RateLimited
		require.ErrorAs(t, err, &limited)
		assert.WithinRange(t, limited.Until, before.Add(time.Minute), time.Now().Add(time.Minute))
	}
	assert.Equal(t, 1, s.Fake.Counts().Charged)
}

func TestPollingLeavesAReserve(t *testing.T) {
	s, f := start(t, nil)
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	s.Fake.SetQuota(2, reset)
	must(f.Repository(t.Context()))(t)
	var limited *forge.RateLimited
	_, err := f.Labelled(t.Context(), "drover")
	require.ErrorAs(t, err, &limited)

	number := s.OpenIssue(scene.Maintainer, "Under way", "")
	must(f.Issue(t.Context(), number))(t)
	for _, token := range []string{s.Token(scene.Bot), s.Fake.AddUser(githubfake.User{Login: "other", Role: githubfake.Write, Watched: true})} {
		_, err = connect(t, s.URL, token).Issue(t.Context(), number)
		require.ErrorAs(t, err, &limited)
		assert.True(t, limited.Until.Equal(reset))
	}
	assert.Equal(t, 3, s.Fake.Counts().Charged, "only the token that didn't know asked again")
}

func TestWritesAreSpacedAndReadsAreNot(t *testing.T) {
	s := scene.GitHub(t).NewRepo(t, nil)
	f := must(github.New(github.Options{URL: s.URL, Token: s.Token(scene.Bot), WriteSpacing: time.Hour}))(t)
	number := s.OpenIssue(scene.Maintainer, "Paced", "")
	require.NoError(t, f.PutComment(t.Context(), number, status, "First"))
	require.Error(t, f.PutComment(t.Context(), number, status, "Second"), "its turn is past the request's deadline")
	assert.Equal(t, status.Stamp("First"), must(f.Comments(t.Context(), number))(t)[0].Body)
}

func TestTransferredAndDeletedIssuesAreGone(t *testing.T) {
	s, f := start(t, nil)
	other := s.NewRepo(t, nil)
	moved, deleted, racing := s.OpenIssue(scene.Maintainer, "Moved", ""), s.OpenIssue(scene.Maintainer, "Deleted", ""), s.OpenIssue(scene.Maintainer, "Racing", "")
	s.FakeRepo.TransferIssue(moved, other.FakeRepo)
	s.FakeRepo.DeleteIssue(deleted)
	s.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if call.Write {
			s.FakeRepo.TransferIssue(racing, other.FakeRepo)
		}
		return githubfake.NoFault
	})
	for _, number := range []int{moved, deleted, racing} {
		assert.ErrorIs(t, f.PutComment(t.Context(), number, status, "Hello"), forge.ErrGone)
		_, err := f.Issue(t.Context(), number)
		assert.ErrorIs(t, err, forge.ErrGone)
	}
	assert.Empty(t, other.Comments(1))
}

func TestRenamedRepositoryCarriesOn(t *testing.T) {
	s, f := start(t, forgetest.Readme)
	number := s.OpenIssue(scene.Maintainer, "Before", "")
	pr := forgetest.Propose(t, f, s.Git(), "drover/1", scene.Files{"a.txt": "a\n"})
	s.FakeRepo.Rename("bigco/store")
	require.NoError(t, f.EditPullRequest(t.Context(), pr.Number, "After", ""))
	require.NoError(t, f.PutComment(t.Context(), number, status, "After"))
	assert.Len(t, s.Comments(number), 1)
	fresh := connect(t, s.URL, s.Token(scene.Bot))
	assert.Equal(t, "After", must(fresh.OpenPullRequest(t.Context(), forge.Proposal{Branch: "drover/1", Base: scene.DefaultBranch, Title: "Again"}))(t).Title)
}

func TestAppTokensAreRenewed(t *testing.T) {
	s := scene.GitHub(t).NewRepo(t, forgetest.Readme)
	// Within a minute of expiry a token is replaced, so each use mints one.
	installed := s.Fake.AddApp("drover", time.Minute)
	app := github.App{ID: installed.ID, InstallationID: installed.InstallationID, PrivateKey: installed.PrivateKey}
	f := must(github.New(github.Options{URL: s.URL, App: &app}))(t)
	assert.Equal(t, forge.Identity{Login: "drover[bot]", CanPush: true}, must(f.Identity(t.Context()))(t))
	remote := must(f.Remote(t.Context()))(t)
	assert.NotEqual(t, remote, must(f.Remote(t.Context()))(t))
	assert.Contains(t, scene.NewGit(t, remote).Branches(), scene.DefaultBranch)

	app.InstallationID++
	_, err := must(github.New(github.Options{URL: s.URL, App: &app}))(t).Repository(t.Context())
	assert.ErrorIs(t, err, forge.ErrCredential)
	_, err = github.New(github.Options{URL: s.URL, App: &github.App{PrivateKey: []byte("not a key")}})
	assert.ErrorIs(t, err, forge.ErrCredential)
}

func TestInstallationTokenKnowsItsLogin(t *testing.T) {
	s := scene.GitHub(t).NewRepo(t, nil)
	f := connect(t, s.URL, s.Fake.AddUser(githubfake.User{Login: "github-actions[bot]", Role: githubfake.Write}))
	assert.Equal(t, "github-actions[bot]", must(f.Identity(t.Context()))(t).Login)
}
