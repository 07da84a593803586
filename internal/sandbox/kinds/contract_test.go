package kinds_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
)

// contract is what every kind must do.
var contract = []check{
	{"streams and exit status", streamsAndStatus},
	{"folders and mounts", foldersAndMounts},
	{"environment", environment},
	{"bad specs", badSpecs},
	{"agent program", agentProgram},
	{"model", reachesModel},
	{"exit ends the tree", exitEndsTree},
	{"cancelling ends the tree", cancelEndsTree},
	{"close leaves nothing", closeLeavesNothing},
	{"CPU of the tree", treeCPU},
	{"a killed worker", killedWorker},
}

func streamsAndStatus(t *testing.T, s subject) {
	box := s.open(t, s.layout(t))
	prompt := strings.Repeat("0123456789abcde\n", 1<<16)
	var stdout, stderr bytes.Buffer
	spec := shell("cat; echo complaint >&2; exit 7")
	spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader(prompt), &stdout, &stderr

	assert.Equal(t, 7, try(t, box, spec).ExitCode)
	assert.True(t, stdout.String() == prompt, "got %d of %d bytes", stdout.Len(), len(prompt))
	assert.Equal(t, "complaint\n", stderr.String())

	deaf := shell("kill -KILL 0")
	deaf.Stdin = strings.NewReader(prompt)
	assert.Equal(t, 137, try(t, box, deaf).ExitCode)
}

func foldersAndMounts(t *testing.T, s subject) {
	kind, layout := s.kind(t), s.layout(t)
	objects := sandbox.Mount{Host: filepath.Join(s.DataDir, "mirror, 1: é"), Inside: "/drover/objects"}
	layout.Mounts = []sandbox.Mount{objects}
	paths, objectsPath := kind.Paths(layout), kind.MountPath(objects)
	write(t, filepath.Join(objects.Host, "pack"), "pack ")
	write(t, filepath.Join(layout.Workspace, "sub dir", "source"), "source ")
	box := s.open(t, layout)
	write(t, filepath.Join(layout.Exchange, "request"), "request")
	spec := shell(`cat "$1/pack" source "$2/request" > "$2/result" && touch "$HOME/note" "$3/new" "$TMPDIR/x"`,
		objectsPath, paths.Exchange, paths.Workspace)
	spec.Dir = "sub dir"

	output(t, box, spec)

	assert.Equal(t, paths, box.Paths())
	result, err := os.ReadFile(filepath.Join(layout.Exchange, "result"))
	require.NoError(t, err)
	assert.Equal(t, "pack source request", string(result))
	assert.FileExists(t, filepath.Join(layout.Home, "note"))
	made, err := os.Stat(filepath.Join(layout.Workspace, "new"))
	require.NoError(t, err)
	assert.EqualValues(t, os.Getuid(), made.Sys().(*syscall.Stat_t).Uid)
}

func environment(t *testing.T, s subject) {
	t.Setenv("FORGE_TOKEN", "operator-canary")
	t.Setenv("LANG", "C.UTF-8")
	box := s.open(t, s.layout(t))
	setup := shell("env")
	setup.Env = []string{"NPM_TOKEN=setup-canary", "TMPDIR=/elsewhere"}

	first, second := output(t, box, setup), output(t, box, shell("env"))

	assert.Subset(t, strings.Split(first, "\n"), []string{"NPM_TOKEN=setup-canary", "TMPDIR=/elsewhere", "LANG=C.UTF-8"})
	assert.NotContains(t, first, "operator-canary")
	assert.NotContains(t, second, "canary")
}

func badSpecs(t *testing.T, s subject) {
	layout := s.layout(t)
	write(t, filepath.Join(layout.Workspace, "script"), "#!/no/such/interpreter\n")
	box := s.open(t, layout)
	for _, program := range []string{"no-such-program", "./script"} {
		_, err := box.Start(t.Context(), sandbox.Spec{Argv: []string{program}})
		var missing *sandbox.MissingProgramError
		require.ErrorAs(t, err, &missing)
		assert.Equal(t, program, missing.Program)
	}
	for dir, complaint := range map[string]string{"../home": "outside the workspace", "absent": "no such file"} {
		_, err := box.Start(t.Context(), sandbox.Spec{Argv: []string{"true"}, Dir: dir})
		assert.ErrorContains(t, err, complaint)
	}
	_, err := box.Start(t.Context(), sandbox.Spec{})
	assert.ErrorContains(t, err, "no program")
	assert.Equal(t, "fine", output(t, box, shell("echo fine")))
}

// agentProgram installs a program as npm does: a link to a script that needs another package.
func agentProgram(t *testing.T, s subject) {
	prefix := t.TempDir()
	write(t, filepath.Join(prefix, "node_modules/agent-native/run"), "#!/bin/sh\necho native $1\n")
	script := write(t, filepath.Join(prefix, "node_modules/agent/bin/agent"),
		"#!/bin/sh\nhere=$(readlink -f \"$0\")\nexec \"${here%/*}/../../agent-native/run\" \"$1\"\n")
	layout := s.layout(t)
	layout.Program = filepath.Join(t.TempDir(), "agent")
	require.NoError(t, os.Symlink(script, layout.Program))

	assert.Equal(t, "native hello", output(t, s.open(t, layout), sandbox.Spec{Argv: []string{layout.Program, "hello"}}))
}

func reachesModel(t *testing.T, s subject) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(sandbox.HeaderAPIKey) == "real-key" {
			_, _ = io.WriteString(w, "answer to "+r.URL.Path)
		}
	}))
	defer model.Close()
	layout := s.layout(t)
	layout.Model = &sandbox.Model{BaseURL: model.URL, Header: sandbox.HeaderAPIKey, Credential: "real-key"}
	box := s.open(t, layout)

	assert.Equal(t, "200 answer to /v1/messages", output(t, box, probe(t, "model", box.Model().BaseURL, box.Model().Credential)))
	assert.Equal(t, s.Kind == sandbox.Host, box.Model().Credential == "real-key")
}

func exitEndsTree(t *testing.T, s subject) {
	box, n := s.open(t, s.layout(t)), newNap()
	var printed bytes.Buffer
	input, release := io.Pipe()
	spec := shell(n.strays() + "cat; echo result")
	spec.Stdin, spec.Stdout = input, &printed
	process, err := box.Start(t.Context(), spec)
	require.NoError(t, err)
	n.await(t, 3)

	require.NoError(t, release.Close())
	code, err := process.Wait()

	require.NoError(t, err)
	assert.Zero(t, code)
	assert.Equal(t, "result\n", printed.String())
	assert.Zero(t, n.sleepers())
}

func cancelEndsTree(t *testing.T, s subject) {
	box, n := s.open(t, s.layout(t)), newNap()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	watch := sandbox.Watch{TickEvery: 20 * time.Millisecond, WallClock: patience, Tick: func(time.Time) {
		if n.sleepers() == 3 {
			cancel()
		}
	}}

	result, err := sandbox.Supervise(ctx, box, shell(`trap 'echo saving; exit 3' TERM; `+n.strays()+"wait"), watch)

	require.ErrorIs(t, err, context.Canceled)
	assert.Contains(t, result.Tail, "saving")
	assert.Zero(t, n.sleepers())
}

func closeLeavesNothing(t *testing.T, s subject) {
	box, n := s.open(t, s.layout(t)), newNap()
	temp := output(t, box, shell(`cd "$TMPDIR" && mkdir -p sealed/deep && chmod 0 sealed && echo "$TMPDIR/sealed"`))
	process, err := box.Start(t.Context(), shell("exec sleep "+string(n)))
	require.NoError(t, err)
	n.await(t, 1)

	require.NoError(t, box.Close())

	code, _ := process.Wait()
	assert.NotZero(t, code)
	assert.Zero(t, n.sleepers())
	assert.Zero(t, s.leftovers(t))
	assert.NoDirExists(t, temp)
	_, err = box.Start(t.Context(), shell("true"))
	assert.ErrorIs(t, err, sandbox.ErrLost)
}

func treeCPU(t *testing.T, s subject) {
	box := s.open(t, s.layout(t))
	process, err := box.Start(t.Context(), shell(`(sh -c 'while :; do :; done' &); exec sleep 600`))
	require.NoError(t, err)
	defer process.Kill()

	require.Eventually(t, func() bool {
		cpu := process.CPU()
		return cpu.Tree-cpu.Own > 200*time.Millisecond
	}, patience, 50*time.Millisecond)
	assert.Less(t, process.CPU().Own, 100*time.Millisecond)
}

func killedWorker(t *testing.T, s subject) {
	n := newNap()
	argv := workerArgv(t, job{s.Options, s.layout(t), shell(n.strays() + "echo running; wait").Argv})
	worker := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	worker.Stderr = t.Output()
	printed, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	_, err = bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	n.await(t, 3)
	perSandbox := s.leftovers(t)
	survivor := s.open(t, s.layout(t))

	require.NoError(t, s.kind(t).Reap(t.Context()))
	assert.Equal(t, 3, n.sleepers(), "a live worker's processes")
	assert.Equal(t, 2*perSandbox, s.leftovers(t))

	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	n.await(t, 0)
	assert.Equal(t, 2*perSandbox, s.leftovers(t))
	require.NoError(t, s.kind(t).Reap(t.Context()))
	assert.Equal(t, perSandbox, s.leftovers(t))
	assert.Equal(t, "alive", output(t, survivor, shell(`touch "$TMPDIR/x" && echo alive`)))
}
