// Package demo lays out a sample repository, its issues, a scripted agent and a configuration that joins them.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"github.com/drover/drover/internal/config"
)

// Repo is drover's name for the sample repository.
const Repo = "demo/shop"

//go:embed sample
var sample embed.FS

// Story names one of the sample issues.
type Story string

// The stories.
const (
	// Honest fails a gate, is objected to once, and merges.
	Honest Story = "honest"
	// Lie stops for a person at the agent's second false claim.
	Lie Story = "lie"
	// Breaker crashes its builder until the breaker trips, and merges once it is unblocked.
	Breaker Story = "breaker"
)

// Issue returns the text of a story's issue.
func (s Story) Issue() ([]byte, error) { return sample.ReadFile("sample/issues/" + string(s) + ".md") }

// Create fills an empty folder, which then holds all that the demo reads or writes, and loads its configuration.
func Create(ctx context.Context, dir string, addresses Addresses) (*config.Config, error) {
	if err := createRepository(ctx, dir); err != nil {
		return nil, err
	}
	script, err := sample.ReadFile("sample/agent.sh")
	if err != nil {
		return nil, err
	}
	settings := struct {
		Addresses
		Repo, Agent string
	}{addresses, Repo, filepath.Join(dir, "agent.sh")}
	var yaml bytes.Buffer
	if err := template.Must(template.ParseFS(sample, "sample/drover.yaml")).Execute(&yaml, settings); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "drover.yaml")
	if err := errors.Join(os.WriteFile(settings.Agent, script, 0o600), os.WriteFile(path, yaml.Bytes(), 0o600)); err != nil {
		return nil, err
	}
	return config.Load(path)
}

func createRepository(ctx context.Context, dir string) error {
	files, err := fs.Sub(sample, "sample/shop")
	if err != nil {
		return err
	}
	checkout := filepath.Join(dir, "shop")
	if err := os.CopyFS(checkout, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--initial-branch=main", "--template="},
		{"add", "."},
		{"-c", "user.name=demo", "-c", "user.email=demo@localhost", "commit", "--message=Open the shop"},
		{"clone", "--bare", "--template=", ".", "../shop.git"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		// The user's own hooks, signing rules and GIT_DIR have no say here.
		git.Dir, git.Env = checkout, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("making the sample repository: %w: %s", err, bytes.TrimSpace(output))
		}
	}
	return os.RemoveAll(checkout)
}
