package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Repo finds a repository by drover's name for it, in any letter case.
func (c *Config) Repo(name string) (Repo, error) {
	var known []string
	for _, repo := range c.Repos {
		if strings.EqualFold(repo.Name, name) {
			return repo, nil
		}
		known = append(known, repo.Name)
	}
	return Repo{}, c.notConfigured(name, nearest(name, known))
}

var issueURL = regexp.MustCompile(`^([^?#]+)/issues/([1-9]\d{0,8})/?(?:[?#].*)?$`)

// RepoByIssueURL finds the repository and number of the issue at a web address.
func (c *Config) RepoByIssueURL(address string) (Repo, int, error) {
	m := issueURL.FindStringSubmatch(strings.TrimSpace(address))
	if m == nil {
		return Repo{}, 0, problem("expected an issue's address, such as https://github.com/acme/api/issues/42")
	}
	number, _ := strconv.Atoi(m[2]) // the pattern admits only numbers
	wanted, ok := parseLocation(m[1])
	if !ok {
		return Repo{}, 0, problem("expected an http:// or https:// address with an owner and a name, and no user or token")
	}
	for _, repo := range c.Repos {
		if at := repo.Location(); strings.EqualFold(at.withoutScheme(), wanted.withoutScheme()) {
			return repo, number, nil
		}
	}
	return Repo{}, 0, c.notConfigured(m[1], "")
}

func (l Location) withoutScheme() string {
	_, server, _ := strings.Cut(l.Server, "://")
	return server + "/" + l.FullName()
}

func (c *Config) notConfigured(name, suggestion string) error {
	message := fmt.Sprintf("repository %q is not configured; add it under `repos:`", clip(name))
	return &Error{Problems: []Problem{{File: c.Path, Message: message, Nearest: suggestion}}}
}

func problem(message string) error { return &Error{Problems: []Problem{{Message: message}}} }

// AgentFor is the agent that plays a role in one of c's repositories.
func (c *Config) AgentFor(repo Repo, role Role) Agent {
	overrides := map[Role]string{
		RolePlanner:   repo.Roles.Planner,
		RoleBuilder:   repo.Roles.Builder,
		RoleApplier:   repo.Roles.Applier,
		RoleArchitect: repo.Roles.Architect,
	}
	return c.Agents[cmp.Or(overrides[role], repo.Agent)]
}

// ReviewerAgent is the agent behind one of a repository's reviewers.
func (c *Config) ReviewerAgent(repo Repo, reviewer Reviewer) Agent {
	return c.Agents[cmp.Or(reviewer.Agent, repo.Agent)]
}

// AgentsOf lists, by name, every agent that a repository names and their fallbacks.
func (c *Config) AgentsOf(repo Repo) []Agent {
	used := map[string]Agent{}
	for _, ref := range repo.agentRefs() {
		for _, name := range c.fallbacks(*ref.name) {
			used[name] = c.Agents[name]
		}
	}
	var agents []Agent
	for _, name := range sortedKeys(used) {
		agents = append(agents, used[name])
	}
	return agents
}

// fallbacks follows an agent's fallbacks, itself first, until they end or repeat.
func (c *Config) fallbacks(name string) []string {
	var chain []string
	for {
		agent, ok := c.Agents[name]
		if !ok || slices.Contains(chain, name) {
			return chain
		}
		chain, name = append(chain, name), agent.Fallback
	}
}

func (s *Settings) agentRefs() []ref {
	refs := []ref{
		{"agent", &s.Agent},
		{"roles.planner", &s.Roles.Planner},
		{"roles.builder", &s.Roles.Builder},
		{"roles.applier", &s.Roles.Applier},
		{"roles.architect", &s.Roles.Architect},
	}
	for i := range s.Reviewers {
		refs = append(refs, ref{item("reviewers", i) + ".agent", &s.Reviewers[i].Agent})
	}
	return refs
}
