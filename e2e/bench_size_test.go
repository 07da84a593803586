package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/gitrepo"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func BenchmarkServeReady(b *testing.B) {
	const starts = 5
	w := newWorld(b, scene.GitHub(b), nil, scripted.Agent{}, "")
	w.configure(w.settings("") + "temporal: {listen: '127.0.0.1:0', ui_listen: '127.0.0.1:0'}\n")
	var times []time.Duration
	for range 1 + starts {
		var p *process
		times = append(times, timed(func() {
			for p = w.start("serve"); !p.exited() && !strings.Contains(p.stderr.String(), " ready "); {
				time.Sleep(5 * time.Millisecond)
			}
		}))
		require.Zero(b, p.stop(), p.stderr.String())
	}
	addFigure("serve ready", max(times[0].Seconds(), median(times[1:])), 2, " s", "%.2f s at first, then a median of %.2f s", times[0].Seconds(), median(times[1:]))
}

// BenchmarkGigabyteLogs has the second of two issues print a gigabyte from its builder, and another from its gate.
func BenchmarkGigabyteLogs(b *testing.B) {
	const flood = `{ yes 'a line of output, as a test runner or an agent prints it' | head -c 500000000; yes 'x' | tr -d '\n' | head -c 500000000; }`
	w := newBench(b, scene.GitHub(b),
		scripted.Agent{Builder: `echo done >"issue-$ISSUE.txt"; if prompt_has Flood; then touch flood; ` + flood + `; fi`},
		"gates: [{name: test, run: "+quoted("if test -e flood; then "+flood+"; fi")+"}]", "")
	w.await(file(w.repo, "Add a note", "").id, pipeline.StageMerged)
	before := w.serving.usage()
	w.await(file(w.repo, "Flood", "").id, pipeline.StageMerged)
	peak := w.serving.usage().peakMB
	addFigure("more memory for a 1 GB transcript and a 1 GB gate log", peak-before.residentMB, 50, " MB", "from %.0f MB to a peak of %.0f MB", before.residentMB, peak)
}

// BenchmarkWaitingIssues takes a few issues to their approval, and starts the rest as if they had just continued as new.
func BenchmarkWaitingIssues(b *testing.B) {
	const count, sweep, tries = 10_000, 10 * time.Minute, 9
	w := newBench(b, scene.GitHub(b), scripted.Agent{}, plainBench+"require_approval: [merge]", "")
	issues := open(w.repo, tries)
	label(w.repo, issues...)
	w.awaitEntries(pipeline.StageAwaitingReview, tries)
	c := w.temporal()
	for number := 1000; number < 1000+count-tries; number++ {
		state := pipeline.New(pipeline.IssueID{Repo: w.repo.Name, Number: number}, fmt.Sprint("run-", number), 0, time.Now())
		state.Stale = false
		// One that delivers a branch writes nothing on the forge.
		state.Apply(time.Now(), pipeline.Observed{
			Policy: &pipeline.Policy{Digest: "policy", Deliver: true}, Text: &pipeline.IssueText{Title: "Add a note to the manual"},
			Doubt: "an outsider may have edited the issue after it was labelled; read it as it is now",
		})
		require.NoError(b, c.Start(b.Context(), protocol.IssueInput{Repo: w.repo.Name, Number: number, State: &state}))
		if number%100 == 0 {
			w.awaitEntries(pipeline.StageReviewRequired, number-1000)
		}
	}
	w.awaitEntries(pipeline.StageReviewRequired, count-tries)
	time.Sleep(time.Minute)

	before := w.serving.usage()
	time.Sleep(sweep)
	after := w.serving.usage()
	var status, list, version []time.Duration
	for try := range tries {
		// Each has a whole history, and has long since left the caches.
		status = append(status, timed(func() { w.run("status", issues[try].id) }))
		version = append(version, timed(func() { w.run("version") }))
		list = append(list, timed(func() { require.Greater(b, strings.Count(w.run("list"), "\n"), count) }))
	}
	addFigure("10,000 waiting issues: private memory", after.privateMB, 600, " MB", "%.0f MB resident, with the mapped program", after.residentMB)
	addFigure("  processor", 100*(after.cpuSeconds-before.cpuSeconds)/sweep.Seconds(), 5, "% of a core", "over ten minutes")
	addFigure("  drover status", 1000*median(status), 100, " ms", "median of %d; drover version takes %.0f ms", tries, 1000*median(version))
	addFigure("  drover list", median(list), 1, " s", "median of %d", tries)
}

func BenchmarkWorkspace(b *testing.B) {
	goroot, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	require.NoError(b, err)
	origin := gitrepo.New(b, nil)
	origin.Git("--work-tree", filepath.Join(strings.TrimSpace(string(goroot)), "src"), "add", "--all", "--force")
	origin.Git("commit", "--quiet", "--message", "Go")
	files := 1 + strings.Count(origin.Git("ls-files"), "\n")
	ours, clone := timeWorkspace(b, origin, 7)
	addFigure("a workspace of Go's source, against git clone --shared", ours/clone, 1.2, "×", "%.2f s and %.2f s for %d files", ours, clone, files)

	tree := origin.Git("write-tree")
	origin.Git("read-tree", "--empty")
	for n := range 10 {
		origin.Git("read-tree", fmt.Sprintf("--prefix=copy%d/", n), tree)
	}
	origin.Git("commit", "--quiet", "--message", "Ten times")
	large, clone := timeWorkspace(b, origin, 3)
	addFigure("  the same at ten times the size", large/clone, 1.2, "×", "%.1f s and %.1f s: %.1f times as long", large, clone, large/ours)
}

// timeWorkspace gives the median seconds of a step's workspace and of git's clone, which take turns.
func timeWorkspace(b *testing.B, origin *gitrepo.Repo, rounds int) (ours, clone float64) {
	origin.Git("repack", "-adq")
	ctx, root := b.Context(), b.TempDir()
	mirror, err := git.OpenMirror(filepath.Join(root, "mirrors"), origin.Dir, git.At(origin.Dir))
	require.NoError(b, err)
	base, err := mirror.Fetch(ctx, "main")
	require.NoError(b, err)
	var workspaces, clones []time.Duration
	for range rounds {
		dir := filepath.Join(root, "files")
		clones = append(clones, timed(func() { gitrepo.At(b, root).Git("clone", "--quiet", "--shared", origin.Dir, dir) }))
		require.NoError(b, os.RemoveAll(dir))
		workspaces = append(workspaces, timed(func() {
			repo, err := mirror.NewRepo(ctx, root, base)
			require.NoError(b, err)
			change, err := repo.Unchanged(ctx, base)
			require.NoError(b, err)
			_, err = repo.NewWorkspace(ctx, change, git.WorkspaceOptions{Dir: dir})
			require.NoError(b, err)
			require.NoError(b, repo.Close())
		}))
		require.NoError(b, os.RemoveAll(dir))
	}
	return median(workspaces), median(clones)
}
