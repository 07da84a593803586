// Package deploy holds the files that put drover on a server, and the tests of them.
package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/testkit/parts"
)

type composeService struct {
	Image       string
	Profiles    []string
	Environment map[string]string
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
	Volumes []struct{ Type, Source, Target string }
}

func composeConfig(t *testing.T, env ...string) ([]byte, error) {
	command := exec.CommandContext(t.Context(), parts.Program(t, "docker-compose"), "--env-file", os.DevNull, "--profile", "*", "config", "--format", "json")
	command.Dir, command.Env = "..", append(env, "HOME="+t.TempDir())
	return command.CombinedOutput()
}

func TestCompose(t *testing.T) {
	said, err := composeConfig(t, "POSTGRES_PASSWORD=made-up", "DROVER_DASHBOARD_TOKEN=made-up")
	require.NoError(t, err, "%s", said)
	var project struct{ Services map[string]composeService }
	require.NoError(t, json.Unmarshal(said, &project), "%s", said)

	byProfile := map[string][]string{}
	for name, service := range project.Services {
		profile := strings.Join(service.Profiles, ",")
		byProfile[profile] = append(byProfile[profile], name)
		assert.NotRegexp(t, `^[^/]*[.:][^/]*/`, service.Image, "%s names a registry", name)
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
		}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" && filepath.Base(volume.Source) != "docker.sock" {
				_, err := os.Stat(volume.Source)
				assert.NoError(t, err, name)
			}
		}
	}
	assert.Subset(t, byProfile[""], []string{"drover", "postgres", "temporal", "temporal-ui"})
	assert.ElementsMatch(t, []string{"agents", "gates"}, byProfile["workers"])
	assert.ElementsMatch(t, []string{"gitea"}, byProfile["gitea"])
	assert.ElementsMatch(t, []string{"grafana", "jaeger", "prometheus"}, byProfile["observability"])

	cfg, err := config.Load("compose/drover.yaml")
	require.NoError(t, err)
	repo := cfg.Repos[0]
	holders := func(variable string) (names []string) {
		for name, service := range project.Services {
			if _, holds := service.Environment[variable]; holds {
				names = append(names, name)
			}
		}
		return names
	}
	assert.ElementsMatch(t, []string{"drover"}, holders(repo.TokenEnv))
	assert.ElementsMatch(t, []string{"drover"}, holders(cfg.DashboardTokenEnv))
	assert.ElementsMatch(t, []string{"drover", "agents"}, holders(cfg.Agents[repo.Agent].KeyEnv))
	assert.ElementsMatch(t, []string{"drover", "agents", "gates"}, holders(repo.ReadTokenEnv))
	assert.Equal(t, project.Services["sandbox-image"].Image, repo.Sandbox.Image)
}

func TestComposeHasNoDefaultPassword(t *testing.T) {
	said, err := composeConfig(t, "DROVER_DASHBOARD_TOKEN=made-up")
	require.Error(t, err)
	assert.Contains(t, string(said), "POSTGRES_PASSWORD")
}

type manifest struct {
	Kind string
	Spec struct {
		Template struct {
			Spec struct {
				HostUsers  *bool `yaml:"hostUsers"`
				Containers []struct {
					Args    []string
					EnvFrom []struct {
						SecretRef struct{ Name string } `yaml:"secretRef"`
					} `yaml:"envFrom"`
				}
			}
		}
	}
}

func TestKubernetesGivesEachQueueOnlyItsSecrets(t *testing.T) {
	_, err := config.Load("kubernetes/drover.yaml")
	require.NoError(t, err)
	text, err := os.ReadFile("kubernetes/kustomization.yaml")
	require.NoError(t, err)
	var kustomization struct{ Resources []string }
	require.NoError(t, yaml.Unmarshal(text, &kustomization))

	secrets := map[string][]string{}
	for _, resource := range kustomization.Resources {
		text, err := os.ReadFile(filepath.Join("kubernetes", resource))
		require.NoError(t, err)
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var m manifest
			err := decoder.Decode(&m)
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err, resource)
			pod := m.Spec.Template.Spec
			for _, container := range pod.Containers {
				queue := container.Args[slices.Index(container.Args, "--queues")+1]
				assert.Equal(t, queue != "control", pod.HostUsers != nil && !*pod.HostUsers, "whether %s has the user namespace that bubblewrap needs", queue)
				for _, from := range container.EnvFrom {
					secrets[queue] = append(secrets[queue], from.SecretRef.Name)
				}
			}
		}
	}
	assert.Equal(t, map[string][]string{
		"control": {"drover-shared", "drover-control"}, "agents": {"drover-shared", "drover-agents"}, "gates": {"drover-shared"},
	}, secrets)
}

func TestDistRefusesBeforeItBuilds(t *testing.T) {
	for _, wrong := range []struct{ target, version, says string }{
		{"windows/amd64", "v1.0.0", "choose from linux/amd64"},
		{"linux/amd64", "v1 beta", "set VERSION"},
	} {
		out := filepath.Join(t.TempDir(), "dist")
		command := exec.CommandContext(t.Context(), "./dist.sh", "linux/arm64", wrong.target)
		command.Env = append(os.Environ(), "VERSION="+wrong.version, "DIST="+out)
		said, err := command.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(said), wrong.says)
		assert.NoDirExists(t, out)
	}
}
