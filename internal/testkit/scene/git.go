package scene

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
)

// Git is a person's clone of a repository. It is safe for concurrent use.
type Git struct {
	t      testing.TB
	remote forge.Remote
	mu     sync.Mutex
	dir    string
}

// NewGit returns a clone that fetches whenever it is used.
func NewGit(t testing.TB, remote forge.Remote) *Git {
	return &Git{t: t, remote: remote, dir: t.TempDir()}
}

func (g *Git) run(args ...string) string {
	g.t.Helper()
	options := []string{"-C", g.dir, "-c", "user.name=" + Maintainer, "-c", "user.email=maintainer@example.test",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "http.extraHeader=" + g.remote.AuthHeader}
	cmd := exec.CommandContext(context.Background(), "git", append(options, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(g.t, err, "git %v: %s", args, complaint.String())
	return string(out)
}

// fetch mirrors the forge's branches, and returns their commits by name.
func (g *Git) fetch() map[string]string {
	g.run("init", "--quiet", "--initial-branch", "unborn")
	g.run("fetch", "--quiet", "--prune", g.remote.URL, "+refs/heads/*:refs/remotes/*")
	branches := map[string]string{}
	for line := range strings.Lines(g.run("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/remotes")) {
		name, sha, _ := strings.Cut(strings.TrimSpace(line), " ")
		branches[name] = sha
	}
	return branches
}

// Branches returns the commit of each branch.
func (g *Git) Branches() map[string]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fetch()
}

// Output runs a git command that reads, such as "show trunk:go.mod" or
// "rev-list trunk". Branches go by their names on the forge.
func (g *Git) Output(args ...string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fetch()
	return g.run(args...)
}

// Checkout returns a new folder with the files of a branch or commit.
func (g *Git) Checkout(revision string) string {
	dir := g.t.TempDir()
	g.Output("worktree", "add", "--quiet", "--detach", dir, revision)
	return dir
}

// Push commits files to a branch and returns the commit. A new branch starts from DefaultBranch.
func (g *Git) Push(branch string, files Files) string {
	g.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	branches := g.fetch()
	if parent := cmp.Or(branches[branch], branches[DefaultBranch]); parent != "" {
		g.run("checkout", "--quiet", "--force", "--detach", parent)
	}
	for name, content := range files {
		path := filepath.Join(g.dir, name)
		require.NoError(g.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(g.t, os.WriteFile(path, []byte(content), 0o644))
	}
	g.run("add", "--all", "--force")
	g.run("commit", "--quiet", "--message", "Change "+strings.Join(slices.Sorted(maps.Keys(files)), ", "))
	g.run("push", "--quiet", g.remote.URL, "HEAD:refs/heads/"+branch)
	return strings.TrimSpace(g.run("rev-parse", "HEAD"))
}
