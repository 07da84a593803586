package kinds_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/docker"
	"github.com/drover/drover/internal/testkit/dockerd"
)

var dockerChecks = []check{
	{"limits", limits},
	{"caches without an overlay", func(t *testing.T, s subject) {
		// Docker can't name such a folder in an overlay's options.
		s.DataDir = filepath.Join(s.DataDir, "a,b:c")
		caches(t, s)
	}},
	{"a service's own image", serviceImage},
	{"reaping spares strangers", reapSparesStrangers},
	{"a worker that is not root", unprivilegedWorker},
	{"a worker in a container", workerInContainer},
	{"no volume is left", func(t *testing.T, s subject) {
		left, err := s.engine.Client.VolumeList(t.Context(), volume.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, left.Volumes)
	}},
}

func limits(t *testing.T, s subject) {
	s.Kind, s.Memory, s.CPUs, s.Pids = sandbox.Auto, 128<<20, 1, 64
	layout := s.layout(t)
	layout.Owner = "acme/api#42 build"
	box := s.open(t, layout)

	_, err := sandbox.Supervise(t.Context(), box, probe(t, "hog"), sandbox.Watch{})
	require.ErrorIs(t, err, sandbox.ErrOutOfMemory)
	assert.Equal(t, 137, try(t, box, shell("kill -KILL $$")).ExitCode, "a later kill is not for memory")

	found, err := s.engine.Client.ContainerInspect(t.Context(), s.engine.Containers(t)[0].ID)
	require.NoError(t, err)
	assert.EqualValues(t, 1e9, found.HostConfig.NanoCPUs)
	assert.EqualValues(t, 64, *found.HostConfig.PidsLimit)
	assert.Equal(t, layout.Owner, found.Config.Labels[docker.OwnerLabel])
}

func serviceImage(t *testing.T, s subject) {
	// The image has no server, but every container has the test binary as its init.
	s.engine.Import(t, "greeter", "VOLUME /data", "ENV OPENING=hello",
		`CMD ["sh", "-c", "chmod 700 /data && GREETING=\"$OPENING $NAME\" exec /drover/init probe greet 7000"]`)
	s.Services = []sandbox.Service{{Name: "greeter", Image: "greeter", Port: 7000, Env: []string{"NAME=gate"}}}

	assert.Equal(t, "hello gate", output(t, s.open(t, s.layout(t)), probe(t, "dial", "tcp", "127.0.0.1:7000")))
}

func (s subject) create(t *testing.T, config container.Config, binds ...string) string {
	t.Helper()
	config.Image = dockerd.Image
	created, err := s.engine.Client.ContainerCreate(t.Context(), &config, &container.HostConfig{Binds: binds, NetworkMode: "none"}, nil, nil, "")
	require.NoError(t, err)
	return created.ID
}

func reapSparesStrangers(t *testing.T, s subject) {
	id := s.create(t, container.Config{Cmd: []string{"true"}, Labels: map[string]string{docker.IDLabel: "another-data-directory"}})
	require.NoError(t, os.MkdirAll(filepath.Join(s.DataDir, "sandboxes/docker/dead"), 0o700))

	require.NoError(t, s.kind(t).Reap(t.Context()))

	require.NoError(t, s.engine.Client.ContainerRemove(t.Context(), id, container.RemoveOptions{}))
	assert.Zero(t, s.leftovers(t))
}

func unprivilegedWorker(t *testing.T, s subject) {
	const user = 4321
	dir, err := os.MkdirTemp("", "drover-test-")
	require.NoError(t, err)
	defer func() { assert.NoError(t, os.RemoveAll(dir)) }()
	binary, err := os.ReadFile(self(t))
	require.NoError(t, err)
	s.DataDir = dir
	require.NoError(t, os.Chown(dir, user, user))
	require.NoError(t, os.Chmod(filepath.Dir(s.engine.Socket), 0o711))
	require.NoError(t, os.Chown(s.engine.Socket, user, user))
	layout := layoutIn(dir)
	layout.Cache = sandbox.Cache{Repo: "acme/api", Role: sandbox.CacheGate}
	argv := workerArgv(t, job{s.Options, layout, shell("mkdir -p made $GOCACHE /tmp/x && id -un").Argv})
	worker := exec.CommandContext(t.Context(), write(t, filepath.Join(dir, "worker"), string(binary)), argv[1:]...)
	worker.Dir, worker.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}

	printed, err := worker.CombinedOutput()

	require.NoError(t, err, "%s", printed)
	assert.Equal(t, "drover\n", string(printed))
	made, err := os.Stat(filepath.Join(layout.Workspace, "made"))
	require.NoError(t, err)
	assert.EqualValues(t, user, made.Sys().(*syscall.Stat_t).Uid)
	assert.Zero(t, s.leftovers(t))
}

func workerInContainer(t *testing.T, s subject) {
	engine := s.engine.Client
	options := sandbox.Options{DataDir: "/data", Image: dockerd.Image, DockerHost: "unix:///engine.sock"}
	layout := layoutIn("/data/attempt")
	layout.Program, layout.Cache = "/agent", sandbox.Cache{Repo: "acme/api", Role: sandbox.CacheGate}
	argv := workerArgv(t, job{options, layout, []string{"/agent"}})
	// Both programs are copied into the container's own files, which the engine can't mount.
	script := fmt.Sprintf(`cp /given /drover && printf '#!/bin/sh\necho made in $PWD > note' > /agent && chmod +x /agent &&
		/drover "$@" && cat %s/note`, layout.Workspace)
	id := s.create(t, container.Config{Cmd: shell(script, argv[1:]...).Argv, Volumes: map[string]struct{}{"/data": {}}},
		argv[0]+":/given:ro", s.engine.Socket+":/engine.sock")
	defer func() {
		assert.NoError(t, engine.ContainerRemove(t.Context(), id, container.RemoveOptions{Force: true, RemoveVolumes: true}))
	}()

	require.NoError(t, engine.ContainerStart(t.Context(), id, container.StartOptions{}))
	logs, err := engine.ContainerLogs(t.Context(), id, container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true})
	require.NoError(t, err)
	defer func() { _ = logs.Close() }()
	var printed bytes.Buffer
	_, err = stdcopy.StdCopy(&printed, &printed, logs)

	require.NoError(t, err)
	assert.Equal(t, "made in /workspace\n", printed.String())
}
