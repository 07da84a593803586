package git

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

	// The two take turns, so that other load on the machine falls on both.
	b.Run("checkout", func(b *testing.B) {
		var clone, ours time.Duration
		for b.Loop() {
			began := time.Now()
			gitrepo.At(b, b.TempDir()).Git("clone", "--quiet", "--shared", origin.Dir, ".")
			clone += time.Since(began)

			began = time.Now()
			repo, err := w.mirror.NewRepo(b.Context(), b.TempDir(), change.Base)
			require.NoError(b, err)
			_, err = repo.NewWorkspace(b.Context(), change, WorkspaceOptions{Dir: b.TempDir()})
			require.NoError(b, err)
			require.NoError(b, repo.Close())
			ours += time.Since(began)
		}
		b.ReportMetric(float64(ours.Nanoseconds())/float64(b.N), "ns/op")
		b.ReportMetric(ours.Seconds()/clone.Seconds(), "x-clone")
	})
	b.Run("snapshot", func(b *testing.B) {
		workspace, agent := w.open(change)
		agent.Write(files{"fmt/print.go": "package fmt\n"})
		for b.Loop() {
			w.snapshot(workspace)
		}
	})
}
