package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Local describes a repository given on the command line. Fields left empty
// come from `defaults:`.
type Local struct {
	// Dir is the repository, relative to the working directory.
	Dir string
	// Name is local/ and the directory's name unless set.
	Name string
	// Gates are shell commands, which replace the default gates.
	Gates []string
	// Agent is a configured agent's name, or claude or codex. It plays every role.
	Agent string
	// Sandbox is a sandbox kind.
	Sandbox string
}

// AddLocalRepo builds a repository on the local forge and adds it to c, in
// place of any of the same name. On error c is unchanged.
func (c *Config) AddLocalRepo(l Local) (Repo, error) {
	dir, err := filepath.Abs(l.Dir)
	if err != nil {
		return Repo{}, fmt.Errorf("locating %s: %w", l.Dir, err)
	}
	repo := Repo{Name: cmp.Or(l.Name, localName(dir)), URL: dir, Settings: c.Defaults}
	repo.Forge, repo.APIURL, repo.App, repo.CI = ForgeLocal, "", App{}, CI{Checks: Checks{Mode: ChecksNone}}
	repo.TokenEnv, repo.ReadTokenEnv, repo.WebhookSecretEnv = "", "", ""
	if len(l.Gates) > 0 {
		repo.Gates = nil
	}
	for i, command := range l.Gates {
		name := fmt.Sprintf("gate-%d", i+1)
		repo.Gates = append(repo.Gates, Gate{Name: name, Run: strings.TrimSpace(command), RequireFailingTest: repo.RequireFailingTest})
	}

	next, r := *c, newReport("")
	next.Agents = maps.Clone(c.Agents)
	if name := strings.ToLower(l.Agent); name != "" {
		if _, ok := next.Agents[name]; !ok && AgentKind(name) == AgentCodex {
			next.Agents[name] = c.completeAgent(r, name, Agent{})
		}
		repo.Reviewers = slices.Clone(repo.Reviewers)
		for _, ref := range repo.agentRefs() {
			*ref.name = ""
		}
		repo.Agent = name
	}
	if repo, err = next.WithSandbox(repo, l.Sandbox); err != nil {
		return Repo{}, err
	}
	sameName := func(other Repo) bool { return strings.EqualFold(other.Name, repo.Name) }
	next.Repos = append(slices.DeleteFunc(slices.Clone(c.Repos), sameName), repo)
	if next.checkSecrets(r); r.err() != nil {
		return Repo{}, r.err()
	}
	*c = next
	return repo, nil
}

// WithSandbox returns repo with the sandbox kind given on the command line, if
// one was, and checks that the result still works.
func (c *Config) WithSandbox(repo Repo, kind string) (Repo, error) {
	r := newReport("")
	if valid := repo.Sandbox.Kind.values(); kind != "" && !slices.Contains(valid, canonical(kind)) {
		r.unknown("--sandbox", "kind", kind, valid)
	}
	repo.Sandbox.Kind = cmp.Or(SandboxKind(canonical(kind)), repo.Sandbox.Kind)
	c.checkRepo(r, repo.Name, repo)
	if err := r.err(); err != nil {
		return Repo{}, err
	}
	return repo, nil
}
