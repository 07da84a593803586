package config

import (
	"regexp"
	"slices"
	"strings"
)

// ref is a key whose value names something else: an agent, a budget or a variable.
type ref struct {
	key  string
	name *string
}

// SecretEnv lists, sorted, the names of all environment variables that hold
// drover's own secrets. It leaves out sandbox.env, which is meant for gates.
func (c *Config) SecretEnv() []string {
	var all []string
	for _, secret := range c.secretRefs() {
		all = append(all, *secret.name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (c *Config) secretRefs() []ref {
	refs := []ref{{"dashboard_token_env", &c.DashboardTokenEnv}, {"notify_url_env", &c.NotifyURLEnv}}
	for _, name := range sortedKeys(c.Agents) {
		agent := c.Agents[name]
		refs = append(refs, ref{"agents." + name + ".key_env", &agent.KeyEnv})
	}
	c.eachSettings(func(key string, s *Settings) {
		refs = append(refs,
			ref{key + ".token_env", &s.TokenEnv},
			ref{key + ".read_token_env", &s.ReadTokenEnv},
			ref{key + ".webhook_secret_env", &s.WebhookSecretEnv},
			ref{key + ".app.private_key_env", &s.App.PrivateKeyEnv},
			ref{key + ".ci.woodpecker.token_env", &s.CI.Woodpecker.TokenEnv})
	})
	return slices.DeleteFunc(refs, func(secret ref) bool { return *secret.name == "" })
}

func (c *Config) eachSettings(visit func(key string, s *Settings)) {
	visit("defaults", &c.Defaults)
	for i := range c.Repos {
		visit(item("repos", i), &c.Repos[i].Settings)
	}
}

func (c *Config) checkSecrets(r *report) {
	holder := map[string]string{}
	for _, secret := range c.secretRefs() {
		checkEnvName(r, secret.key, *secret.name)
		holder[*secret.name] = secret.key
	}
	c.eachSettings(func(key string, s *Settings) {
		for i, name := range s.Sandbox.Env {
			at := item(key+".sandbox.env", i)
			checkEnvName(r, at, name)
			if owner, ok := holder[name]; ok {
				r.addf(at, "%s holds the secret of %s, and gates run code that agents wrote; give them a separate credential under another name", name, r.origin(owner))
			}
		}
	})
}

var (
	envName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	shellStyle  = regexp.MustCompile(`^\$\{?([A-Z_]+)\}?$`)
	githubToken = regexp.MustCompile(`^(gh[pousr]_\w{20}|github_pat_\w{20})`)
	longRun     = regexp.MustCompile(`[A-Za-z0-9]{24,}`)
)

// checkEnvName never echoes the value, which may be the secret itself.
func checkEnvName(r *report, key, name string) {
	if m := shellStyle.FindStringSubmatch(name); m != nil {
		r.add(key, "write the variable's name without $", m[1])
		return
	}
	// Many tokens are valid names too, but names break into words.
	if !envName.MatchString(name) || githubToken.MatchString(name) || strings.ContainsAny(longRun.FindString(name), "0123456789") {
		r.addf(key, "expected the name of an environment variable, and this looks like its value; export the value, and write the name here")
	}
}
