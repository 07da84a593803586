package config

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// builtIn holds the defaults that depend on no other key.
func builtIn() *Config {
	return &Config{
		Version:           Version,
		DataDir:           "~/.local/share/drover",
		Listen:            "127.0.0.1:8420",
		Temporal:          Temporal{Namespace: "default", Listen: "127.0.0.1:7233", UIListen: "127.0.0.1:8233", Retention: 90 * day},
		ArtifactRetention: 30 * day,
		Slots:             Slots{Agents: 4, Gates: 4},
		Budgets:           map[string]Budget{DefaultName: {DailyUSD: 100}},
		Agents:            map[string]Agent{string(AgentClaude): {}},
		Defaults: Settings{
			Label:           "drover",
			HoldLabels:      []string{"hold", "do-not-merge"},
			PriorityLabels:  []string{"priority:critical", "priority:high"},
			Poll:            10 * time.Second,
			Budget:          DefaultName,
			Agent:           string(AgentClaude),
			Reviewers:       []Reviewer{{Name: "correctness"}, {Name: "tests"}},
			OnRedBase:       RedBaseContinue,
			Protected:       []string{".github/**", ".gitea/**", ".forgejo/**", ".woodpecker*", ".woodpecker/**", "**/CODEOWNERS"},
			RequireApproval: []Effect{EffectMerge},
			Lessons:         true,
			DeleteBranch:    true,
			MergeMethod:     MergeSquash,
			Commit:          Commit{Name: "drover", Email: "drover@localhost", SigningFormat: SigningSSH},
			CI:              CI{Checks: Checks{Mode: ChecksAuto}},
			Sandbox:         Sandbox{Kind: SandboxAuto},
			Limits: Limits{
				ReviewRounds: 5, SameError: 3, TotalErrors: 10, CIFixes: 3, Conflicts: 3, IssueUSD: 20, MaxActive: 4,
				WallClock: 2 * time.Hour, Inactivity: 5 * time.Minute, Heartbeat: time.Minute,
				Backoff: 30 * time.Second, CIWait: 2 * time.Hour, ApprovalTTL: day,
			},
		},
	}
}

// complete fills in the defaults that follow from other keys, and makes paths absolute.
func (c *Config) complete(r *report) {
	c.DataDir = c.absolute(r, "data_dir", c.DataDir)
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.Temporal.UIURL = strings.TrimRight(c.Temporal.UIURL, "/")
	if path, ok := strings.CutPrefix(c.Artifacts, "file://"); ok && path != "" && !filepath.IsAbs(path) {
		c.Artifacts = (&url.URL{Scheme: "file", Path: c.absolute(r, "artifacts", path)}).String()
	}
	for name, agent := range c.Agents {
		c.Agents[name] = c.completeAgent(r, name, agent)
	}
	c.completeSettings(r, "defaults", &c.Defaults)
	for i := range c.Repos {
		c.completeSettings(r, item("repos", i), &c.Repos[i].Settings)
		c.completeLocation(r, item("repos", i), &c.Repos[i])
	}
}

func (c *Config) completeAgent(r *report, name string, a Agent) Agent {
	a.Name, a.Fallback = name, strings.ToLower(a.Fallback)
	a.Auth = cmp.Or(a.Auth, AuthKey)
	switch named := AgentKind(name); {
	case a.Kind != "":
	case named == AgentClaude || named == AgentCodex:
		a.Kind = named
	case r.written("agents." + name + ".command"):
		a.Kind = AgentCommand
	}
	switch {
	case a.KeyEnv != "" || a.Auth == AuthLogin:
	case a.Kind == AgentClaude && a.Auth == AuthToken:
		a.KeyEnv = "CLAUDE_CODE_OAUTH_TOKEN"
	case a.Kind == AgentClaude:
		a.KeyEnv = "ANTHROPIC_API_KEY"
	case a.Kind == AgentCodex:
		a.KeyEnv = "OPENAI_API_KEY"
	}
	// A bare program name is for PATH to find.
	if len(a.Command) > 0 && strings.Contains(a.Command[0], "/") {
		a.Command[0] = c.absolute(r, "agents."+name+".command", a.Command[0])
	}
	return a
}

// completeSettings copies each list that it changes, since repositories share
// those that they inherit.
func (c *Config) completeSettings(r *report, key string, s *Settings) {
	s.Reviewers = slices.Clone(s.Reviewers)
	for _, ref := range append(s.agentRefs(), ref{"budget", &s.Budget}) {
		*ref.name = strings.ToLower(*ref.name)
	}
	s.TrustedUsers, s.ReviewBots = logins(s.TrustedUsers), logins(s.ReviewBots)
	s.App.PrivateKeyFile = c.absolute(r, key+".app.private_key_file", s.App.PrivateKeyFile)
	if s.Commit.SigningFormat == SigningSSH {
		s.Commit.SigningKey = c.absolute(r, key+".commit.signing_key", s.Commit.SigningKey)
	}
	s.Sandbox.Mounts = slices.Clone(s.Sandbox.Mounts)
	for i, mount := range s.Sandbox.Mounts {
		s.Sandbox.Mounts[i] = c.absolute(r, item(key+".sandbox.mounts", i), mount)
	}
	s.Gates = slices.Clone(s.Gates)
	for i := range s.Gates {
		if !r.written(item(key+".gates", i) + ".require_failing_test") {
			s.Gates[i].RequireFailingTest = s.RequireFailingTest
		}
	}
}

// logins drops the @ with which people write user names.
func logins(users []string) []string {
	users = slices.Clone(users)
	for i, user := range users {
		users[i] = strings.TrimPrefix(user, "@")
	}
	return users
}

// absolute expands ~ and anchors a relative path at the file's directory.
func (c *Config) absolute(r *report, key, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case strings.HasPrefix(path, "$"):
		r.addf(key, "variables are not expanded in paths; write the path out, or start it with ~/")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			r.addf(key, "can't expand ~: %v; set HOME, or write the path out", err)
		}
		return filepath.Join(home, path[1:])
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}
