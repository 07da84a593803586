package git

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/giteaserver"
)

func TestAgainstGitea(t *testing.T) {
	t.Parallel()
	server := giteaserver.Start(t)
	post := func(route, body string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/api/v1"+route, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"token " + server.AdminToken}, "Content-Type": {"application/json"}}
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		require.Equal(t, http.StatusCreated, reply.StatusCode, route)
	}
	post("/orgs", `{"username": "acme"}`)
	post("/orgs/acme/repos", `{"name": "api", "private": true, "auto_init": true, "default_branch": "trunk"}`)
	post("/repos/acme/api/branch_protections", `{"rule_name": "trunk"}`)
	remote := func(name, token string) RemoteFunc {
		return func(context.Context) (Remote, error) {
			return Remote{URL: server.URL + "/acme/" + name, AuthHeader: "Basic " + base64.StdEncoding.EncodeToString([]byte("x:"+token))}, nil
		}
	}
	w := newWorker(t, remote("api", server.AdminToken))
	change := w.edited(w.fetch("trunk"), files{"a": "1"})
	commit := w.commit(change)

	require.NoError(t, w.repo.Push(t.Context(), Push{Commit: commit, Branch: "drover/1"}))
	err := w.repo.Push(t.Context(), Push{Commit: commit, Branch: "trunk", Expect: change.Base})
	require.ErrorIs(t, err, ErrRefused)
	assert.ErrorContains(t, err, "protected branch")

	other := newWorker(t, remote("api", server.AdminToken))
	other.receive(w, change)
	assert.ErrorIs(t, other.mirror.Ensure(t.Context(), Hash(strings.Repeat("a", 40))), ErrNoCommit)
	for _, bad := range []RemoteFunc{remote("api", "expired"), remote("absent", server.AdminToken)} {
		_, err = newWorker(t, bad).mirror.Fetch(t.Context(), "trunk")
		assert.ErrorIs(t, err, ErrAuth)
	}
}
