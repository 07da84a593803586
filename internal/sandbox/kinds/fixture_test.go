package kinds_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/kinds"
	"github.com/drover/drover/internal/testkit/dockerd"
	"github.com/drover/drover/internal/testkit/parts"
)

// patience is long enough for a heavily loaded machine. A passing test never waits it out.
const patience = 2 * time.Minute

// subject is a kind under test, with the settings that a test may change before it opens a sandbox.
type subject struct {
	sandbox.Options
	engine *dockerd.Engine
}

func hostSubject(testing.TB) subject { return subject{Options: sandbox.Options{Kind: sandbox.Host}} }

func bwrapSubject(t testing.TB) subject {
	parts.Program(t, "bwrap")
	return subject{Options: sandbox.Options{Kind: sandbox.Bubblewrap}}
}

func dockerSubject(t testing.TB) subject {
	engine := dockerd.Start(t)
	// The system's libraries also serve a test binary that was built with cgo.
	options := sandbox.Options{Kind: sandbox.Docker, Image: dockerd.Image, DockerHost: engine.Host, Mounts: slices.Clip(dockerd.SystemMounts)}
	return subject{Options: options, engine: engine}
}

type check struct {
	name string
	run  func(*testing.T, subject)
}

func (s subject) verify(t *testing.T, checks ...[]check) {
	for _, c := range slices.Concat(checks...) {
		t.Run(c.name, func(t *testing.T) {
			s := s
			s.DataDir = t.TempDir()
			c.run(t, s)
		})
	}
}

func (s subject) kind(t testing.TB) sandbox.Kind {
	t.Helper()
	kind, err := kinds.Select(t.Context(), s.Options)
	require.NoError(t, err)
	return kind
}

// layout puts an attempt's folders in the data directory, as a worker does.
func (s subject) layout(t testing.TB) sandbox.Layout {
	t.Helper()
	layout := layoutIn(filepath.Join(s.DataDir, fmt.Sprint("attempt-", rand.Uint32())))
	layout.Program = self(t)
	return layout
}

func (s subject) open(t testing.TB, layout sandbox.Layout) sandbox.Sandbox {
	t.Helper()
	box, err := s.kind(t).Open(t.Context(), layout)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return box
}

// leftovers counts the folders and containers of this kind's sandboxes.
func (s subject) leftovers(t testing.TB) int {
	t.Helper()
	folders, err := os.ReadDir(filepath.Join(s.DataDir, "sandboxes", string(s.Kind)))
	require.NoError(t, err)
	if s.engine == nil {
		return len(folders)
	}
	return len(folders) + len(s.engine.Containers(t))
}

func self(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func shell(script string, args ...string) sandbox.Spec {
	return sandbox.Spec{Argv: append([]string{"sh", "-c", script, "sh"}, args...)}
}

func probe(t testing.TB, args ...string) sandbox.Spec {
	return sandbox.Spec{Argv: append([]string{self(t), "probe"}, args...)}
}

func workerArgv(t testing.TB, j job) []string {
	t.Helper()
	encoded, err := json.Marshal(j)
	require.NoError(t, err)
	return probe(t, "worker", string(encoded)).Argv
}

func try(t testing.TB, box sandbox.Sandbox, spec sandbox.Spec) sandbox.Result {
	t.Helper()
	result, err := sandbox.Supervise(t.Context(), box, spec, sandbox.Watch{WallClock: patience})
	require.NoError(t, err, result.Tail)
	return result
}

// output runs a process that must succeed.
func output(t testing.TB, box sandbox.Sandbox, spec sandbox.Spec) string {
	t.Helper()
	result := try(t, box, spec)
	require.Zero(t, result.ExitCode, result.Tail)
	return strings.TrimSpace(result.Tail)
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// nap is an argument for sleep by which a test knows its own processes.
type nap string

func newNap() nap { return nap(fmt.Sprintf("600.%d", rand.Uint32())) }

// strays starts three sleepers that are hard to end: an orphan, one that ignores
// TERM, and one that has left both its session and its environment behind.
func (n nap) strays() string {
	detach := "setsid env -i"
	if runtime.GOOS == "darwin" {
		detach = ""
	}
	return fmt.Sprintf(`(sleep %[1]s &); (trap '' TERM; exec sleep %[1]s) & (%[2]s /bin/sleep %[1]s &); `, n, detach)
}

func (n nap) sleepers() int {
	all, _ := process.Processes()
	count := 0
	for _, p := range all {
		if argv, _ := p.CmdlineSlice(); len(argv) == 2 && argv[1] == string(n) {
			count++
		}
	}
	return count
}

func (n nap) await(t testing.TB, count int) {
	t.Helper()
	require.Eventually(t, func() bool { return n.sleepers() == count }, patience, 20*time.Millisecond, "want %d sleepers", count)
}
