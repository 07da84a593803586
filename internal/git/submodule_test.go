package git

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func withSubmodule(t *testing.T, path string, sub *gitrepo.Repo) *gitrepo.Repo {
	repo := gitrepo.New(t, nil)
	repo.Git("submodule", "add", "../"+filepath.Base(sub.Dir), path)
	repo.Commit("Add a submodule", nil)
	return repo
}

func TestSubmodulesHoldContentAndKeepTheirPointers(t *testing.T) {
	t.Parallel()
	inner := gitrepo.New(t, files{"x": "pinned"})
	origin := withSubmodule(t, "vendor/lib", withSubmodule(t, "inner", inner))
	origin.Git("submodule", "update", "--init", "--recursive")
	inner.Commit("Moves on", files{"x": "newer"})

	for name, remote := range map[string]RemoteFunc{"forge": served(serve(t, nil), origin, testToken), "checkout": At(origin.Dir)} {
		w := newWorker(t, remote)
		start := w.fetch("main")
		require.NoError(t, w.repo.CheckSupport(t.Context(), start.Base), name)
		workspace, agent := w.open(start)
		assert.Equal(t, "pinned", agent.Read("vendor/lib/inner/x"), name)
		assert.Empty(t, agent.Git("status", "--porcelain"), name)
		assert.Equal(t, Snapshot{Tree: start.Tree}, w.snapshot(workspace), name)

		agent.Git("init", "vendor/lib")
		gitrepo.At(t, agent.Path("vendor/lib")).Commit("Moved", files{"inner/x": "edited"})
		assert.Equal(t, Snapshot{Tree: start.Tree, Ignored: []string{"vendor/lib/inner/x"}}, w.snapshot(workspace), name)

		agent.Remove("vendor")
		assert.Equal(t, Snapshot{Tree: start.Tree, Ignored: []string{"vendor/lib/"}}, w.snapshot(workspace), name)
	}
}

func TestSubmodulesStayOnTheRemotesHost(t *testing.T) {
	t.Parallel()
	parent := Remote{URL: "https://forge.example/acme/api.git"}
	for url, want := range map[string]string{
		"../lib.git":                           "https://forge.example/acme/lib.git",
		"../../other/lib":                      "https://forge.example/other/lib",
		"git@forge.example:acme/lib.git":       "https://forge.example/acme/lib.git",
		"ssh://git@FORGE.example:22/acme/lib":  "https://forge.example/acme/lib",
		"http://forge.example:8080/acme/lib":   "https://forge.example/acme/lib",
		"https://elsewhere.example/acme/lib":   "",
		"https://forge.example@else.example/x": "",
		"file:///srv/lib":                      "",
		"/srv/lib":                             "",
		"":                                     "",
	} {
		got, err := submodule{path: "lib", url: url}.locate(parent)
		assert.Equal(t, want, got, url)
		if want == "" {
			assert.ErrorIs(t, err, ErrUnsupported, url)
		}
	}
}

func TestCheckSupportSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	check := func(remote RemoteFunc) error {
		w := newWorker(t, remote)
		return w.repo.CheckSupport(t.Context(), w.fetch("main").Base)
	}
	lfs := gitrepo.New(t, files{"art/.gitattributes": "*.psd filter=lfs diff=lfs -text\n"})
	require.NoError(t, check(At(lfs.Dir)), "no file is in LFS yet")
	lfs.Commit("Art", files{"art/logo.psd": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n"})
	err := check(At(lfs.Dir))
	require.ErrorIs(t, err, ErrUnsupported)
	assert.ErrorContains(t, err, `Git LFS, among them "art/logo.psd"`)

	lib := gitrepo.New(t, nil)
	origin := withSubmodule(t, "lib", lib)
	origin.Git("submodule", "deinit", "lib")
	assert.ErrorContains(t, check(At(origin.Dir)), "git submodule update --init")

	lib.Remove(".git")
	forge := served(serve(t, nil), origin, testToken)
	err = check(forge)
	require.ErrorIs(t, err, ErrUnsupported)
	assert.ErrorContains(t, err, "submodule lib is out of reach")

	origin.Git("config", "-f", gitmodules, "submodule.lib.update", "none")
	origin.Commit("Do without", nil)
	assert.NoError(t, check(forge))
}
