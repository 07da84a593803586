// Package gitrepo builds small git repositories for tests.
package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files maps slash-separated paths to content.
type Files map[string]string

// Repo is a folder in which a test writes files and runs git as a person would.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a checkout on the branch main, whose one commit holds the files.
func New(t testing.TB, files Files) *Repo {
	t.Helper()
	r := At(t, t.TempDir())
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	r.Commit("Start", files)
	return r
}

// At wraps a folder that exists.
func At(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Git runs git, free of the machine's config, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", append([]string{"-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(r.t, err, "git %s: %s", strings.Join(args, " "), &stderr)
	return strings.TrimSpace(string(out))
}

// Path returns where a file of the repository is.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, name) }

// Write writes files, making their folders. Those that start with #! are executable.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(r.t, os.MkdirAll(filepath.Dir(r.Path(name)), 0o755))
		require.NoError(r.t, os.WriteFile(r.Path(name), []byte(content), mode))
	}
}

// Read returns a file's content.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(r.Path(name))
	require.NoError(r.t, err)
	return string(content)
}

// Remove deletes files and folders.
func (r *Repo) Remove(names ...string) {
	r.t.Helper()
	for _, name := range names {
		require.NoError(r.t, os.RemoveAll(r.Path(name)))
	}
}

// Link makes a symbolic link.
func (r *Repo) Link(name, target string) {
	r.t.Helper()
	require.NoError(r.t, os.Symlink(target, r.Path(name)))
}

// Commit writes the files, commits all that is in the folder, ignored or not,
// and returns the commit.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Head()
}

// Head returns the commit that is checked out.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}
