// Package codex runs OpenAI's Codex CLI as an agent.
package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/sandbox"
)

const (
	vendorURL  = "https://api.openai.com/v1"
	keyEnv     = "OPENAI_API_KEY"
	homeEnv    = "CODEX_HOME"
	schemaFile = "schema.json"
)

// assumedPrices stand in until the operator sets some. Codex reports no
// dollars, and a run that seemed free would escape every budget.
var assumedPrices = agent.Prices{Input: 5, CachedInput: 0.5, Output: 30}

type cli struct {
	options agent.Options
	needs   agent.Needs
	store   agent.Store
}

// New returns a Codex agent. Its error is a Fatal *agent.Failure.
func New(options agent.Options) (agent.Agent, error) {
	if len(options.Command) == 0 {
		options.Command = []string{"codex"}
	}
	options.Command = slices.Concat([]string{native(options.Command[0])}, options.Command[1:])
	options.Prices = cmp.Or(options.Prices, assumedPrices)
	c := &cli{
		options: options,
		needs:   agent.Needs{Program: options.Command[0]},
		store:   agent.Store{Format: "codex", Dir: ".codex", Glob: "sessions/*/*/*/rollout-*-%s.jsonl", Place: place},
	}
	switch options.Auth {
	case agent.AuthLogin:
		c.needs.RealHome, c.store.Login, c.store.LoginDir = true, true, options.Env(homeEnv)
		return c, nil
	case agent.AuthToken:
		return nil, &agent.Failure{
			Class: agent.Fatal,
			Cause: fmt.Sprintf("agent %s has `auth: token`, which is for Claude Code", options.Name),
			Cure:  "use `auth: key`, or `auth: login` for a subscription",
		}
	}
	secret, err := options.Credential(keyEnv, "use your own sign-in with `auth: login`")
	if err != nil {
		return nil, err
	}
	c.needs.Secret = secret
	c.needs.Model = &sandbox.Model{BaseURL: cmp.Or(options.BaseURL, vendorURL), Header: sandbox.HeaderBearer, Credential: secret}
	return c, nil
}

// place gives a conversation a name of the form that Codex reads. It looks only at the id.
func place(id, _ string) string {
	return "sessions/2000/01/01/rollout-2000-01-01T00-00-00-" + id + ".jsonl"
}

func (c *cli) Needs() agent.Needs { return c.needs }

func (c *cli) Store() *agent.Store { return &c.store }

func (c *cli) Prepare(launch agent.Launch) (agent.Session, error) {
	schema, err := launch.Request.Role.StrictSchema()
	if err != nil {
		return nil, err
	}
	if err := agent.Folder(launch.Outside.Exchange).Write(schemaFile, schema); err != nil {
		return nil, fmt.Errorf("writing the answer's schema: %w", err)
	}
	// Without --cd, a resumed conversation goes back to the workspace where it began.
	argv := slices.Concat(c.options.Command, []string{"exec", "--cd", launch.Inside.Workspace})
	if launch.Resume != "" {
		argv = append(argv, "resume", launch.Resume)
	}
	argv = append(argv, "--json", "--skip-git-repo-check", "--ignore-rules", "--output-schema", path.Join(launch.Inside.Exchange, schemaFile))
	if c.options.Model != "" {
		argv = append(argv, "--model", c.options.Model)
	}
	env := []string{"TZ=UTC", homeEnv + "=" + cmp.Or(c.store.LoginDir, path.Join(launch.Inside.Home, c.store.Dir))}
	if c.store.Login {
		// The user's config.toml is neither drover's to write nor fit for an unattended run.
		argv = append(argv, "--ignore-user-config")
		for _, setting := range c.settings(launch) {
			argv = append(argv, "--config", setting)
		}
	} else {
		env = append(env, keyEnv+"="+launch.Model.Credential)
		config := strings.Join(c.settings(launch), "\n") + "\n"
		if err := agent.Folder(launch.Outside.Home).Write(c.store.Dir+"/config.toml", []byte(config)); err != nil {
			return nil, fmt.Errorf("writing Codex's settings: %w", err)
		}
	}
	s := &session{spec: sandbox.Spec{Argv: append(argv, "-"), Env: env}, launch: launch}
	s.meter = meter{
		store: &c.store, home: launch.Outside.Home, id: launch.Resume,
		prices: c.options.Prices, budget: launch.Request.BudgetUSD, model: c.options.Model,
	}
	s.meter.start()
	return s, nil
}

// settings are lines of TOML, each of which also serves as a --config argument.
func (c *cli) settings(launch agent.Launch) []string {
	settings := []string{
		// drover's sandbox is the boundary. Codex's own can't start inside it, and would keep tests from their caches and services.
		`sandbox_mode="danger-full-access"`,
		`approval_policy="never"`,
		// An untrusted project's .codex settings, hooks and MCP servers are not loaded.
		fmt.Sprintf(`projects={%s={trust_level="untrusted"}}`, quote(launch.Inside.Workspace)),
		// The prompt has the base's AGENTS.md; the workspace's may be the change's own work.
		`project_doc_max_bytes=0`,
		// A sub-agent's tokens would be counted in another conversation, outside the budget.
		`agents.enabled=false`,
		`web_search="disabled"`,
		`check_for_update_on_startup=false`,
		`analytics.enabled=false`,
		// A login shell would replace the PATH that leads to the operator's toolchain.
		`allow_login_shell=false`,
		fmt.Sprintf(`shell_environment_policy.exclude=[%s]`, quote(keyEnv)),
	}
	for _, feature := range []string{"hooks", "plugins", "apps", "shell_snapshot", "unbounded_connection_retries"} {
		settings = append(settings, "features."+feature+"=false")
	}
	url := cmp.Or(launch.Model.BaseURL, c.options.BaseURL)
	if url == "" {
		return settings
	}
	credential := "env_key=" + quote(keyEnv)
	if c.store.Login {
		credential = "requires_openai_auth=true"
	}
	// A longer outage is waited out by the workflow, which holds no place meanwhile.
	return append(settings, `model_provider="drover"`, fmt.Sprintf(
		`model_providers.drover={name="drover",wire_api="responses",base_url=%s,%s,request_max_retries=1,stream_max_retries=2}`,
		quote(url), credential))
}

// quote makes a TOML string, whose escapes include all of JSON's.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}
