package git

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func TestPushNeverOverwrites(t *testing.T) {
	t.Parallel()
	const branch = "drover/42"
	origin := gitrepo.New(t, files{"a": "1"})
	w := newWorker(t, served(serve(t, nil), origin, testToken))
	start := w.fetch("main")
	push := func(commit, expect Hash) error {
		return w.repo.Push(t.Context(), Push{Commit: commit, Branch: branch, Expect: expect})
	}
	on := func(parent Hash, content string) Hash {
		return w.commit(w.edited(Change{Base: start.Base, Parents: []Hash{parent}, Tree: start.Tree}, files{"a": content}))
	}
	first, rival := on(start.Base, "2"), on(start.Base, "rival")
	second := on(first, "3")

	require.NoError(t, push(first, ""))
	require.NoError(t, push(first, ""), "its own earlier push")
	require.ErrorIs(t, push(rival, ""), ErrLeaseLost)
	require.ErrorIs(t, push(second, ""), ErrLeaseLost, "create-only, even as a fast-forward")
	require.ErrorContains(t, push(rival, first), "never rewrites")
	require.NoError(t, push(second, first))

	origin.Git("switch", branch)
	persons := origin.Commit("A person's work", files{"b": "1"})
	origin.Git("switch", "main")
	require.NoError(t, push(second, first), "its own earlier push, since built on")
	require.ErrorIs(t, push(on(second, "4"), second), ErrLeaseLost)
	assert.Equal(t, persons, origin.Git("rev-parse", branch))

	origin.Git("branch", "-D", branch)
	require.ErrorIs(t, push(second, first), ErrLeaseLost)
}

func TestWhatTheMirrorHoldsIsNotAskedFor(t *testing.T) {
	t.Parallel()
	origin, server := gitrepo.New(t, files{"a": "1"}), serve(t, nil)
	w := newWorker(t, served(server, origin, testToken))
	start := w.fetch("main")
	commit := w.commit(w.edited(start, files{"a": "2"}))
	require.NoError(t, w.repo.Share(t.Context(), commit, start.Base))
	server.Close()

	require.NoError(t, w.mirror.Ensure(t.Context(), commit))
	tip, err := w.mirror.FetchUnlessAt(t.Context(), "main", start.Base)
	require.NoError(t, err)
	assert.Equal(t, start.Base, tip)
	_, err = w.mirror.FetchUnlessAt(t.Context(), "main", commit)
	require.ErrorIs(t, err, ErrUnreachable)
}

func TestPushWhoseReplyIsLostSucceeds(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, nil)
	server := serve(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
				defer w.WriteHeader(http.StatusBadGateway)
				w = httptest.NewRecorder()
			}
			next.ServeHTTP(w, r)
		})
	})
	w := newWorker(t, served(server, origin, testToken))
	commit := w.commit(w.fetch("main"))

	require.NoError(t, w.repo.Push(t.Context(), Push{Commit: commit, Branch: "b"}))
	assert.EqualValues(t, commit, origin.Git("rev-parse", "b"))
}

func TestRefusedPushNamesTheRule(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, nil)
	origin.Write(files{".git/hooks/pre-receive": "#!/bin/sh\necho 'Commits must have verified signatures.' >&2\nexit 1\n"})
	w := newWorker(t, served(serve(t, nil), origin, testToken))

	err := w.repo.Push(t.Context(), Push{Commit: w.commit(w.fetch("main")), Branch: "b"})

	require.ErrorIs(t, err, ErrRefused)
	assert.ErrorContains(t, err, "Commits must have verified signatures.")
}

func TestALocalCheckoutGainsOnlyTheBranch(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1"})
	origin.Git("config", "receive.denyCurrentBranch", "updateInstead")
	hook := "#!/bin/sh\ntouch " + origin.Path("ran") + "\n"
	origin.Write(files{".git/hooks/pre-receive": hook, ".git/hooks/reference-transaction": hook, ".git/hooks/post-update": hook, "draft": "mine"})
	w := newWorker(t, At(origin.Dir))
	change := w.edited(w.fetch("main"), files{"a": "2"})
	commit := w.commit(change)

	require.NoError(t, w.repo.Push(t.Context(), Push{Commit: commit, Branch: "drover/task"}))
	require.ErrorIs(t, w.repo.Push(t.Context(), Push{Commit: commit, Branch: "main", Expect: change.Base}), ErrRefused)
	require.ErrorIs(t, w.repo.Push(t.Context(), Push{Commit: commit, Branch: "drover/task/2"}), ErrRefused)

	assert.Equal(t, "?? draft", origin.Git("status", "--porcelain"))
	assert.Equal(t, "refs/heads/drover/task\nrefs/heads/main", origin.Git("for-each-ref", "--format=%(refname)"))
}
