package gitea_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/forge/gitea"
	"github.com/drover/drover/internal/forge/internal/rest"
	"github.com/drover/drover/internal/testkit/scene"
)

func must[T any](value T, err error) func(testing.TB) T { return forgetest.Must(value, err) }

func connect(t *testing.T, url, token string) forge.Forge {
	return must(gitea.New(gitea.Options{URL: url, Token: token}))(t)
}

func TestRealGitea(t *testing.T) {
	server := scene.Gitea(t)
	t.Run("contract", func(t *testing.T) {
		t.Parallel()
		forgetest.Hosted(t, server, connect)
	})
	for name, trap := range map[string]func(*testing.T, *scene.Scene, forge.Forge){
		"a bot that may not ask is told of trusted_users": cannotAsk,
		"lists are read past their first page":            longLists,
		"labels that share a name":                        sharedLabelNames,
		"a blocked issue can't be closed":                 blockedIssue,
		"a private repository presumes an edit":           privateEdit,
		"a renamed repository carries on":                 renamed,
		"Actions, warnings and a lost merge reply":        actionsAndMerge,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := server.NewRepo(t, nil)
			trap(t, s, connect(t, s.URL, s.Token(scene.Bot)))
		})
	}
}

func cannotAsk(t *testing.T, _ *scene.Scene, f forge.Forge) {
	allowed, err := f.CanWrite(t.Context(), scene.Maintainer)
	assert.False(t, allowed)
	var refusal *forge.Refusal
	require.ErrorAs(t, err, &refusal)
	assert.Contains(t, refusal.Next, "trusted_users")
}

func longLists(t *testing.T, s *scene.Scene, f forge.Forge) {
	for i := range 52 {
		s.OpenIssue(scene.Maintainer, fmt.Sprint("Issue ", i), "")
		s.Comment(scene.Maintainer, 1, fmt.Sprint("Comment ", i))
	}
	s.Label(scene.Maintainer, 1, "drover")
	assert.Len(t, must(f.Changed(t.Context(), time.Time{}))(t), 52)
	assert.Len(t, must(f.Comments(t.Context(), 1))(t), 52)
	assert.Len(t, s.Comments(1), 52)
	assert.True(t, must(f.LabelEvent(t.Context(), 1, "drover"))(t).Added)
}

func sharedLabelNames(t *testing.T, s *scene.Scene, f forge.Forge) {
	labelled, plain := s.OpenIssue(scene.Maintainer, "Labelled", ""), s.OpenIssue(scene.Maintainer, "Plain", "")
	s.Label(scene.Maintainer, labelled, "twice")
	s.Call(scene.Maintainer, http.MethodPost, "/labels", sdk.CreateLabelOption{Name: "twice", Color: "#000000"}, nil)
	assert.Equal(t, []int{labelled}, forgetest.Numbers(must(f.Labelled(t.Context(), "twice"))(t)))

	admin := must(sdk.NewClient(strings.TrimSuffix(s.APIURL, "/api/v1"), sdk.SetToken(s.Token(scene.Maintainer))))(t)
	_, _, err := admin.CreateOrgLabel("acme", sdk.CreateOrgLabelOption{Name: "company", Color: "#000000"})
	require.NoError(t, err)
	var together errgroup.Group
	together.Go(func() error { return f.SetLabels(t.Context(), labelled, []string{"company", "new"}, nil) })
	together.Go(func() error { return f.SetLabels(t.Context(), plain, []string{"new"}, nil) })
	require.NoError(t, together.Wait())
	assert.Equal(t, []int{labelled}, forgetest.Numbers(must(f.Labelled(t.Context(), "company"))(t)))
	var own []sdk.Label
	s.Call(scene.Maintainer, http.MethodGet, "/labels", nil, &own)
	assert.Len(t, own, 3, "twice, twice and new")
}

func blockedIssue(t *testing.T, s *scene.Scene, f forge.Forge) {
	number := s.OpenIssue(scene.Maintainer, "Blocked", "")
	s.Block(number, s, s.OpenIssue(scene.Maintainer, "Blocker", ""))
	err := f.CloseIssue(t.Context(), number)
	assert.ErrorIs(t, err, forge.ErrRejected)
	assert.ErrorContains(t, err, "dependencies")
	assert.True(t, s.Issue(number).Open)
}

func privateEdit(t *testing.T, s *scene.Scene, f forge.Forge) {
	s.Call(scene.Maintainer, http.MethodPatch, "", sdk.EditRepoOption{Private: new(true)}, nil)
	number := s.OpenIssue(scene.Maintainer, "Private", "One")
	opened := must(f.Changed(t.Context(), time.Time{}))(t)[0].UpdatedAt
	assert.Empty(t, must(f.EditsSince(t.Context(), number, opened))(t))
	s.EditIssue(scene.Maintainer, number, "", "Two")
	s.EditIssue(scene.Maintainer, number, "", "Three")
	edits := must(f.EditsSince(t.Context(), number, opened))(t)
	require.Len(t, edits, 1)
	assert.True(t, edits[0].Presumed)
}

func renamed(t *testing.T, s *scene.Scene, f forge.Forge) {
	number := s.OpenIssue(scene.Maintainer, "Before", "")
	s.Call(scene.Maintainer, http.MethodPatch, "", sdk.EditRepoOption{Name: new("renamed")}, nil)
	require.NoError(t, f.PutComment(t.Context(), number, forge.NewMarker("status"), "After"))
	assert.Len(t, s.Comments(number), 1)
	assert.Equal(t, "acme/renamed", must(f.Repository(t.Context()))(t).FullName)
	assert.Contains(t, must(f.Remote(t.Context()))(t).URL, "/acme/renamed.git")
}

func actionsAndMerge(t *testing.T, s *scene.Scene, f forge.Forge) {
	base := s.Push(scene.DefaultBranch, scene.Files{".gitea/workflows/ci.yml": "name: ci\non: push\njobs:\n  test:\n    runs-on: none\n    steps:\n      - run: echo\n"})
	head := s.Push("drover/1", scene.Files{"a.txt": "a\n"})
	pr := must(f.OpenPullRequest(t.Context(), forge.Proposal{Branch: "drover/1", Base: scene.DefaultBranch, Title: "WIP: an issue's title"}))(t)
	assert.False(t, pr.Draft)

	s.Call(scene.Maintainer, http.MethodPost, fmt.Sprintf("/pulls/%d/requested_reviewers", pr.Number),
		sdk.PullReviewRequestOptions{Reviewers: []string{scene.Maintainer}}, nil)
	assert.Equal(t, []string{scene.Maintainer}, must(f.PullRequest(t.Context(), pr.Number))(t).RequestedReviewers)
	assert.Empty(t, must(f.Reviews(t.Context(), pr.Number))(t), "a request is no review")
	s.Review(scene.Maintainer, pr.Number, forge.Approved, "Good.")
	assert.Empty(t, must(f.PullRequest(t.Context(), pr.Number))(t).RequestedReviewers)

	var job forge.Check
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		checks, err := f.Checks(t.Context(), base)
		require.NoError(c, err)
		require.Len(c, checks, 1)
		job = checks[0]
	}, time.Minute, 100*time.Millisecond)
	assert.Equal(t, forge.FromActions, job.Source)
	assert.Equal(t, forge.Pending, job.State)
	assert.True(t, job.Matches("* / test *"), job.Name)
	_, err := f.CheckLog(t.Context(), job)
	assert.ErrorIs(t, err, forge.ErrUnsupported, "no runner has written a log")

	s.Status(head, forge.Check{Name: "warns", State: forge.Skipped})
	assert.Equal(t, []forge.CheckState{forge.Skipped}, forgetest.States(must(f.Checks(t.Context(), head))(t))["warns"])

	lossy := must(gitea.New(gitea.Options{URL: s.URL, Token: s.Token(scene.Bot), Transport: rest.Func(func(req *http.Request) (*http.Response, error) {
		resp, err := http.DefaultTransport.RoundTrip(req)
		if err == nil && req.Method == http.MethodPost && resp.StatusCode == http.StatusOK {
			_ = resp.Body.Close()
			return nil, io.ErrUnexpectedEOF
		}
		return resp, err
	})}))(t)
	merged := must(forgetest.Merge(t, lossy, forgetest.Squash(pr)))(t)
	assert.Equal(t, s.Git().Branches()[scene.DefaultBranch], merged.Commit)
}

func TestActionsLogComesFromTheRightJob(t *testing.T) {
	mux := http.NewServeMux()
	for route, text := range map[string]string{
		"/api/v1/repos/acme/shop/actions/jobs/7":      `{"html_url": "/acme/shop/actions/runs/3/jobs/7"}`,
		"/api/v1/repos/acme/shop/actions/jobs/7/logs": "by id",
		"/acme/shop/actions/runs/9/jobs/7/logs":       "by position",
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	f := connect(t, server.URL+"/acme/shop", "token")
	for run, want := range map[int]string{3: "by id", 9: "by position"} {
		check := forge.Check{Source: forge.FromActions, URL: fmt.Sprintf("%s/acme/shop/actions/runs/%d/jobs/7", server.URL, run)}
		assert.Equal(t, want, must(f.CheckLog(t.Context(), check))(t).Text)
	}
}
