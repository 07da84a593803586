package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

const postgresUser = "temporal"

// postgresFolder finds the server's programs, which Debian keeps off PATH.
func postgresFolder(t *testing.T) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := filepath.EvalSymlinks(parts.Program(t, "initdb"))
	require.NoError(t, err)
	return filepath.Dir(initdb)
}

// startPostgres returns the port of a server that has the empty databases.
func startPostgres(t *testing.T, databases ...string) (port string) {
	t.Helper()
	programs, port := postgresFolder(t), freePorts(t, 1)[0]
	// Not t.TempDir, whose parent another user cannot enter.
	dir, err := os.MkdirTemp("", "drover-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	var user *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.CommandContext(t.Context(), filepath.Join(programs, name), args...)
		c.Dir, c.SysProcAttr = dir, &syscall.SysProcAttr{Credential: user}
		c.Env = []string{"PGDATA=data", "PGHOST=127.0.0.1", "PGPORT=" + port, "PGUSER=" + postgresUser}
		// This ends the server's children too.
		c.Cancel = func() error { return c.Process.Signal(syscall.SIGQUIT) }
		return c
	}
	run(t, command("initdb", "--username", postgresUser, "--auth=trust", "--encoding=UTF8", "--no-sync"))
	await := daemon(t, command("postgres", "-h", "127.0.0.1", "-k", "", "-F", "-N", "200"))
	await(func() error { return command("pg_isready").Run() })
	for _, database := range databases {
		run(t, command("createdb", database))
	}
	return port
}
