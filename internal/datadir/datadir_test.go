package datadir

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const childEnv = "DATADIR_TEST_HOST"

// TestMain doubles as a host in another process, for tests to kill.
func TestMain(m *testing.M) {
	path := os.Getenv(childEnv)
	if path == "" {
		os.Exit(m.Run())
	}
	if err := hostUntilStdinCloses(path); err != nil {
		fmt.Println(err)
	}
}

func hostUntilStdinCloses(path string) error {
	d, err := Open(path)
	if err != nil {
		return err
	}
	h, err := d.TryHost()
	if err != nil {
		return err
	}
	if err := h.Publish(HostInfo{Command: "child"}); err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return h.Release()
}

func open(t *testing.T) *Dir {
	d, err := Open(filepath.Join(t.TempDir(), "a", "data"))
	require.NoError(t, err)
	return d
}

func TestOpenCreatesPrivateDirectories(t *testing.T) {
	d := open(t)
	for _, path := range []string{d.Root(), filepath.Dir(d.TemporalDB()), d.Artifacts(), d.Mirrors(), d.Work(), d.Caches(), d.LocalForges()} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), info.Mode().Perm(), path)
	}
}

func TestOpenJudgesWhatItFinds(t *testing.T) {
	for _, c := range []struct {
		file, content string
		want          error
	}{
		{"notes.txt", "mine", ErrForeign},
		{stampFile, `{"indent": 2}`, ErrForeign},
		{stampFile, `{"drover_format": 2}`, ErrNewerFormat},
		{"." + stampFile + "123", "left by a kill", nil},
		{".DS_Store", "", nil},
	} {
		root := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(root, c.file), []byte(c.content), 0o600))
		_, err := Open(root)
		require.ErrorIs(t, err, c.want, c.file)
		if c.want != nil {
			entries, _ := os.ReadDir(root)
			require.Len(t, entries, 1, "a refused directory is left alone")
		}
	}
}

func TestRacingOpensAllSucceed(t *testing.T) {
	root := filepath.Join(t.TempDir(), "data")
	var group errgroup.Group
	for range 16 {
		group.Go(func() error { _, err := Open(root); return err })
	}
	require.NoError(t, group.Wait())
}

func TestOtherSchemaStopsOnlyAHostWithADatabase(t *testing.T) {
	d := open(t)
	require.NoError(t, d.writeJSON(stampFile, stamp{Format: Format, TemporalSchema: "0.1/0.1"}))
	require.NoError(t, os.WriteFile(d.TemporalDB(), nil, 0o600))
	_, err := Open(d.Root())
	require.NoError(t, err)
	_, err = d.TryHost()
	require.ErrorIs(t, err, ErrOtherSchema)

	require.NoError(t, os.Remove(d.TemporalDB()))
	h, err := d.TryHost()
	require.NoError(t, err)
	require.NoError(t, h.Release())
	s, err := d.readStamp()
	require.NoError(t, err)
	require.Equal(t, TemporalSchema, s.TemporalSchema)
}

func TestGuestTakesOverFromAKilledHost(t *testing.T) {
	d := open(t)
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childEnv+"="+d.Root())
	_, err := child.StdinPipe()
	require.NoError(t, err)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	require.Equal(t, "ready\n", line)

	h, info, err := d.HostOrJoin(t.Context())
	require.NoError(t, err)
	require.Nil(t, h)
	require.Equal(t, HostInfo{PID: child.Process.Pid, Command: "child"}, info)
	brief, cancel := context.WithTimeout(t.Context(), 60*time.Millisecond)
	defer cancel()
	_, err = d.WaitHost(brief)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, child.Process.Kill())
	h, err = d.WaitHost(t.Context())
	require.NoError(t, err)
	require.Error(t, child.Wait())
	require.FileExists(t, d.path(hostFile))
	_, err = d.CurrentHost()
	require.ErrorIs(t, err, ErrNoHost, "the dead host's file must not be believed while its successor starts")

	require.NoError(t, h.Publish(HostInfo{Command: "serve", AllWorkers: true}))
	info, err = d.CurrentHost()
	require.NoError(t, err)
	require.Equal(t, HostInfo{PID: os.Getpid(), Command: "serve", AllWorkers: true}, info)
	require.NoError(t, h.Release())
	require.Error(t, h.Publish(info))
}

func TestLookingNeverMakesAHostFail(t *testing.T) {
	d := open(t)
	ctx, stop := context.WithCancel(t.Context())
	var looker errgroup.Group
	looker.Go(func() error {
		for ctx.Err() == nil {
			_, _ = d.CurrentHost()
		}
		return nil
	})
	for range 50 {
		h, err := d.TryHost()
		require.NoError(t, err)
		require.NoError(t, h.Publish(HostInfo{}))
		require.NoError(t, h.Release())
	}
	stop()
	require.NoError(t, looker.Wait())
}
