package gate

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/site"
)

func TestTheCacheKeyCoversAllThatDefinesARun(t *testing.T) {
	t.Setenv("FLAVOUR", "plain")
	cfg, err := config.Parse(filepath.Join(t.TempDir(), "drover.yaml"), []byte(`
version: 1
data_dir: data
repos: [{name: acme/api, url: "https://github.com/acme/api", sandbox: {kind: host, env: [FLAVOUR]}}]
`))
	require.NoError(t, err)
	s, err := site.Open(t.Context(), cfg)
	require.NoError(t, err)
	defer func() { _ = s.Close() }()
	type edit = func(*site.Project, *trial)
	key := func(change edit) artifact.Key {
		project, err := s.Project("acme/api", "")
		require.NoError(t, err)
		run := trial{gate: config.Gate{Name: "test", Run: "make test"}, change: git.Change{Base: "base", Tree: "tree"}}
		change(project, &run)
		key, err := (&Runner{Clone: &site.Clone{Project: project}}).cacheKey(t.Context(), run)
		require.NoError(t, err)
		return key
	}
	unchanged := func(*site.Project, *trial) {}
	usual := key(unchanged)

	assert.Equal(t, usual, key(func(p *site.Project, run *trial) { p.Agent, run.gate.Name, run.change.Base = "codex", "unit", "newer" }))
	for name, change := range map[string]edit{
		"tree":    func(_ *site.Project, run *trial) { run.change.Tree = "other" },
		"command": func(_ *site.Project, run *trial) { run.gate.Run = "true" },
		"folder":  func(_ *site.Project, run *trial) { run.gate.Dir = "web" },
		"timeout": func(_ *site.Project, run *trial) { run.gate.Timeout = time.Minute },
		"setup":   func(p *site.Project, _ *trial) { p.Setup = "npm ci" },
		"sandbox": func(p *site.Project, _ *trial) { p.Sandbox.Mounts = []string{t.TempDir()} },
	} {
		assert.NotEqual(t, usual, key(change), name)
	}
	t.Setenv("FLAVOUR", "spicy")
	assert.NotEqual(t, usual, key(unchanged), "a variable's value")
}
