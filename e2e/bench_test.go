package e2e

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// figure is a row of the table that `make bench` prints.
type figure struct {
	measure     string
	value, most float64
	unit        string
	// detail holds the readings that the value comes from.
	detail string
}

var figures []figure

func addFigure(measure string, value, most float64, unit, detail string, args ...any) {
	figures = append(figures, figure{measure, value, most, unit, fmt.Sprintf(detail, args...)})
}

func printFigures(w io.Writer) {
	if len(figures) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\nMEASURE\tFOUND\tAT MOST\t\tREADINGS")
	for _, f := range figures {
		verdict, decimals := "met", 2
		if f.value > f.most {
			verdict = "MISSED"
		}
		if f.value >= 20 || f.value == float64(int(f.value)) {
			decimals = 0
		}
		_, _ = fmt.Fprintf(table, "%s\t%.*f%s\t%g%s\t%s\t%s\n", f.measure, decimals, f.value, f.unit, f.most, f.unit, verdict, f.detail)
	}
	_ = table.Flush()
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

const (
	benchGate = "test -s README.md"
	// benchSettings put back the defaults that the tests' usual settings replace.
	benchSettings = "reviewers: [{name: correctness}, {name: tests}]\nwebhook_secret_env: HOOK_SECRET\n"
	gateSetting   = "gates: [{name: test, run: " + benchGate + "}]\n"
	plainBench    = "poll: 10s\n" + gateSetting
)

// bench is a world whose drover is serving.
type bench struct {
	*world
	serving *process
}

func newBench(t testing.TB, server *scene.Server, script scripted.Agent, settings, topLevel string) *bench {
	w := newWorld(t, server, nil, script, benchSettings+settings)
	w.configure(w.settings(benchSettings+settings) + topLevel)
	w.env = append(w.env, "HOOK_SECRET="+hookSecret)
	return &bench{w, w.serve()}
}

// hookURL is where the forge's webhooks go.
func (b *bench) hookURL() string { return b.serving.dashboardURL() + "/webhook/" + b.repo.Kind }

// open opens issues without labelling them.
func open(repo *scene.Scene, count int) (issues []ticket) {
	for range count {
		number := repo.OpenIssue(scene.Maintainer, "Add a note", "One line will do.")
		issues = append(issues, ticket{number, fmt.Sprintf("%s#%d", repo.Name, number)})
	}
	return issues
}

func label(repo *scene.Scene, issues ...ticket) {
	for _, issue := range issues {
		repo.Label(scene.Maintainer, issue.number, "drover")
	}
}

// awaitEntries waits until issues have entered a state so many times in all. It reads the log, which costs drover nothing.
func (b *bench) awaitEntries(state pipeline.Stage, total int) {
	b.t.Helper()
	word, seen, read := " state="+string(state)+" ", 0, 0
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		lines := b.serving.stderr.linesFrom(read)
		read += len(lines)
		if found := strings.Count(lines, word); found > 0 {
			seen, deadline = seen+found, time.Now().Add(patience)
		}
		if seen >= total {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "only %d of %d issues reached %s", seen, total, state)
	}
}

// usage is what a process has used so far, without its children. Of what is
// resident, privateMB leaves out the mapped program, which the kernel shares and can drop.
type usage struct{ cpuSeconds, privateMB, residentMB, peakMB float64 }

func (p *process) usage() usage {
	proc, err := procfs.NewProc(p.command.Process.Pid)
	if err != nil {
		parts.Missing(p.t, "Linux's /proc")
	}
	stat, err := proc.Stat()
	require.NoError(p.t, err)
	status, err := proc.NewStatus()
	require.NoError(p.t, err)
	return usage{stat.CPUTime(), float64(status.RssAnon) / 1e6, float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6}
}
