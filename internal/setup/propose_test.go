package setup

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
)

func TestEachKindOfProjectGetsAConfigThatLoads(t *testing.T) {
	const venv = "python3 -m venv .venv && .venv/bin/pip install pytest"
	type files = map[string]string
	for name, c := range map[string]struct {
		files        files
		setup, gates string
	}{
		"nothing":  {files{"README.md": ""}, "", ""},
		"go":       {files{"go.mod": ""}, "go mod download", "go vet ./...; go test ./..."},
		"rust":     {files{"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"},
		"npm":      {files{"package.json": "\ufeff" + `{"scripts":{"test":"jest","lint":"eslint"}}`, "package-lock.json": ""}, "npm ci", "npm run lint; npm run test"},
		"pnpm":     {files{"package.json": `{"scripts":{"test":"vitest run"}}`, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm run test"},
		"npm init": {files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`}, "npm install --no-package-lock", ""},
		"pip":      {files{"requirements.txt": "", "requirements-dev.txt": ""}, venv + " -r requirements.txt -r requirements-dev.txt", ".venv/bin/python -m pytest"},
		"an extra": {
			files{"pyproject.toml": "[project]\r\n[project.optional-dependencies]\r\ndocs = [\r\n  'x',\r\n]\r\n\r\ntest = ['y']\r\n"},
			venv + " -e '.[test]'", ".venv/bin/python -m pytest",
		},
		"another table's key": {
			files{"pyproject.toml": "[project]\n[project.optional-dependencies]\ndocs = []\n[tool.x]\ntest = 1\n"}, venv + " -e .", ".venv/bin/python -m pytest",
		},
		"uv":              {files{"pyproject.toml": "", "uv.lock": ""}, "uv sync --frozen --all-extras", "uv run --frozen --with pytest pytest"},
		"make":            {files{"go.mod": "", "Makefile": "vet lint: x\r\ntest:\r\n\tgo test\r\n"}, "go mod download", "make test; make lint"},
		"make, with none": {files{"Cargo.toml": "", "Makefile": ".PHONY: test\ntest := 1\nunit-test:\n"}, "cargo fetch", "cargo test --workspace"},
		"two languages":   {files{"go.mod": "", "Cargo.toml": ""}, "go mod download && cargo fetch", "go vet ./...; go test ./...; cargo test --workspace"},
	} {
		t.Run(name, func(t *testing.T) {
			tree, tracked := fstest.MapFS{"package.json": {Data: []byte(`{"scripts":{"test":"untracked"}}`)}}, []string{}
			for path, text := range c.files {
				tree[path], tracked = &fstest.MapFile{Data: []byte(text)}, append(tracked, path)
			}
			text, err := Proposal{
				Forge: config.ForgeGitHub, URL: "https://example.test/acme/api", Base: "1.0", CI: "a\nb: c.yml",
				Agent: "claude", Auth: config.AuthKey, Sandbox: config.SandboxDocker, Toolchain: detectToolchain(tree, tracked),
			}.YAML()
			require.NoError(t, err)
			cfg, err := config.Parse(filepath.Join(t.TempDir(), "drover.yaml"), text)
			require.NoError(t, err, string(text))
			var gates []string
			for _, gate := range cfg.Repos[0].Gates {
				gates = append(gates, gate.Run)
			}
			assert.Equal(t, []string{c.setup, c.gates, "1.0"}, []string{cfg.Repos[0].Setup, strings.Join(gates, "; "), cfg.Repos[0].Base})
		})
	}
}

func TestARemoteBecomesAWebAddress(t *testing.T) {
	for remote, want := range map[string]string{
		"git@github.com:acme/api.git":                 "https://github.com/acme/api",
		"ssh://git@ssh.github.com:443/acme/api.git":   "https://github.com/acme/api",
		"ssh://git@example.test:2222/acme/api":        "https://example.test/acme/api",
		"http://me:secret@example.test:3000/git/a/b/": "http://example.test:3000/git/a/b",
		"/srv/git/api.git":                            "",
		"file:///srv/git/api.git":                     "",
		"../with:colon":                               "",
		"":                                            "",
	} {
		address, hosted := webAddress(remote)
		assert.Equal(t, want, address, remote)
		assert.Equal(t, want != "", hosted, remote)
	}
}

func TestAnUnknownServerIsAskedWhatItIs(t *testing.T) {
	for want, version := range map[config.Forge]string{config.ForgeGitHub: "3.19.0", "": ""} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-GitHub-Enterprise-Version", version)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		assert.Equal(t, want, identify(t.Context(), server.URL+"/acme/api"))
		server.Close()
	}
}
