package git

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

func TestContentLandsExactly(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{
		"crlf.txt": "a\r\nb\r\n", "lf.txt": "$Id$\n", "run": "x", "gone": "x", "moved": "some long content\n",
		"file": "y", "dir/a": "z", "linked/a": "w", "tracked.log": "1", "pipe": "p",
	})
	origin.Git("update-index", "--add", "--cacheinfo", "100644,"+writeBlob(origin, "*.txt text eol=crlf ident\n")+",.gitattributes")
	origin.Git("commit", "-m", "Attributes")
	w := newWorker(t, At(origin.Dir))
	start := w.fetch("main")
	workspace, agent := w.open(start)
	assert.Equal(t, "$Id$\n", agent.Read("lf.txt"))
	assert.Equal(t, start.Tree, w.snapshot(workspace).Tree)

	outside := gitrepo.At(t, t.TempDir())
	outside.Write(files{"a/private": "not to be read"})
	require.NoError(t, os.Rename(agent.Path("moved"), agent.Path("déjà vu")))
	require.NoError(t, os.Chmod(agent.Path("run"), 0o755))
	agent.Remove("gone", "file", "dir", "linked", "pipe")
	agent.Link("linked", outside.Dir)
	require.NoError(t, syscall.Mkfifo(agent.Path("pipe"), 0o600))
	agent.Write(files{"new.txt": "c\r\n", "bin": "\x00\xff", "file/in": "1", "dir": "2", "tracked.log": "2", "new.log": "", ".gitignore": "*.log\n"})
	snapshot := w.snapshot(workspace)

	assert.Equal(t, map[string]Status{
		"run": Modified, "tracked.log": Modified, "déjà vu": Renamed,
		"gone": Deleted, "file": Deleted, "dir/a": Deleted, "linked/a": Deleted, "pipe": Deleted,
		"new.txt": Added, "bin": Added, "file/in": Added, "dir": Added, "linked": Added, ".gitignore": Added,
	}, w.changed(start.Tree, snapshot.Tree))
	assert.Equal(t, []string{"new.log"}, snapshot.Ignored)
	assert.Equal(t, "c\r\n", w.read(snapshot.Tree, "new.txt"))

	start.Tree = snapshot.Tree
	other := newWorker(t, At(origin.Dir))
	_, resumed := other.open(other.receive(w, start))
	assert.Empty(t, resumed.Git("status", "--porcelain"))
	assert.Contains(t, resumed.Git("diff", "--summary", "base"), "mode change 100644 => 100755 run")
	target, err := os.Readlink(resumed.Path("linked"))
	require.NoError(t, err)
	assert.Equal(t, outside.Dir, target)
}

func writeBlob(repo *gitrepo.Repo, content string) string {
	repo.Write(files{".git/blob": content})
	return repo.Git("hash-object", "-w", ".git/blob")
}

func TestOnlyTheFilesCount(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1", "lib/b": "1", "swap": "file"})
	w := newWorker(t, At(origin.Dir))
	start := w.fetch("main")
	marker := filepath.Join(t.TempDir(), "ran")
	plant := "#!/bin/sh\ntouch " + marker + "\n"
	edits := files{"a": "2", "new/deep/c": "3", "swap/d": "4", ".gitattributes": "* filter=planted\n"}
	var want Hash
	for _, habit := range []func(*gitrepo.Repo){
		func(*gitrepo.Repo) {},
		func(agent *gitrepo.Repo) { agent.Git("switch", "-c", "mine"); agent.Commit("Mine", nil) },
		func(agent *gitrepo.Repo) { agent.Remove(".git") },
		func(agent *gitrepo.Repo) {
			agent.Write(files{".git/hooks/post-index-change": plant, ".git/info/exclude": "new\n"})
			agent.Git("config", "core.fsmonitor", agent.Path(".git/hooks/post-index-change"))
			agent.Git("config", "filter.planted.clean", agent.Path(".git/hooks/post-index-change"))
		},
		func(agent *gitrepo.Repo) {
			for _, dir := range []string{"new/deep", "new", "lib", "swap"} {
				agent.Git("init", dir)
			}
			gitrepo.At(t, agent.Path("swap")).Commit("Nested", nil)
		},
	} {
		workspace, agent := w.open(start)
		agent.Remove("swap")
		agent.Write(edits)
		habit(agent)
		tree := w.snapshot(workspace).Tree
		if want == "" {
			want = tree
			require.Len(t, w.changed(start.Tree, tree), 5)
		}
		assert.Empty(t, w.changed(want, tree))
	}
	assert.NoFileExists(t, marker)
}

func TestTheUsersGitSetupIsOff(t *testing.T) {
	origin := gitrepo.New(t, files{"a": "1\n"})
	home := gitrepo.At(t, t.TempDir())
	home.Write(files{".gitconfig": "[broken", ".config/git/ignore": "new\n"})
	t.Setenv("HOME", home.Dir)
	t.Setenv("GIT_INDEX_FILE", home.Path("absent/index"))
	w := newWorker(t, At(origin.Dir))

	assert.Equal(t, "1", w.read(w.edited(w.fetch("main"), files{"new": "1"}).Tree, "new"))
}

func TestSetupIsSubtracted(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"lock": "1", "both": "1", "removed": "1", ".gitignore": "cache/\n*.log\n"})
	w := newWorker(t, At(origin.Dir))
	start := w.fetch("main")
	workspace, agent := w.open(start)
	agent.Write(files{"lock": "setup", "both": "setup", "gen/left": "setup", "gen/edited": "setup", "gen/tidied": "setup", "cache/x": ""})
	agent.Git("init", "gen")
	agent.Link("gen/link", "left")
	agent.Remove("removed")
	require.NoError(t, workspace.MarkSetup(t.Context()))
	assert.Equal(t, Snapshot{Tree: start.Tree, Ignored: []string{}}, w.snapshot(workspace))

	agent.Write(files{"both": "agent", "gen/edited": "agent", "copy": "setup", "notes.log": "", "cache/y": ""})
	agent.Remove("gen/tidied")
	snapshot := w.snapshot(workspace)

	assert.Equal(t, map[string]Status{"both": Modified, "gen/edited": Added, "copy": Added}, w.changed(start.Tree, snapshot.Tree))
	assert.Equal(t, "setup", w.read(snapshot.Tree, "copy"))
	assert.Equal(t, []string{"notes.log"}, snapshot.Ignored)
}

// Whatever the edits and whenever the checkpoints, a snapshot is what plain git would commit.
func TestSnapshotAgreesWithGit(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a/a": "0", "b": "0"})
	w := newWorker(t, At(origin.Dir))
	start := w.fetch("main")
	paths := rapid.SampledFrom([]string{"a", "a/a", "a/é x", "b", "b/a", "c", ".gitignore"})
	edit := rapid.Custom(func(t *rapid.T) func(*Workspace, *gitrepo.Repo) {
		path, kind := paths.Draw(t, "path"), rapid.IntRange(0, 4).Draw(t, "kind")
		return func(workspace *Workspace, agent *gitrepo.Repo) {
			if info, err := os.Lstat(agent.Path(filepath.Dir(path))); err == nil && !info.IsDir() {
				agent.Remove(filepath.Dir(path))
			}
			agent.Remove(path)
			switch kind {
			case 0:
				w.snapshot(workspace)
			case 1:
				agent.Write(files{path: ""})
				agent.Remove(path)
				agent.Link(path, "a")
			default:
				agent.Write(files{path: []string{"c\n", "1", "#!"}[kind-2]})
			}
		}
	})
	for seed := range 25 {
		workspace, agent := w.open(start)
		for _, apply := range rapid.SliceOfN(edit, 4, 10).Example(seed) {
			apply(workspace, agent)
		}
		tree := w.snapshot(workspace).Tree
		agent.Git("add", "--all")
		require.EqualValues(t, agent.Git("write-tree"), tree, "seed %d", seed)
	}
}

func TestACheckpointDoesNotPinAFileLaterIgnored(t *testing.T) {
	t.Parallel()
	w := newWorker(t, At(gitrepo.New(t, nil).Dir))
	start := w.fetch("main")
	workspace, agent := w.open(start)
	agent.Write(files{"out/binary": "1"})
	w.snapshot(workspace)
	agent.Write(files{".gitignore": "out/\n"})

	assert.Equal(t, map[string]Status{".gitignore": Added}, w.changed(start.Tree, w.snapshot(workspace).Tree))
}

func TestSnapshotWhileFilesComeAndGo(t *testing.T) {
	t.Parallel()
	w := newWorker(t, At(gitrepo.New(t, nil).Dir))
	workspace, agent := w.open(w.fetch("main"))
	agent.Write(files{"work": "kept"})
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
				assert.NoError(t, os.WriteFile(agent.Path("tmp"+strconv.Itoa(i%40)), []byte(strings.Repeat("x", i%5000)), 0o600))
				assert.NoError(t, os.RemoveAll(agent.Path("tmp"+strconv.Itoa((i+20)%40))))
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for range 30 {
		assert.Equal(t, "kept", w.read(w.snapshot(workspace).Tree, "work"))
	}
}

func TestAHugeChangeIsRefusedUnread(t *testing.T) {
	t.Parallel()
	w := newWorker(t, At(gitrepo.New(t, nil).Dir))
	start := w.fetch("main")
	workspace, agent := w.open(start)
	agent.Write(files{"core": ""})
	require.NoError(t, os.Truncate(agent.Path("core"), MaxChangeBytes+1))

	_, err := workspace.Snapshot(t.Context())
	require.ErrorIs(t, err, ErrTooLarge)
	require.ErrorContains(t, err, `"core"`)

	agent.Remove("core")
	assert.Equal(t, start.Tree, w.snapshot(workspace).Tree)
}

func TestTheAgentBorrowsObjectsWhereTheSandboxShowsThem(t *testing.T) {
	t.Parallel()
	w := newWorker(t, At(gitrepo.New(t, files{"a": "1"}).Dir))
	change := w.edited(w.fetch("main"), files{"a": "2"})
	mounts := gitrepo.At(t, t.TempDir())
	agent := gitrepo.At(t, t.TempDir())
	_, err := w.repo.NewWorkspace(t.Context(), change, WorkspaceOptions{Dir: agent.Dir, ObjectDirs: []string{mounts.Path("0"), mounts.Path("1")}})
	require.NoError(t, err)
	for i, dir := range w.repo.ObjectDirs() {
		require.NoError(t, os.Rename(dir, mounts.Path(strconv.Itoa(i))))
	}

	assert.Equal(t, "1", agent.Git("show", "base:a"))
	assert.Equal(t, "2", agent.Git("show", "HEAD:a"))
}
