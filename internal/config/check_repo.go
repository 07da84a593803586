package config

import (
	"math"
	"net/netip"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// checkRepo adds the checks that `defaults:` alone can't fail, since a
// repository may supply the other half.
func (c *Config) checkRepo(r *report, key string, repo Repo) {
	if !validRepoName(repo.Name) {
		r.addf(key+".name", "expected a name such as acme/api, of ASCII letters, digits, '.', '_' and '-', since it is used in ids and paths")
	}
	c.checkSettings(r, key, repo.Settings)
	if app := repo.App; app != (App{}) {
		if repo.Forge != ForgeGitHub {
			r.addf(key+".app", "only the github forge has Apps; use token_env for %s", repo.Name)
		}
		positive(r, key+".app.id", app.ID)
		positive(r, key+".app.installation_id", app.InstallationID)
		if (app.PrivateKeyEnv == "") == (app.PrivateKeyFile == "") {
			r.addf(key+".app", "needs exactly one of private_key_env and private_key_file")
		}
	}
	if woodpecker := repo.CI.Woodpecker; woodpecker.TokenEnv != "" {
		required(r, key+".ci.woodpecker.url", woodpecker.URL)
	}
	for _, agent := range c.AgentsOf(repo) {
		if agent.Auth == AuthLogin && repo.Sandbox.Kind != SandboxHost {
			r.addf(key+".sandbox.kind", "agent %q has `auth: login`, which only the host sandbox can reach; use `auth: token` or `kind: host`", agent.Name)
		}
	}
}

func (c *Config) checkSettings(r *report, key string, s Settings) {
	checkURL(r, key+".api_url", s.APIURL)
	checkURL(r, key+".ci.woodpecker.url", s.CI.Woodpecker.URL)
	required(r, key+".label", s.Label)
	required(r, key+".agent", s.Agent)
	required(r, key+".commit.name", s.Commit.Name)
	required(r, key+".commit.email", s.Commit.Email)
	positive(r, key+".poll", s.Poll)
	if strings.HasPrefix(s.Base, "-") || strings.ContainsAny(s.Base, " \t\n~^:?*[\\") || strings.Contains(s.Base, "..") {
		r.addf(key+".base", "expected a branch name, such as main")
	}
	if _, ok := c.Budgets[s.Budget]; !ok {
		r.unknown(key+".budget", "budget", s.Budget, sortedKeys(c.Budgets))
	}
	for _, ref := range s.agentRefs() {
		if _, ok := c.Agents[*ref.name]; !ok && *ref.name != "" {
			r.unknown(child(key, ref.key), "agent", *ref.name, sortedKeys(c.Agents))
		}
	}
	reviewers := map[string]string{}
	for i, reviewer := range s.Reviewers {
		at := item(key+".reviewers", i)
		checkName(r, at+".name", reviewer.Name)
		unique(r, at+".name", reviewer.Name, reviewers)
		checkGlobs(r, at+".paths", reviewer.Paths)
	}
	checkGates(r, key+".gates", s.Gates)
	checkGlobs(r, key+".protected", s.Protected)
	for i, pattern := range s.NonRetryable {
		if _, err := regexp.Compile(pattern); err != nil {
			r.addf(item(key+".non_retryable", i), "%v; put a backslash before punctuation that is meant literally", err)
		}
	}
	checkSandbox(r, key+".sandbox", s.Sandbox)
	limits, fields := keysOf(reflect.TypeFor[Limits]())
	for i, limit := range limits {
		// Decoding has already refused negative numbers.
		if reflect.ValueOf(s.Limits).FieldByIndex(fields[i]).IsZero() {
			r.addf(key+".limits."+limit, "must be more than zero")
		}
	}
}

func checkGates(r *report, key string, gates []Gate) {
	seen := map[string]string{}
	for i, gate := range gates {
		at := item(key, i)
		checkName(r, at+".name", gate.Name)
		unique(r, at+".name", gate.Name, seen)
		required(r, at+".run", gate.Run)
		if gate.Dir != "" && !filepath.IsLocal(gate.Dir) {
			r.addf(at+".dir", "must be a relative path inside the repository")
		}
		checkGlobs(r, at+".paths", gate.Paths)
		checkGlobs(r, at+".tests", gate.Tests)
		checkGlobs(r, at+".spec", gate.Spec)
	}
}

// checkGlobs also refuses the .gitignore habits that would silently match nothing.
func checkGlobs(r *report, key string, globs []string) {
	for i, glob := range globs {
		fromRoot := strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		switch {
		case !doublestar.ValidatePattern(glob):
			r.addf(item(key, i), "%q is not a valid glob; close its [ or {", clip(glob))
		case strings.HasPrefix(glob, "!"):
			r.addf(item(key, i), "globs can't be negated; list what should match")
		case strings.HasSuffix(glob, "/"):
			r.add(item(key, i), "globs match files, not directories", fromRoot+"**")
		case fromRoot != glob:
			r.add(item(key, i), "globs start at the repository's root, with no leading / or ./", fromRoot)
		}
	}
}

// leastMemory is the smallest limit that Docker accepts.
const leastMemory = 6 << 20

func checkSandbox(r *report, key string, s Sandbox) {
	if s.Memory > 0 && s.Memory < leastMemory {
		r.addf(key+".memory", "%d bytes is too little; give a unit, as in 4g", s.Memory)
	}
	for i, host := range s.AllowHosts {
		if strings.ContainsAny(host, "/@ ") {
			r.addf(item(key+".allow_hosts", i), "expected a host name or preset, with no scheme or path")
		}
	}
	for i, address := range s.AllowAddresses {
		_, notAddress := netip.ParseAddr(address)
		if _, notRange := netip.ParsePrefix(address); notAddress != nil && notRange != nil {
			r.addf(item(key+".allow_addresses", i), "expected an IP address or a range such as 10.1.0.0/16; names go under allow_hosts")
		}
	}
	seen := map[string]string{}
	for i, service := range s.Services {
		at := item(key+".services", i)
		checkName(r, at+".name", service.Name)
		unique(r, at+".name", service.Name, seen)
		if service.Run == "" && service.Image == "" {
			r.addf(at+".run", "a service needs a command to run, or an image")
		}
		if service.Port < 1 || service.Port > math.MaxUint16 {
			r.addf(at+".port", "a service needs the port that it listens on, from 1 to %d", math.MaxUint16)
		}
	}
}
