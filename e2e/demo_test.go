package e2e

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newNewcomer has an empty folder as home, working directory and place for temporary files.
func newNewcomer(t *testing.T, env ...string) *drover {
	dir := filepath.Join(t.TempDir(), "new comer")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return &drover{t: t, dir: dir, env: append(env, "PATH="+os.Getenv("PATH"), "HOME="+dir, "TMPDIR="+dir)}
}

func assertNothingLeft(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestTheDemoSettlesByItselfWithExit(t *testing.T) {
	t.Parallel()
	d := newNewcomer(t, "DROVER_CONFIG=/no/such/drover.yaml")

	ran := d.try("demo", "--exit")

	require.Zero(t, ran.exit, ran.stdout+ran.stderr)
	assert.Regexp(t, `(?s)The agent is scripted`+
		`.*demo/shop#1.* apply\n.* apply\n.*merged into main.*The receipt in pull request #\d+ holds`+
		`.*demo/shop#2.*review_required_human.*is not in "shop.sh"`+
		`.*demo/shop#3.*blocked.*the same error 3 times.*unblocking it for you.*merged into main`, ran.stdout)
	assert.Empty(t, ran.stderr)
	assertNothingLeft(t, d.dir)
}

func TestTheDemoWaitsForTheUsersUnblock(t *testing.T) {
	t.Parallel()
	const usualDashboard = "127.0.0.1:8420"
	// If this fails, the port is busy already.
	if taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", usualDashboard); err == nil {
		defer func() { _ = taken.Close() }()
	}
	d := newNewcomer(t, "TEMPORAL_PROFILE=of-other-work")
	demo := d.start("demo")
	demo.awaitOutput(" unblock 'demo/shop#3' --config ")
	printed := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(demo.stdout.String())
		require.NotNil(t, match, "%s is not in:\n%s", pattern, &demo.stdout)
		return match[1]
	}
	paste := func(verb string) string {
		shell := exec.CommandContext(t.Context(), "sh", "-c", printed(`(?m)^ +(.* `+verb+` .* --config .*)$`))
		shell.Env = d.env
		said, err := shell.CombinedOutput()
		require.NoError(t, err, string(said))
		return string(said)
	}

	for _, address := range []string{printed(`Dashboard +(\S+)`), printed(`Temporal Web UI +(\S+)`)} {
		require.NotContains(t, address, usualDashboard)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		assert.Equal(t, http.StatusOK, response.StatusCode, address)
		require.NoError(t, response.Body.Close())
	}
	assert.Contains(t, paste("verify"), "Verified")
	assert.Contains(t, paste("diff"), "+A negative quantity is refused.")
	assert.Contains(t, paste("unblock"), "unblock accepted")
	demo.awaitOutput("That is all three.")
	assert.False(t, demo.exited())

	demo.signal(syscall.SIGINT)
	assert.Zero(t, demo.wait(), demo.stderr.String())
	assertNothingLeft(t, d.dir)
}
