package git

import (
	"context"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

type files = gitrepo.Files

// worker is one machine's view of a remote.
type worker struct {
	t      testing.TB
	mirror *Mirror
	repo   *Repo
}

func newWorker(t testing.TB, remote RemoteFunc) worker {
	t.Helper()
	mirror, err := OpenMirror(filepath.Join(t.TempDir(), "data: é"), "acme/api", remote)
	require.NoError(t, err)
	repo, err := mirror.NewRepo(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, repo.Close()) })
	return worker{t: t, mirror: mirror, repo: repo}
}

func (w worker) fetch(branch string) Change {
	w.t.Helper()
	base, err := w.mirror.Fetch(w.t.Context(), branch)
	require.NoError(w.t, err)
	change, err := w.repo.Unchanged(w.t.Context(), base)
	require.NoError(w.t, err)
	return change
}

// open returns a workspace, and the agent's hands in it.
func (w worker) open(change Change) (*Workspace, *gitrepo.Repo) {
	w.t.Helper()
	workspace, err := w.repo.NewWorkspace(w.t.Context(), change, WorkspaceOptions{Dir: w.t.TempDir()})
	require.NoError(w.t, err)
	return workspace, gitrepo.At(w.t, workspace.Dir())
}

func (w worker) snapshot(workspace *Workspace) Snapshot {
	w.t.Helper()
	snapshot, err := workspace.Snapshot(w.t.Context())
	require.NoError(w.t, err)
	return snapshot
}

func (w worker) edited(change Change, edits files) Change {
	w.t.Helper()
	workspace, agent := w.open(change)
	agent.Write(edits)
	change.Tree = w.snapshot(workspace).Tree
	return change
}

func (w worker) commit(change Change) Hash {
	w.t.Helper()
	commit, err := w.repo.Commit(w.t.Context(), commitOf(change))
	require.NoError(w.t, err)
	return commit
}

func commitOf(change Change) NewCommit {
	return NewCommit{Tree: change.Tree, Parents: change.Parents, Message: "Fix it", Author: Identity{"Bot", "bot@example.com"}, Time: time.Unix(1e9, 0)}
}

func (w worker) changed(from, to Hash) map[string]Status {
	w.t.Helper()
	changes, err := w.repo.Changed(w.t.Context(), from, to)
	require.NoError(w.t, err)
	statuses := map[string]Status{}
	for _, change := range changes {
		statuses[change.Path] = change.Status
	}
	return statuses
}

func (w worker) read(tree Hash, path string) string {
	w.t.Helper()
	file, err := w.repo.ReadFile(w.t.Context(), tree, path, 1<<20)
	require.NoError(w.t, err)
	return string(file.Content)
}

const testToken = "Basic c2VzYW1l"

// serve puts the test's repositories behind git's own HTTP
// backend, for those who hold testToken.
func serve(t *testing.T, wrap func(http.Handler) http.Handler) *httptest.Server {
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	var backend http.Handler = &cgi.Handler{
		Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(t.TempDir()), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot"},
	}
	if wrap != nil {
		backend = wrap(backend)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != testToken {
			http.Error(w, "bad credentials: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func served(server *httptest.Server, origin *gitrepo.Repo, token string) RemoteFunc {
	return func(context.Context) (Remote, error) {
		return Remote{URL: server.URL + "/" + filepath.Base(origin.Dir), AuthHeader: "Authorization: " + token}, nil
	}
}
