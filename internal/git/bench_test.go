package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
)

// BenchmarkWorkspace sets a step's workspace against git clone --shared, on Go's own source.
func BenchmarkWorkspace(b *testing.B) {
	goroot, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	require.NoError(b, err)
	origin := gitrepo.New(b, nil)
	origin.Git("--work-tree", filepath.Join(strings.TrimSpace(string(goroot)), "src"), "add", "--all", "--force")
	origin.Git("commit", "--quiet", "--message", "Go")
	origin.Git("repack", "-adq")
	w := newWorker(b, At(origin.Dir))
	change := w.fetch("main")
	inFreshFolder := func(fill func(b *testing.B, dir string)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				dir := b.TempDir()
				fill(b, dir)
				b.StopTimer()
				require.NoError(b, os.RemoveAll(dir))
				b.StartTimer()
			}
		}
	}

	b.Run("clone-shared", inFreshFolder(func(b *testing.B, dir string) {
		gitrepo.At(b, dir).Git("clone", "--quiet", "--shared", origin.Dir, ".")
	}))
	b.Run("drover", inFreshFolder(func(b *testing.B, dir string) {
		repo, err := w.mirror.NewRepo(b.Context(), dir, change.Base)
		require.NoError(b, err)
		_, err = repo.NewWorkspace(b.Context(), change, WorkspaceOptions{Dir: filepath.Join(dir, "work")})
		require.NoError(b, err)
		require.NoError(b, repo.Close())
	}))
	b.Run("snapshot", func(b *testing.B) {
		workspace, agent := w.open(change)
		agent.Write(files{"fmt/print.go": "package fmt\n"})
		for b.Loop() {
			w.snapshot(workspace)
		}
	})
}
