package kinds_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/testkit/parts"
)

// containment is what bubblewrap and Docker must do besides the contract.
var containment = []check{
	{"files outside", filesOutside},
	{"privileges and secrets", privilegesAndSecrets},
	{"network", network},
	{"a killed keeper", killedKeeper},
	{"caches", caches},
	{"PostgreSQL for each attempt", postgres},
	{"npm through the proxy", npmInstall},
	{"Claude Code through the gateway", claudeCode},
	{"a failing service", failingService},
}

func filesOutside(t *testing.T, s subject) {
	shown := t.TempDir()
	t.Setenv("HOME", filepath.Join(shown, "home"))
	s.DataDir = filepath.Join(shown, "data")
	tool := write(t, filepath.Join(shown, "tool"), "tool")
	canaries := []string{
		write(t, filepath.Join(shown, "home/.netrc"), "canary"),
		write(t, filepath.Join(s.DataDir, "temporal.db"), "canary"),
		write(t, filepath.Join(s.layout(t).Workspace, "source"), "canary"),
		write(t, filepath.Join(t.TempDir(), "unrelated"), "canary"),
	}
	s.Mounts = append(s.Mounts, shown)
	layout := s.layout(t)
	objects := write(t, filepath.Join(s.DataDir, "mirror/pack"), "pack")
	layout.Mounts = []sandbox.Mount{{Host: filepath.Dir(objects), Inside: "/objects"}}
	box := s.open(t, layout)

	assert.Equal(t, "/workspace\ntoolpack", output(t, box, shell(`pwd; cat "$1" /objects/pack`, tool)))
	for _, canary := range canaries {
		assert.NotZero(t, try(t, box, shell(`cat "$1"`, canary)).ExitCode, canary)
	}
	for _, path := range []string{tool, "/objects/pack", "/objects/new", "/new", "/etc/passwd"} {
		assert.Contains(t, try(t, box, shell(`: >> "$1"`, path)).Tail, "Read-only file system", path)
	}
}

func privilegesAndSecrets(t *testing.T, s subject) {
	layout := s.layout(t)
	layout.Model = &sandbox.Model{BaseURL: "http://model.invalid", Header: sandbox.HeaderAPIKey, Credential: "key-canary"}
	inherited, err := syscall.Open(write(t, filepath.Join(t.TempDir(), "log"), ""), syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer func() { _ = syscall.Close(inherited) }()
	box := s.open(t, layout)
	setup := shell("sleep 600 &")
	setup.Env = []string{"NPM_TOKEN=setup-canary"}
	output(t, box, setup)

	status := output(t, box, shell("cat /proc/self/status"))
	assert.Contains(t, status, "CapPrm:\t0000000000000000")
	assert.Contains(t, status, "CapBnd:\t0000000000000000")
	assert.Contains(t, status, "NoNewPrivs:\t1")
	assert.Equal(t, 1, try(t, box, shell("test -w /proc/sys/kernel/core_pattern")).ExitCode)
	visible := try(t, box, shell("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")).Tail
	assert.Contains(t, visible, "HOME=/home/drover")
	assert.NotContains(t, visible, "canary")
	assert.Contains(t, visible, "/proc/1/environ: Permission denied")
	assert.Equal(t, "0\n1\n2", output(t, box, shell("ls /proc/$$/fd; true")))

	layout.RealHome = true
	_, err = s.kind(t).Open(t.Context(), layout)
	assert.ErrorAs(t, err, new(*sandbox.UnavailableError))
}

func network(t *testing.T, s subject) {
	var intrusions atomic.Int32
	forge := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { intrusions.Add(1) }))
	defer forge.Close()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "package") }))
	defer registry.Close()
	abstract, err := new(net.ListenConfig).Listen(t.Context(), "unix", "@drover-test-"+string(newNap()))
	require.NoError(t, err)
	defer func() { _ = abstract.Close() }()
	s.AllowHosts, s.AllowAddresses = []string{registry.Listener.Addr().String()}, []string{"127.0.0.1"}
	box := s.open(t, s.layout(t))

	for _, direct := range []net.Addr{forge.Listener.Addr(), registry.Listener.Addr(), abstract.Addr()} {
		assert.Contains(t, try(t, box, probe(t, "dial", direct.Network(), direct.String())).Tail, "connection refused")
	}
	assert.Equal(t, "200 package", output(t, box, probe(t, "fetch", registry.URL)))
	assert.Contains(t, output(t, box, probe(t, "fetch", forge.URL)), "403 drover: the sandbox may not reach")
	assert.Equal(t, []sandbox.Refusal{{Host: forge.Listener.Addr().String(), Reason: "not in sandbox.allow_hosts"}}, box.Refused())
	assert.Zero(t, intrusions.Load())

	assert.Zero(t, box.Model())
	assert.Contains(t, output(t, box, probe(t, "model", output(t, box, shell("echo $HTTP_PROXY")), "")), "403 drover: this sandbox has no model")
}

func killedKeeper(t *testing.T, s subject) {
	box, n := s.open(t, s.layout(t)), newNap()
	input, release := io.Pipe()
	spec := shell(n.strays() + "cat; kill -KILL $PPID; wait")
	spec.Stdin = input
	process, err := box.Start(t.Context(), spec)
	require.NoError(t, err)
	n.await(t, 3)

	require.NoError(t, release.Close())
	_, err = process.Wait()

	require.ErrorIs(t, err, sandbox.ErrLost)
	n.await(t, 0)
}

func caches(t *testing.T, s subject) {
	// visit reads the cache's one entry, and overwrites it.
	visit := func(repo string, role sandbox.CacheRole) string {
		layout := s.layout(t)
		layout.Cache = sandbox.Cache{Repo: repo, Role: role}
		box := s.open(t, layout)
		seen := output(t, box, shell(`mkdir -p $GOCACHE && cd $GOCACHE && touch entry && cat entry && echo $1 > entry`, string(role)))
		require.NoError(t, box.Close())
		return seen
	}
	assert.Empty(t, visit("acme/api", sandbox.CacheBase))
	assert.Empty(t, visit("acme/api", sandbox.CacheAgent))
	assert.Equal(t, "base", visit("acme/api", sandbox.CacheGate), "after an agent")
	assert.Equal(t, "base", visit("acme/api", sandbox.CacheBase), "after a gate on an agent's code")
	assert.Equal(t, "agent", visit("acme/api", sandbox.CacheAgent))
	assert.Empty(t, visit("acme/web", sandbox.CacheGate))
}

func postgres(t *testing.T, s subject) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		parts.Missing(t, "Debian's postgresql package")
	}
	bin := filepath.Dir(found[0])
	s.Services = []sandbox.Service{{
		Name: "db", Port: 5432, Env: []string{"PATH=" + bin + ":/usr/bin", "LC_ALL=C"},
		Run: "initdb -D data -U test -A trust --no-sync && exec postgres -D data -k . -c fsync=off",
	}}
	query := shell(`export PGHOST=localhost PGUSER=test PGDATABASE=postgres; until $1/pg_isready -q; do sleep 0.1; done
		$1/psql -Atqc "$2"`, bin, "create table if not exists runs (); insert into runs default values; select 'rows ' || count(*) from runs")
	first, second := s.open(t, s.layout(t)), s.open(t, s.layout(t))

	assert.Contains(t, output(t, first, query), "rows 1")
	assert.Contains(t, output(t, first, query), "rows 2", "the service outlives each process")
	assert.Contains(t, output(t, second, query), "rows 1")
}

func failingService(t *testing.T, s subject) {
	s.Services = []sandbox.Service{{Name: "db", Port: 5432, Run: "echo bad flag > /dev/stderr; exit 2"}}

	_, err := s.kind(t).Open(t.Context(), s.layout(t))

	var failure *sandbox.ServiceError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "bad flag", strings.TrimSpace(failure.Output))
	assert.ErrorContains(t, err, "service db did not start: it exited with status 2")
	assert.Zero(t, s.leftovers(t))
}
