package config

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const file = "/etc/drover/drover.yaml"

func parse(t *testing.T, text string) *Config {
	t.Helper()
	t.Setenv("HOME", "/home/ada")
	c, err := Parse(file, []byte(text))
	require.NoError(t, err)
	return c
}

const sample = `repos:
  - name: acme/api
    limits: {issue_usd: 5}
    require_approval: []
    gates:
      - {name: test, run: make test}
      - {name: lint, run: make lint, require_failing_test: false}
  - url: https://example.com:3000/git/Acme/web.git/
    forge: gitea
    lessons: false
    roles: {planner: mine}
    ci: {checks: [build]}
defaults:
  require_failing_test: true
  limits: {review_rounds: 2, ci_wait: 1d12h}
  gates: [{name: all, run: make}]
  sandbox: {mounts: [~/go, tools], memory: 2g, services: [{name: db, run: pg, port: 5432, env: {PGUser: x}}]}
agents:
  mine: {command: [./agent, ./x], fallback: codex}
  codex:
`

func TestDefaultsMergeUnderEachRepository(t *testing.T) {
	c := parse(t, sample)
	api, web := c.Repos[0], c.Repos[1]
	assert.Equal(t, "/home/ada/.local/share/drover", c.DataDir)
	assert.Equal(t, []float64{5, 20}, []float64{api.Limits.IssueUSD, web.Limits.IssueUSD})
	assert.Equal(t, 2, api.Limits.ReviewRounds)
	assert.Equal(t, 36*time.Hour, api.Limits.CIWait)
	assert.Empty(t, api.RequireApproval)
	assert.Equal(t, []Effect{EffectMerge}, web.RequireApproval)
	assert.Equal(t, []Gate{{Name: "test", Run: "make test", RequireFailingTest: true}, {Name: "lint", Run: "make lint"}}, api.Gates)
	assert.Equal(t, []Gate{{Name: "all", Run: "make", RequireFailingTest: true}}, web.Gates)
	assert.Equal(t, []bool{true, false}, []bool{api.Lessons, web.Lessons})
	assert.Equal(t, []string{"/home/ada/go", "/etc/drover/tools"}, web.Sandbox.Mounts)
	assert.Equal(t, map[string]string{"PGUser": "x"}, web.Sandbox.Services[0].Env)
	assert.Equal(t, Bytes(2<<30), web.Sandbox.Memory)
	assert.Equal(t, Checks{Mode: ChecksNamed, Names: []string{"build"}}, web.CI.Checks)
	assert.Equal(t, "https://github.com/acme/api", api.URL)
	assert.Equal(t, Location{Server: "https://example.com:3000/git", Host: "example.com:3000", Owner: "Acme", Name: "web"}, web.Location())
	assert.Equal(t, []string{"/etc/drover/agent", "./x"}, c.AgentFor(web, RolePlanner).Command)
	assert.Equal(t, AgentClaude, c.AgentFor(web, RoleBuilder).Kind)
	assert.Equal(t, []string{"ANTHROPIC_API_KEY", "GITEA_TOKEN", "GITHUB_TOKEN", "OPENAI_API_KEY"}, c.SecretEnv())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "repos:\n  - name: a/b\n    merge_method: rebase\n    poll: 90s\n    draft: true\n    require_approval: [pull_request]\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want := parse(t, clean)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		utf16,
		"---\n" + strings.ReplaceAll(clean, ": ", ":\t") + "---\n",
		"Repos:\n- NAME: a/b\n  Merge-Method: Rebase\n  poll: 90\n  draft: Yes\n  require_approval: Pull-Request\n  label:\n",
		"x-a: &a {poll: 1m 30s, draft: false}\nx-b: &b {merge_method: rebase, require_approval: [pull_request]}\nrepos: [{draft: true, <<: [*a, *b], name: a/b}]",
	} {
		assert.Equal(t, want, parse(t, text), text)
	}
}

func TestEmptyAndMissingFiles(t *testing.T) {
	empty := parse(t, "# nothing yet\n")
	empty.Path = ""
	builtIn, err := Default()
	require.NoError(t, err)
	assert.Equal(t, builtIn, empty)
	_, err = Load(filepath.Join(t.TempDir(), "drover.yaml"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLookups(t *testing.T) {
	c := parse(t, sample)
	repo, err := c.Repo("ACME/Api")
	require.NoError(t, err)
	assert.Equal(t, "acme/api", repo.Name)
	_, err = c.Repo("acme/apo")
	assert.ErrorContains(t, err, `did you mean "acme/api"`)
	repo, number, err := c.RepoByIssueURL("http://EXAMPLE.com:3000/git/acme/web/issues/42#issuecomment-1")
	require.NoError(t, err)
	assert.Equal(t, "Acme/web", repo.Name)
	assert.Equal(t, 42, number)
	_, _, err = c.RepoByIssueURL("https://example.com/acme/api/issues/1")
	assert.ErrorContains(t, err, "not configured")
}

func TestDigestFollowsPolicyAlone(t *testing.T) {
	digest := func(text string) string { c := parse(t, text); return c.Digest(c.Repos[1]) }
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{"review_rounds: 2", "review_rounds: 9", true},
		{"lessons: false", "lessons: false\n    poll: 1m\n    trusted_users: []", true},
		{"  codex:", "  codex: {prices: {input: 1}}\n  unused: {kind: claude}", true},
		{"  codex:", "  codex: {model: other}", false},
		{"run: make}", "run: 'true'}", false},
		{"PGUser: x", "PGUser: y", false},
		{"lessons: false", "lessons: false\n    protected: []", false},
	} {
		assert.Equal(t, c.same, digest(sample) == digest(strings.Replace(sample, c.from, c.to, 1)), c.to)
	}
	c := parse(t, sample)
	data, err := json.Marshal(c.Repos[1])
	require.NoError(t, err)
	var carried Repo
	require.NoError(t, json.Unmarshal(data, &carried))
	assert.Equal(t, c.Repos[1], carried)
}

func TestAddLocalRepo(t *testing.T) {
	c := parse(t, "defaults: {token_env: T, roles: {planner: claude}, limits: {issue_usd: 3}}")
	_, err := c.AddLocalRepo(Local{Dir: "/src/x", Agent: "codex", Sandbox: "hots"})
	require.ErrorContains(t, err, `did you mean "host"`)
	require.Len(t, c.Agents, 1)

	repo, err := c.AddLocalRepo(Local{Dir: "/src/my app", Gates: []string{"make"}, Agent: "Codex", Sandbox: "Host"})
	require.NoError(t, err)
	assert.Equal(t, []Repo{repo}, c.Repos)
	assert.Equal(t, []string{"local/my-app", "/src/my app", ""}, []string{repo.Name, repo.URL, repo.TokenEnv})
	assert.Equal(t, []Gate{{Name: "gate-1", Run: "make"}}, repo.Gates)
	assert.Equal(t, AgentCodex, c.AgentFor(repo, RolePlanner).Kind)
	assert.Equal(t, AgentCodex, c.ReviewerAgent(repo, repo.Reviewers[0]).Kind)
	assert.Equal(t, SandboxHost, repo.Sandbox.Kind)
	assert.InDelta(t, 3, repo.Limits.IssueUSD, 0)
}
