// Package site joins one process's configuration to the things that it names:
// forges, mirrors, sandboxes, agents and the artifact store.
package site

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/datadir"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/redact"
)

// Site is safe for concurrent use.
type Site struct {
	Dir   *datadir.Dir
	Store *artifact.Store
	// Transport returns what carries a repository's requests to its forge. It may be replaced before the first.
	Transport func(repo string) http.RoundTripper

	current   atomic.Pointer[settings]
	forges    sync.Map
	sandboxes sync.Map
}

// settings are what a reload replaces.
type settings struct {
	config   *config.Config
	secrets  []string
	redactor *redact.Redactor
}

// Open opens the data directory and the artifact store.
func Open(ctx context.Context, cfg *config.Config) (*Site, error) {
	dir, err := datadir.Open(cfg.DataDir)
	if err != nil {
		return nil, err
	}
	s := &Site{Dir: dir, Transport: func(string) http.RoundTripper { return http.DefaultTransport }}
	if cfg.Artifacts == "" {
		s.Store, err = artifact.OpenDir(dir.Artifacts())
	} else {
		s.Store, err = artifact.Open(ctx, cfg.Artifacts)
	}
	if err != nil {
		return nil, err
	}
	s.Reload(cfg)
	return s, nil
}

// Close releases the artifact store.
func (s *Site) Close() error { return s.Store.Close() }

// secretName tells NPM_TOKEN from NODE_ENV: masking "production" would spoil every log.
var secretName = regexp.MustCompile(`(?i)token|secret|key|pass|credential|auth|dsn`)

// Reload makes cfg the configuration for every later step.
func (s *Site) Reload(cfg *config.Config) {
	names := append(cfg.SecretEnv(), "TEMPORAL_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
	for _, repo := range cfg.Repos {
		for _, name := range repo.Sandbox.Env {
			if secretName.MatchString(name) {
				names = append(names, name)
			}
		}
	}
	var secrets []string
	for _, name := range names {
		if value := secret(name); len(value) >= redact.MinLength {
			secrets = append(secrets, value)
		}
	}
	s.current.Store(&settings{config: cfg, secrets: secrets, redactor: redact.New(secrets...)})
}

// Config is the configuration in force.
func (s *Site) Config() *config.Config { return s.current.Load().config }

// Redactor masks every secret that this process knows.
func (s *Site) Redactor() *redact.Redactor { return s.current.Load().redactor }

// Redact masks them in a text, by the configuration in force when it is called.
func (s *Site) Redact(text string) string { return s.Redactor().String(text) }

// Secrets lists their values, so that a change can be searched for them.
func (s *Site) Secrets() []string { return s.current.Load().secrets }

// Project returns a configured repository. A sandbox kind, if given, replaces its own.
func (s *Site) Project(name, sandboxKind string) (*Project, error) {
	cfg := s.Config()
	repo, err := cfg.Repo(name)
	if err == nil && repo.Name != name {
		err = fmt.Errorf("the repository is spelt %s, not %s", repo.Name, name)
	}
	if err == nil {
		repo, err = cfg.WithSandbox(repo, sandboxKind)
	}
	if err != nil {
		return nil, blocker(err.Error(), "mend the worker's drover.yaml")
	}
	return &Project{Repo: repo, Site: s, config: cfg}, nil
}

func blocker(cause, cure string) error {
	return &pipeline.Failure{Class: pipeline.NonRetryable, Cause: cause, Cure: cure}
}

// cached keeps what build returns under a key, unless that is an error.
func cached[T any](cache *sync.Map, key string, build func() (T, error)) (T, error) {
	value, ok := cache.Load(key)
	if !ok {
		built, err := build()
		if err != nil {
			return built, err
		}
		value, _ = cache.LoadOrStore(key, built)
	}
	return value.(T), nil
}

// secret reads a variable without the space that pasting adds.
func secret(name string) string { return strings.TrimSpace(os.Getenv(name)) }
