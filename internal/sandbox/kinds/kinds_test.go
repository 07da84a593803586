package kinds_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/kinds"
	"github.com/drover/drover/internal/testkit/parts"
)

func TestHost(t *testing.T) {
	hostSubject(t).verify(t, contract, []check{
		{"the operator's caches", operatorCaches},
		{"close after a killed keeper", closeAfterKilledKeeper},
	})
}

func TestBubblewrap(t *testing.T) {
	bwrapSubject(t).verify(t, contract, containment, []check{
		{"a toolchain in the operator's home", toolchainAtHome},
		{"installed programs", installedPrograms},
		{"a bubblewrap without overlays", oldBubblewrap},
	})
}

func TestDocker(t *testing.T) {
	dockerSubject(t).verify(t, contract, containment, dockerChecks)
}

func operatorCaches(t *testing.T, s subject) {
	const ask = "go env GOCACHE GOMODCACHE"
	usual, err := exec.CommandContext(t.Context(), "sh", "-c", ask).Output()
	require.NoError(t, err)
	layout := s.layout(t)
	// Go's telemetry would write to the private home after the test has ended.
	write(t, filepath.Join(layout.Home, ".config/go/telemetry/mode"), "off")

	assert.Equal(t, string(usual)+layout.Home, output(t, s.open(t, layout), shell(ask+"; echo $HOME")))
	layout.RealHome = true
	assert.Equal(t, os.Getenv("HOME"), output(t, s.open(t, layout), shell("echo $HOME")))
}

func closeAfterKilledKeeper(t *testing.T, s subject) {
	box, n := s.open(t, s.layout(t)), newNap()
	process, err := box.Start(t.Context(), shell(`while [ ! -e "$HOME/go" ]; do sleep 0.05; done; kill -KILL $PPID; exec sleep `+string(n)))
	require.NoError(t, err)
	write(t, filepath.Join(box.Paths().Home, "go"), "")
	_, err = process.Wait()
	require.ErrorIs(t, err, sandbox.ErrLost)
	n.await(t, 1)

	require.NoError(t, box.Close())

	assert.Zero(t, n.sleepers())
}

func toolchainAtHome(t *testing.T, s subject) {
	home := t.TempDir()
	in := func(path string) string { return filepath.Join(home, path) }
	for _, root := range []string{"sdk/one", ".local/share/two"} {
		write(t, in(root+"/lib/data"), root+" ")
		write(t, in(root+"/bin/"+filepath.Base(root)), "#!/bin/sh\ncat "+in(root+"/lib/data"))
	}
	write(t, in(".cargo/bin/three"), "#!/bin/sh\ncat $RUSTUP_HOME/data")
	write(t, in(".rustup/data"), "rustup")
	require.NoError(t, os.MkdirAll(in(".local/bin"), 0o755))
	require.NoError(t, os.Symlink("../share/two/bin/two", in(".local/bin/two")))
	private := []string{".netrc", ".cargo/credentials.toml", ".local/lib/key", "lib/key", "project/lib/key", "project/.git/config"}
	for _, path := range append(private, "project/bin/tool", "bin/tool") {
		write(t, in(path), "canary")
	}
	t.Setenv("HOME", home)
	t.Setenv("RUSTUP_HOME", "")
	t.Setenv("PATH", strings.Join([]string{
		in("sdk/one/bin"), in(".local/bin"), in(".cargo/bin"), in("project/bin"), in("bin"), home, os.Getenv("PATH"),
	}, ":"))
	box := s.open(t, s.layout(t))

	assert.Equal(t, "sdk/one .local/share/two rustup", output(t, box, shell("one && two && three")))
	for _, path := range private {
		assert.Contains(t, try(t, box, shell(`cat "$1"`, in(path))).Tail, "No such file", path)
	}
}

func installedPrograms(t *testing.T, s subject) {
	for program, want := range map[string]string{"codex": "codex", "git": "git version"} {
		t.Run(program, func(t *testing.T) {
			parts.Program(t, program)
			layout := s.layout(t)
			layout.Program = program
			assert.Contains(t, output(t, s.open(t, layout), sandbox.Spec{Argv: []string{program, "--version"}}), want)
		})
	}
}

func oldBubblewrap(t *testing.T, s subject) {
	wrapper := write(t, filepath.Join(t.TempDir(), "bwrap"),
		"#!/bin/sh\ncase \"$*\" in *--overlay-src*) exit 1;; esac\nexec "+parts.Program(t, "bwrap")+` "$@"`)
	t.Setenv("PATH", filepath.Dir(wrapper)+":"+os.Getenv("PATH"))
	caches(t, s)
}

func TestSelectPrefersBubblewrapWithoutAnImage(t *testing.T) {
	s := bwrapSubject(t)
	s.Kind, s.DataDir = sandbox.Auto, t.TempDir()
	assert.Equal(t, sandbox.Bubblewrap, s.kind(t).Name())
}

func TestSelectExplainsARefusal(t *testing.T) {
	bwrapSubject(t)
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	broken := write(t, filepath.Join(t.TempDir(), "bwrap"), "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
	engine := "unix://" + filepath.Join(dir, "none.sock")
	for want, c := range map[string]struct {
		options sandbox.Options
		path    string
	}{
		"install the bubblewrap package":    {path: dir},
		"uid map: Permission denied":        {path: filepath.Dir(broken)},
		"sandbox.kind to host":              {path: dir},
		"sandbox.docker_host":               {options: sandbox.Options{Image: "any", DockerHost: engine}},
		"no image is set":                   {options: sandbox.Options{Kind: sandbox.Docker, DockerHost: engine}},
		"no such kind":                      {options: sandbox.Options{Kind: "jail"}},
		"need Docker":                       {options: sandbox.Options{Memory: 1 << 30}},
		"no loopback of its own":            {options: sandbox.Options{Kind: sandbox.Host, Services: []sandbox.Service{{}}}},
		"would show your home":              {options: sandbox.Options{Mounts: []string{dir}}},
		"not an absolute path":              {options: sandbox.Options{Mounts: []string{"sdk"}}},
		"socket or device":                  {options: sandbox.Options{Mounts: []string{os.DevNull}}},
		`"nmp" is not a host`:               {options: sandbox.Options{AllowHosts: []string{"nmp"}}},
		"db needs a port":                   {options: sandbox.Options{Services: []sandbox.Service{{Name: "db", Run: "x"}}}},
		"port 1 of cache is taken by store": {options: sandbox.Options{Services: []sandbox.Service{{Name: "store", Run: "x", Port: 1}, {Name: "cache", Run: "x", Port: 1}}}},
	} {
		t.Run(want, func(t *testing.T) {
			if c.path != "" {
				t.Setenv("PATH", c.path)
			}
			c.options.DataDir = t.TempDir()
			kind, err := kinds.Select(t.Context(), c.options)
			require.ErrorAs(t, err, new(*sandbox.UnavailableError))
			assert.ErrorContains(t, err, want)
			assert.Nil(t, kind)
		})
	}
}

// Every slow initialiser in drover's binary comes after net's. One careless import would have each process wait for them.
func TestInitStartsBeforeSlowPackages(t *testing.T) {
	if runtime.GOOS != "linux" {
		parts.Missing(t, "Linux")
	}
	cmd := exec.CommandContext(t.Context(), self(t), inside.InitArg)
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput()
	require.Error(t, err, "it is not process 1")
	assert.Contains(t, string(trace), "init os @")
	assert.NotContains(t, string(trace), "init net @")
}

// BenchmarkAttempt measures all that a sandbox adds to a gate: opening it, running true, and closing it.
func BenchmarkAttempt(b *testing.B) {
	for _, start := range []func(testing.TB) subject{hostSubject, bwrapSubject, dockerSubject} {
		s := start(b)
		b.Run(string(s.Kind), func(b *testing.B) {
			s.DataDir = b.TempDir()
			kind, layout := s.kind(b), s.layout(b)
			layout.Cache = sandbox.Cache{Repo: "acme/api", Role: sandbox.CacheGate}
			for b.Loop() {
				box, err := kind.Open(b.Context(), layout)
				require.NoError(b, err)
				output(b, box, sandbox.Spec{Argv: []string{"true"}})
				require.NoError(b, box.Close())
			}
		})
	}
}
