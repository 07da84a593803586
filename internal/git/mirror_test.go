package git

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func TestFetchFollowsTheRemote(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1"})
	w := newWorker(t, served(serve(t, nil), origin, testToken))
	first := w.fetch("main").Base
	assert.EqualValues(t, origin.Head(), first)

	origin.Git("commit", "--amend", "-m", "Rewritten")
	assert.EqualValues(t, origin.Head(), w.fetch("main").Base)

	origin.Git("branch", "drover")
	w.fetch("drover")
	origin.Git("branch", "-m", "drover", "drover/42")
	origin.Git("update-ref", "refs/pull/7/head", string(first))
	assert.EqualValues(t, origin.Head(), w.fetch("drover/42").Base)
	pull, err := w.mirror.FetchRef(t.Context(), "refs/pull/7/head")
	require.NoError(t, err)
	assert.Equal(t, first, pull)

	branches, err := w.mirror.RemoteBranches(t.Context(), "drover/")
	require.NoError(t, err)
	assert.Equal(t, map[string]Hash{"drover/42": Hash(origin.Head())}, branches)

	_, err = w.mirror.Fetch(t.Context(), "drover")
	require.ErrorIs(t, err, ErrNoBranch)
	_, err = w.mirror.Fetch(t.Context(), "main:refs/heads/x")
	require.ErrorContains(t, err, "not a valid name")
}

func TestEnsureFetchesOnlyWhatIsAbsent(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string]func(http.Handler) http.Handler{
		"any commit on request": nil,
		"only what a ref names": func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r.Header.Del("Git-Protocol")
				next.ServeHTTP(w, r)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			origin := gitrepo.New(t, files{"a": "1"})
			old := Hash(origin.Head())
			origin.Commit("More", files{"a": "2"})
			server := serve(t, wrap)
			w := newWorker(t, served(server, origin, testToken))

			require.NoError(t, w.mirror.Ensure(t.Context(), old))
			require.ErrorIs(t, w.mirror.Ensure(t.Context(), Hash(strings.Repeat("a", 40))), ErrNoCommit)
			server.Close()
			require.NoError(t, w.mirror.Ensure(t.Context(), old))
			assert.Equal(t, "1", w.read(old, "a"))
		})
	}
}

func TestRemoteFailuresAreTyped(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, nil)
	answering := func(status int) RemoteFunc {
		return served(serve(t, func(http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				http.Error(w, "you sent "+r.Header.Get("Authorization"), status)
			})
		}), origin, testToken)
	}
	hangingUp := serve(t, func(http.Handler) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	})
	for name, tc := range map[string]struct {
		remote RemoteFunc
		want   error
	}{
		"wrong token":    {served(serve(t, nil), origin, testToken+"x"), ErrAuth},
		"broken token":   {served(serve(t, nil), origin, testToken+"\nX: y"), ErrAuth},
		"forbidden":      {answering(http.StatusForbidden), ErrAuth},
		"hidden":         {answering(http.StatusNotFound), ErrAuth},
		"no such folder": {At(origin.Path("absent")), ErrAuth},
		"bad gateway":    {answering(http.StatusBadGateway), ErrUnreachable},
		"rate limit":     {answering(http.StatusTooManyRequests), ErrUnreachable},
		"hangs up":       {served(hangingUp, origin, testToken), ErrUnreachable},
	} {
		_, err := newWorker(t, tc.remote).mirror.Fetch(t.Context(), "main")
		require.ErrorIs(t, err, tc.want, name)
		assert.NotContains(t, err.Error(), strings.TrimPrefix(testToken, "Basic "), name)
	}
}

func TestMirrorHeals(t *testing.T) {
	t.Parallel()
	ref := fetchedRefs + digest("refs/heads/main")
	overwritePack := func(extension string, edit func([]byte) []byte) func(*Mirror, *gitrepo.Repo) {
		return func(m *Mirror, dir *gitrepo.Repo) {
			name := "objects/pack/" + filepath.Base(m.packs()[0]) + extension
			content := edit([]byte(dir.Read(name)))
			dir.Remove(name)
			dir.Write(files{name: string(content)})
		}
	}
	for name, damage := range map[string]func(*Mirror, *gitrepo.Repo){
		"stale lock":   func(_ *Mirror, dir *gitrepo.Repo) { dir.Write(files{ref + ".lock": ""}) },
		"empty ref":    func(_ *Mirror, dir *gitrepo.Repo) { dir.Write(files{ref: ""}) },
		"half made":    func(_ *Mirror, dir *gitrepo.Repo) { dir.Remove("HEAD", "refs"); dir.Write(files{"config": "[co"}) },
		"objects gone": func(_ *Mirror, dir *gitrepo.Repo) { dir.Remove("objects") },
		"all gone":     func(_ *Mirror, dir *gitrepo.Repo) { dir.Remove(".") },
		"short pack":   overwritePack(".pack", func(b []byte) []byte { return b[:len(b)/2] }),
		"empty index":  overwritePack(".idx", func([]byte) []byte { return nil }),
		"flipped blob": overwritePack(".pack", func(b []byte) []byte { b[len(b)-30] ^= 0xff; return b }),
	} {
		t.Run(name, func(t *testing.T) {
			origin := gitrepo.New(t, files{"a": "kept as it was"})
			w := newWorker(t, At(origin.Dir))
			w.fetch("main")
			damage(w.mirror, gitrepo.At(t, w.mirror.dir))
			origin.Commit("More", files{"b": "2"})

			_, agent := w.open(w.fetch("main"))

			assert.Equal(t, "kept as it was", agent.Read("a"))
			assert.Equal(t, origin.Head(), agent.Head())
			agent.Git("fsck", "--no-dangling") // fails the test if any damage is left
		})
	}
}

func TestCompactionSparesBorrowers(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1"})
	origin.Git("switch", "-c", "old")
	origin.Commit("Old", files{"a": "borrowed"})
	origin.Git("switch", "main")
	w := newWorker(t, At(origin.Dir))
	old := w.fetch("old").Base
	longAgo := time.Now().Add(-2 * refLifetime)
	require.NoError(t, os.Chtimes(filepath.Join(w.mirror.dir, fetchedRefs, digest("refs/heads/old")), longAgo, longAgo))
	pileUpAndFetch := func() {
		pack := w.mirror.packs()[0]
		for i := range maxPacks {
			require.NoError(t, os.Link(pack+".pack", pack+strconv.Itoa(i)+".pack"))
			require.NoError(t, os.Link(pack+".idx", pack+strconv.Itoa(i)+".idx"))
		}
		_, err := w.mirror.Fetch(t.Context(), "main")
		require.NoError(t, err)
		require.LessOrEqual(t, len(w.mirror.packs()), 2)
	}
	w.fetch("main")

	pileUpAndFetch()
	assert.True(t, w.mirror.has(t.Context(), old), "dropped from under a borrower")

	require.NoError(t, w.repo.Close())
	pileUpAndFetch()
	assert.False(t, w.mirror.has(t.Context(), old), "kept though nothing needs it")
}

func TestManyWorkersShareAMirror(t *testing.T) {
	t.Parallel()
	origin, root := gitrepo.New(t, files{"a": "1"}), t.TempDir()
	head := origin.Head()
	var group errgroup.Group
	for range 12 {
		group.Go(func() error {
			mirror, err := OpenMirror(root, "acme/api", At(origin.Dir))
			if err != nil {
				return err
			}
			commit, err := mirror.Fetch(t.Context(), "main")
			assert.EqualValues(t, head, commit)
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestShallowCheckoutAsRemote(t *testing.T) {
	t.Parallel()
	full := gitrepo.New(t, files{"a": "1"})
	full.Commit("More", files{"a": "2"})
	origin := gitrepo.At(t, t.TempDir())
	origin.Git("clone", "--depth=1", "file://"+full.Dir, ".")
	w, other := newWorker(t, At(origin.Dir)), newWorker(t, At(origin.Dir))

	change := other.receive(w, w.edited(w.fetch("main"), files{"a": "3"}))
	_, agent := other.open(change)
	assert.Equal(t, "Work so far\nMore", agent.Git("log", "--format=%s"))
	require.NoError(t, other.repo.Push(t.Context(), Push{Commit: other.commit(change), Branch: "drover/1"}))
	assert.Equal(t, "3", origin.Git("show", "drover/1:a"))
}

func TestACancelledFetchEndsAndFreesTheMirror(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := serve(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil {
				next.ServeHTTP(w, r)
				return
			}
			cancel()
			<-r.Context().Done() // until git's HTTP helper is gone too
		})
	})
	origin := gitrepo.New(t, nil)
	w := newWorker(t, served(server, origin, testToken))

	_, err := w.mirror.Fetch(ctx, "main")

	require.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, origin.Head(), w.fetch("main").Base)
}
