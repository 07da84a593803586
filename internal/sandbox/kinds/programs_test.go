package kinds_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
)

func npmInstall(t *testing.T, s subject) {
	s.Mounts = append(s.Mounts, filepath.Dir(filepath.Dir(parts.Program(t, "npm"))))
	dir := t.TempDir()
	write(t, filepath.Join(dir, "package/package.json"), `{"name": "greeting", "version": "1.0.0"}`)
	write(t, filepath.Join(dir, "package/index.js"), `console.log("installed")`)
	require.NoError(t, exec.CommandContext(t.Context(), "tar", "-C", dir, "-czf", filepath.Join(dir, "greeting.tgz"), "package").Run())
	mux := http.NewServeMux()
	mux.Handle("/greeting.tgz", http.FileServer(http.Dir(dir)))
	mux.HandleFunc("/greeting", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "greeting", "version": "1.0.0", "dist": {"tarball": "http://%s/greeting.tgz"}}}}`, r.Host)
	})
	registry := httptest.NewServer(mux)
	defer registry.Close()
	s.AllowHosts, s.AllowAddresses = []string{registry.Listener.Addr().String()}, []string{"127.0.0.1"}
	box := s.open(t, s.layout(t))
	setup := shell(`PATH=$1:$PATH; npm install --silent --no-audit --no-update-notifier greeting && node -e 'require("greeting")'`,
		filepath.Dir(parts.Program(t, "npm")))
	// The registry is on the worker's loopback, which the sandbox would take for its own.
	setup.Env = []string{"npm_config_registry=" + registry.URL, "NO_PROXY=", "no_proxy="}

	assert.Equal(t, "installed", output(t, box, setup))
	assert.Empty(t, box.Refused())
}

func claudeCode(t *testing.T, s subject) {
	parts.Program(t, "claude")
	server := model.Start(t, func(call model.Call) model.Reply {
		return call.Step(model.Shell("env | grep ANTHROPIC; touch made"), model.Prose("all done"))
	})
	layout := s.layout(t)
	layout.Program = "claude"
	layout.Model = &sandbox.Model{BaseURL: server.URL, Header: sandbox.HeaderAPIKey, Credential: "key-canary"}
	box := s.open(t, layout)

	said := output(t, box, sandbox.Spec{
		Argv:  []string{"claude", "-p", "--permission-mode", "dontAsk", "--allowedTools", "Bash"},
		Stdin: strings.NewReader("Make a file."),
		Env: []string{
			"ANTHROPIC_BASE_URL=" + box.Model().BaseURL, "ANTHROPIC_API_KEY=" + box.Model().Credential,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		},
	})

	assert.Contains(t, said, "all done")
	assert.FileExists(t, filepath.Join(layout.Workspace, "made"))
	last := server.Calls()[len(server.Calls())-1]
	assert.Equal(t, "key-canary", last.Credential())
	assert.Contains(t, last.Body, "ANTHROPIC_BASE_URL="+box.Model().BaseURL)
	assert.NotContains(t, last.Body, "key-canary")
	assert.Empty(t, box.Refused())
}
