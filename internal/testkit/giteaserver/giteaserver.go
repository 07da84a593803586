// Package giteaserver runs a real Gitea for tests.
package giteaserver

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

const (
	// nobody runs Gitea when the tests run as root, which it refuses.
	nobody      = 65534
	startupWait = 3 * time.Minute
)

// Queues in memory are quicker than the default, level. But one can mark an item as queued after it has
// been taken, and a pull request whose check for conflicts meets that can never be merged.
const settings = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[queue]
TYPE = channel
[queue.pr_patch_checker]
TYPE = level
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`

// Server is a running Gitea.
type Server struct {
	URL string
	// AdminToken belongs to the site's admin, and has every scope.
	AdminToken string

	program, dir string
}

// Start starts a Gitea on loopback that stops with the test. It takes seconds,
// so give each subtest a repository rather than a server.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{program: parts.Program(t, "gitea")}
	// Not t.TempDir, whose parent another user can't enter.
	dir, err := os.MkdirTemp("", "gitea")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port := freePort(t)
	s.dir, s.URL = dir, fmt.Sprintf("http://127.0.0.1:%d", port)
	require.NoError(t, os.WriteFile(s.settingsPath(), fmt.Appendf(nil, settings, dir, port), 0o600))
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(dir, nobody, nobody))
		require.NoError(t, os.Chown(s.settingsPath(), nobody, nobody))
	}

	s.run(t, "migrate")
	words := strings.Fields(s.run(t, "admin", "user", "create", "--admin", "--username", "boss", "--email", "boss@example.test",
		"--random-password", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"))
	s.AdminToken = words[slices.IndexFunc(words, token.MatchString)]
	s.serve(t)
	return s
}

var token = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (s *Server) settingsPath() string { return filepath.Join(s.dir, "app.ini") }

func (s *Server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, append([]string{"--config", s.settingsPath()}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "USER=gitea", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (s *Server) run(t testing.TB, args ...string) string {
	out, err := s.command(t.Context(), args...).CombinedOutput()
	require.NoError(t, err, "gitea %v: %s", args, out)
	return string(out)
}

func (s *Server) serve(t testing.TB) {
	log, err := os.Create(filepath.Join(t.TempDir(), "gitea.log"))
	require.NoError(t, err)
	// It outlives t.Context, so that later clean-ups can still reach it.
	ctx, stop := context.WithCancel(context.Background())
	cmd := s.command(ctx, "web")
	cmd.Stdout, cmd.Stderr = log, log
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := cmd.Run(); ctx.Err() == nil {
			t.Errorf("gitea ended early: %v", err)
		}
	}()
	t.Cleanup(func() {
		stop()
		<-ended
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of Gitea's log:\n%s", text[max(0, len(text)-2000):])
		}
	})
	for deadline := time.After(startupWait); !s.healthy(t); {
		select {
		case <-ended:
			t.FailNow()
		case <-deadline:
			t.Fatal("gitea didn't become healthy")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Server) healthy(t testing.TB) bool {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/healthz", nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func freePort(t testing.TB) int {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}
