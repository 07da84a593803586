// Package claude runs Claude Code as an agent.
package claude

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

const (
	vendorURL = "https://api.anthropic.com"
	keyEnv    = "ANTHROPIC_API_KEY"
	tokenEnv  = "CLAUDE_CODE_OAUTH_TOKEN"
	configEnv = "CLAUDE_CONFIG_DIR"

	// Sub-agents, schedules and web tools are left out: a run is one
	// conversation whose cost is in plain sight, behind the sandbox's allow-list.
	readingTools = "Bash,Read,Glob,Grep"
	editingTools = readingTools + ",Edit,Write,NotebookEdit"
)

type cli struct {
	options agent.Options
	needs   agent.Needs
	store   agent.Store
	// credentialEnv is where Claude Code looks for the credential. It is empty for a login.
	credentialEnv string
}

// New returns a Claude Code agent. Its error is a Fatal *agent.Failure.
func New(options agent.Options) (agent.Agent, error) {
	if len(options.Command) == 0 {
		options.Command = []string{"claude"}
	}
	c := &cli{
		options: options,
		needs:   agent.Needs{Program: options.Command[0]},
		store:   agent.Store{Format: "claude", Dir: ".claude", Glob: "projects/*/%s.jsonl", Place: place},
	}
	header, otherwise := sandbox.HeaderAPIKey, "use a subscription with `auth: token` or `auth: login`"
	switch options.Auth {
	case agent.AuthLogin:
		c.needs.RealHome, c.store.Login, c.store.LoginDir = true, true, options.Env(configEnv)
		return c, nil
	case agent.AuthToken:
		c.credentialEnv, header, otherwise = tokenEnv, sandbox.HeaderBearer, "first make one with `claude setup-token`"
	default:
		c.credentialEnv = keyEnv
	}
	secret, err := options.Credential(c.credentialEnv, otherwise)
	if err != nil {
		return nil, err
	}
	c.needs.Secret = secret
	c.needs.Model = &sandbox.Model{BaseURL: cmp.Or(options.BaseURL, vendorURL), Header: header, Credential: secret}
	return c, nil
}

var notInSlug = regexp.MustCompile(`[^a-zA-Z0-9]`)

// place follows Claude Code in naming a project's folder after its path.
func place(id, workspace string) string {
	const longestSlug = 200
	slug := notInSlug.ReplaceAllString(workspace, "-")
	return "projects/" + slug[:min(len(slug), longestSlug)] + "/" + id + ".jsonl"
}

func (c *cli) Needs() agent.Needs { return c.needs }

func (c *cli) Store() *agent.Store { return &c.store }

func (c *cli) Prepare(launch agent.Launch) (agent.Session, error) {
	schema, err := launch.Request.Role.Schema()
	if err != nil {
		return nil, err
	}
	tools := readingTools
	if launch.Request.Role.Edits() {
		tools = editingTools
	}
	argv := slices.Concat(c.options.Command, []string{
		"--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--json-schema", string(schema),
		// bypassPermissions is refused to root, which is who a container's user often is.
		"--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools,
		// The repository's settings would run its hooks and MCP servers.
		"--setting-sources", "user", "--strict-mcp-config",
	})
	if c.options.Model != "" {
		argv = append(argv, "--model", c.options.Model)
	}
	if launch.Resume != "" {
		argv = append(argv, "--resume", launch.Resume)
	}
	// Claude Code counts by its own prices; with the operator's, the session keeps the budget.
	if budget := launch.Request.BudgetUSD; budget > 0 && c.options.Prices == (agent.Prices{}) {
		argv = append(argv, "--max-budget-usd", strconv.FormatFloat(budget, 'f', -1, 64))
	}
	return &session{
		spec:   sandbox.Spec{Argv: argv, Env: c.env(launch)},
		launch: launch,
		meter:  meter{prices: c.options.Prices, resumed: launch.Resume != ""},
	}, nil
}

func (c *cli) env(launch agent.Launch) []string {
	env := []string{
		"TZ=UTC",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		// No hooks, plugins, skills or memory from the home either, which may be a person's.
		"CLAUDE_CODE_SAFE_MODE=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		// A longer outage is waited out by the workflow, which holds no place meanwhile.
		"CLAUDE_CODE_MAX_RETRIES=3",
		// Test suites outlast the usual two minutes, and the supervisor ends a tool that hangs.
		"BASH_DEFAULT_TIMEOUT_MS=1800000",
		"BASH_MAX_TIMEOUT_MS=3600000",
	}
	if url := cmp.Or(launch.Model.BaseURL, c.options.BaseURL); url != "" {
		env = append(env, "ANTHROPIC_BASE_URL="+url)
	}
	if c.credentialEnv != "" {
		env = append(env, c.credentialEnv+"="+launch.Model.Credential)
	}
	if c.store.LoginDir != "" {
		env = append(env, configEnv+"="+c.store.LoginDir)
	}
	return env
}
