package scene

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/giteaserver"
)

// Gitea starts a real Gitea, whose repositories are public. The Bot has the
// least scopes that drover needs, and may not ask who can write: configure
// trusted_users.
func Gitea(t testing.TB) *Server {
	running := giteaserver.Start(t)
	s := &Server{Kind: "gitea", APIURL: running.URL + "/api/v1", url: running.URL, dialect: gitea{}, tokens: map[string]string{}}
	for who, scopes := range map[string][]sdk.AccessTokenScope{
		Maintainer: {"all"},
		Outsider:   {"all"},
		Bot:        {"write:repository", "write:issue", "read:user", "read:organization"},
	} {
		password := rand.Text()
		require.NoError(t, s.send("token "+running.AdminToken, http.MethodPost, "/admin/users",
			sdk.CreateUserOption{Username: who, Email: who + "@example.test", Password: password, MustChangePassword: new(false)}, nil))
		var token sdk.AccessToken
		require.NoError(t, s.send(strings.TrimPrefix(forge.BasicAuthHeader(who, password), "Authorization: "),
			http.MethodPost, "/users/"+who+"/tokens", sdk.CreateAccessTokenOption{Name: "test", Scopes: scopes}, &token))
		s.tokens[who] = token.Token
	}
	require.NoError(t, s.send("token "+s.Token(Maintainer), http.MethodPost, "/orgs", map[string]string{"username": owner}, nil))
	return s
}

type gitea struct{}

func (gitea) create(s *Scene, name string) {
	require.NoError(s.t, s.send("token "+s.Token(Maintainer), http.MethodPost, "/orgs/"+owner+"/repos",
		map[string]string{"name": name, "default_branch": DefaultBranch}, nil))
	s.Call(Maintainer, http.MethodPut, "/collaborators/"+Bot, map[string]string{"permission": "write"}, nil)
}

func (gitea) labelID(s *Scene, name string) int64 {
	labels := list(s, "/labels?", func(l label) int64 { return l.ID })
	if i := slices.IndexFunc(labels, func(l label) bool { return l.Name == name }); i >= 0 {
		return labels[i].ID
	}
	var made label
	s.Call(Maintainer, http.MethodPost, "/labels", sdk.CreateLabelOption{Name: name, Color: "#00aabb"}, &made)
	return made.ID
}

func (g gitea) label(s *Scene, who string, number int, name string) {
	s.Call(who, http.MethodPost, issueRoute(number)+"/labels", sdk.IssueLabelsOption{Labels: []int64{g.labelID(s, name)}}, nil)
}

func (g gitea) unlabel(s *Scene, who string, number int, name string) {
	s.Call(who, http.MethodDelete, fmt.Sprint(issueRoute(number), "/labels/", g.labelID(s, name)), nil, nil)
}

func (gitea) review(s *Scene, who string, number int, verdict forge.ReviewState, body string, inline []forge.ReviewComment) {
	events := map[forge.ReviewState]sdk.ReviewStateType{forge.Approved: sdk.ReviewStateApproved,
		forge.ChangesRequested: sdk.ReviewStateRequestChanges, forge.Commented: sdk.ReviewStateComment}
	// Just after a push, Gitea would take the earlier commit as the one reviewed.
	var pr sdk.PullRequest
	s.Call(who, http.MethodGet, pullRoute(number), nil, &pr)
	review := sdk.CreatePullReviewOptions{State: events[verdict], Body: body, CommitID: pr.Head.Sha}
	for _, comment := range inline {
		review.Comments = append(review.Comments, sdk.CreatePullReviewComment{Path: comment.Path, NewLineNum: int64(comment.Line), Body: comment.Body})
	}
	s.Call(who, http.MethodPost, pullRoute(number)+"/reviews", review, nil)
}

// merge waits out Gitea's check for conflicts.
func (gitea) merge(s *Scene, who string, number int) {
	_, err := backoff.Retry(s.t.Context(), func() (struct{}, error) {
		err := s.Try(who, http.MethodPost, pullRoute(number)+"/merge", map[string]string{"Do": "squash"}, nil)
		if err != nil && !strings.Contains(err.Error(), "try again later") {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(2*time.Minute))
	require.NoError(s.t, err)
}

func (gitea) protect(s *Scene, rules forge.Protection) {
	s.Call(Maintainer, http.MethodPost, "/branch_protections", sdk.CreateBranchProtectionOption{RuleName: DefaultBranch,
		EnablePush: true, EnablePushWhitelist: true, PushWhitelistUsernames: []string{Maintainer},
		EnableStatusCheck: len(rules.RequiredChecks) > 0, StatusCheckContexts: rules.RequiredChecks,
		RequiredApprovals: int64(rules.RequiredApprovals), BlockOnOutdatedBranch: rules.UpToDate,
		BlockOnOfficialReviewRequests: rules.CodeOwners}, nil)
}

func (gitea) block(s *Scene, number int, other *Scene, blocker int) {
	s.Call(Maintainer, http.MethodPost, issueRoute(number)+"/dependencies", struct {
		Owner string `json:"owner"`
		Repo  string `json:"repo"`
		Index int    `json:"index"`
	}{owner, path.Base(other.Name), blocker}, nil)
}

func (gitea) fork(s *Scene) { s.Call(Outsider, http.MethodPost, "/forks", struct{}{}, nil) }
