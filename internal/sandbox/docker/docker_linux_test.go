package docker

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
)

// Package kinds tests this one on a real engine. These are the cases that it can't set up there.

func TestUsualSocket(t *testing.T) {
	root := t.TempDir()
	for _, socket := range []string{"run/podman/podman.sock", "user/podman/podman.sock", "user/docker.sock", "var/run/docker.sock"} {
		path := filepath.Join(root, socket)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		assert.Equal(t, "unix://"+path, usualSocket(root, filepath.Join(root, "user")))
	}
}

// engineWithout serves an engine that has no image and no limits, and can pull only "public".
func engineWithout(t *testing.T) string {
	var pulled atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.40") })
	mux.HandleFunc("/v1.40/info", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	mux.HandleFunc("POST /v1.40/images/create", func(_ http.ResponseWriter, r *http.Request) {
		pulled.Store(strings.HasSuffix(r.FormValue("fromImage"), "public"))
	})
	mux.HandleFunc("/v1.40/images/{name}/json", func(w http.ResponseWriter, _ *http.Request) {
		if !pulled.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, "{}")
	})
	// The path is longer than a socket's may be.
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	require.NoError(t, os.Mkdir(dir, 0o700))
	listener, err := listen(filepath.Join(dir, "sock"))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)
	short := filepath.Join(t.TempDir(), "sock")
	require.NoError(t, os.Symlink(filepath.Join(dir, "sock"), short))
	return "unix://" + short
}

func TestNew(t *testing.T) {
	attempt := func(options sandbox.Options) error {
		options.DataDir, options.DockerHost = t.TempDir(), engineWithout(t)
		_, err := New(t.Context(), options)
		return err
	}
	assert.NoError(t, attempt(sandbox.Options{Image: "public"}))
	assert.ErrorContains(t, attempt(sandbox.Options{Image: "private"}), "fetch it with docker pull")
	assert.ErrorContains(t, attempt(sandbox.Options{Image: "public", Memory: 1 << 30}), "would ignore sandbox.memory")
}
