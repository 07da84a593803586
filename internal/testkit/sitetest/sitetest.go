// Package sitetest configures drover for a test repository, without its workflows.
package sitetest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/testkit/scene"
)

// Project returns the repository as the Bot sees it. The settings are lines of its entry in drover.yaml.
func Project(t *testing.T, repo *scene.Scene, settings ...string) *site.Project {
	t.Helper()
	t.Setenv(scene.TokenEnv, repo.Token(scene.Bot))
	text := "version: 1\ndata_dir: data\nrepos:\n" + repo.Config() + "    " + strings.Join(settings, "\n    ") + "\n"
	cfg, err := config.Parse(filepath.Join(t.TempDir(), "drover.yaml"), []byte(text))
	require.NoError(t, err)
	opened, err := site.Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	project, err := opened.Project(repo.Name, "")
	require.NoError(t, err)
	return project
}
