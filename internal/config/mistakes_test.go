package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func problems(t *testing.T, text string) []Problem {
	t.Helper()
	_, err := Parse("drover.yaml", []byte(text))
	var found *Error
	require.ErrorAs(t, err, &found, text)
	return found.Problems
}

func TestAllMistakesAreReportedOnceEach(t *testing.T) {
	_, err := Parse("drover.yaml", []byte("repos:\n  - name: a/b\n    lable: x\n    merge_method: sqash\n  - name: a/c\ndefaults:\n  agent: cluade\n"))
	require.EqualError(t, err, `drover.yaml:3: repos[0].lable: unknown key; did you mean "label"?
drover.yaml:4: repos[0].merge_method: unknown value "sqash" (one of: squash, merge, rebase); did you mean "squash"?
drover.yaml:7: defaults.agent: unknown agent "cluade" (one of: claude); did you mean "claude"?`)
}

func inRepo(keys string) string { return "repos: [{name: a/b, " + keys + "}]" }

var mistakes = map[string]string{
	"version: 2\nshiny: true":        "1: version: this file is version 2",
	"repos:\n\t- name: a/b":          "2: indented with a tab",
	"listen: a:1\nListen: a:2":       "2: listen: already set on line 1",
	"listen: a:1\n---\nlisten: a:2":  "2: a second YAML document",
	"label: caf\xe9 x":               "save the file as UTF-8",
	"x-a: &a [*a]":                   "nested more than",
	"version:\u00a01\nlisten: a:1":   "1: holds a no-break space",
	"```yaml\nversion: 1\n```":       "1: holds a Markdown code fence",
	"just words":                     "expected keys",
	"gates: []":                      "move it into an entry of `repos:`",
	"listen: 8420":                   "expected host:port",
	"artifacts: gs://b":              "s3://bucket",
	"artifact_retention: 30":         "write days as in 30d",
	"budgets: {web: {}}":             "budgets.web.daily_usd: must be set",
	"agents: {a: {kind: command}}":   "agents.a.command: required",
	"agents: {a: {command: run it}}": "expected a list",
	"agents: {claude: {fallback: codex}, codex: {fallback: claude}}": "claude → codex → claude",
	"agents: {claude: {auth: login}}\nrepos: [{name: a/b}]":          "2: repos[0].sandbox.kind: agent",
	"repos: [{name: a/b}, {name: A/B, label: x}]":                    "the same as repos[0].name",
	"repos: [{name: a/b}, {name: c, url: 'https://github.com/a/b'}]": "the same as repos[0].url",
	"repos: [{name: ../b}]":                                          "repos[0].name: expected a name",
	"repos: [{name: 'a/b#1'}]":                                       "repos[0].name: expected a name",
	inRepo("url: 'https://example.com/a/b'"):                         "set forge to github or gitea",
	inRepo("forge: gitea"):                                           "web address",
	inRepo("forge: local"):                                           "the repository's path",
	inRepo("budget: defaul"):                                         `did you mean "default"`,
	inRepo("token: x"):                                               `did you mean "token_env"`,
	inRepo("token_env: $TOKEN"):                                      `did you mean "TOKEN"`,
	inRepo("limits: {ci_fixes: 0}"):                                  "more than zero",
	inRepo("limits: {issue_usd: -1}"):                                "negative",
	inRepo("limits: {issue_usd: .inf}"):                              "expected a number",
	inRepo("poll: soon"):                                             "expected a duration",
	inRepo("draft: maybe"):                                           "true, false",
	inRepo("protected: ['a[']"):                                      "not a valid glob",
	inRepo("protected: [/deploy/]"):                                  `did you mean "deploy/**"`,
	inRepo("non_retryable: ['(']"):                                   "missing closing )",
	inRepo("non_retryable: ['']"):                                    "empty entry",
	inRepo("ci: {checks: []}"):                                       "auto or none",
	inRepo("app: {id: 1, installation_id: 2}"):                       "exactly one of",
	inRepo("gates: [{name: a, run: x, dir: ../y}]"):                  "inside the repository",
	inRepo("gates: [{name: a, run: x}, {name: a, run: y}]"):          "the same as",
	inRepo("reviewers: [{name: a, agent: codex}]"):                   "reviewers[0].agent: unknown agent",
	inRepo("sandbox: {env: [GITHUB_TOKEN]}"):                         "secret of repos[0].token_env",
	inRepo("sandbox: {env: [ANTHROPIC_API_KEY]}"):                    "secret of agents.claude.key_env",
	inRepo("sandbox: {services: [{name: db, run: pg}]}"):             "services[0].port: a service needs the port",
	"agents: {codex: {auth: token}}":                                 "token is for Claude Code",
	inRepo("sandbox: {memory: 512}"):                                 "give a unit",
	inRepo("sandbox: {allow_addresses: [db.example]}"):               "IP address",
}

func TestEachMistakeIsNamed(t *testing.T) {
	for text, want := range mistakes {
		if found := problems(t, text); assert.Len(t, found, 1, text) {
			assert.Contains(t, found[0].String(), want)
		}
	}
}

func TestPastedSecretsAreNotEchoed(t *testing.T) {
	for _, secret := range []string{"ghp_" + strings.Repeat("aB", 18), strings.Repeat("c0ffee42", 5), "sk-ant-made-up"} {
		for _, keys := range []string{"token_env: %s", "token: %s", "url: 'https://%s@github.com/a/b'", "sandbox: {env: [X=%s]}", "token_env: %[1]s, sandbox: {env: [%[1]s]}"} {
			assert.NotContains(t, fmt.Sprint(problems(t, inRepo(fmt.Sprintf(keys, secret)))), secret)
		}
	}
}

func TestAFileIsReadUpToEachLimit(t *testing.T) {
	// A thousand values for each alias, and the rest one by one.
	values := func(count int) string {
		const overhead = 1 + 1 + 1000 + 1 + 1 // the root, and each key with its list
		count -= overhead
		return "x-a: &a [" + strings.Repeat("a,", 999) + "]\nx-b: [" + strings.Repeat("*a,", count/1000) + strings.Repeat("a,", count%1000) + "]"
	}
	for _, c := range []struct {
		file    func(int) string
		limit   int
		refusal string
	}{
		{func(size int) string { return strings.Repeat("#", size) }, maxFileBytes, "4 MiB"},
		{func(depth int) string { return "x-a: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) }, maxDepth, "nested"},
		{values, maxValues, "once aliases are expanded"},
	} {
		parse(t, c.file(c.limit))
		assert.Contains(t, problems(t, c.file(c.limit+1))[0].Message, c.refusal)
	}
}

func TestAnAliasBombIsRefused(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	assert.Contains(t, problems(t, bomb)[0].Message, "once aliases are expanded")
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(file, []byte(text))
		if err != nil {
			require.IsType(t, &Error{}, err)
			return
		}
		for _, repo := range c.Repos {
			require.NotEmpty(t, c.AgentFor(repo, RoleBuilder).Kind)
			require.Equal(t, repo.Forge == ForgeLocal, repo.Location().Owner == "")
		}
	})
}
