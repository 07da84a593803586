package config

import (
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// check reports values that have the right type and still can't work.
func (c *Config) check(r *report) {
	positive(r, "version", c.Version)
	required(r, "data_dir", c.DataDir)
	required(r, "listen", c.Listen)
	required(r, "temporal.namespace", c.Temporal.Namespace)
	required(r, "temporal.listen", c.Temporal.Listen)
	checkAddress(r, "listen", c.Listen)
	checkAddress(r, "webhook_listen", c.WebhookListen)
	checkAddress(r, "temporal.address", c.Temporal.Address)
	checkAddress(r, "temporal.listen", c.Temporal.Listen)
	checkAddress(r, "temporal.ui_listen", c.Temporal.UIListen)
	checkURL(r, "public_url", c.PublicURL)
	checkURL(r, "temporal.ui_url", c.Temporal.UIURL)
	if u, err := url.Parse(c.Artifacts); c.Artifacts != "" && (err != nil || u.User != nil || u.Scheme != "file" && u.Scheme != "s3") {
		r.addf("artifacts", "expected file:///some/directory or s3://bucket, with no credentials in it")
	}
	checkRetention(r, "artifact_retention", c.ArtifactRetention)
	checkRetention(r, "temporal.retention", c.Temporal.Retention)
	positive(r, "slots.agents", c.Slots.Agents)
	positive(r, "slots.gates", c.Slots.Gates)
	for _, name := range sortedKeys(c.Budgets) {
		checkName(r, "budgets."+name, name)
		positive(r, "budgets."+name+".daily_usd", c.Budgets[name].DailyUSD)
	}
	for _, name := range sortedKeys(c.Agents) {
		c.checkAgent(r, "agents."+name, c.Agents[name])
	}
	c.checkSecrets(r)
	c.checkSettings(r, "defaults", c.Defaults)
	repoNames, places := map[string]string{}, map[string]string{}
	for i, repo := range c.Repos {
		key := item("repos", i)
		c.checkRepo(r, key, repo)
		unique(r, key+".name", repo.Name, repoNames)
		if repo.URL != "" {
			// Two entries may share a repository only if no issue starts in both.
			unique(r, key+".url", repo.URL+" "+repo.Label, places)
		}
	}
}

func (c *Config) checkAgent(r *report, key string, a Agent) {
	checkName(r, key, a.Name)
	checkURL(r, key+".base_url", a.BaseURL)
	switch {
	case a.Kind == "":
		r.addf(key+".kind", "required; one of: %s", strings.Join(a.Kind.values(), ", "))
	case a.Kind == AgentCommand && len(a.Command) == 0:
		r.addf(key+".command", "required for kind command: the program and its arguments, as a list")
	case a.Kind == AgentCodex && a.Auth == AuthToken:
		r.addf(key+".auth", "token is for Claude Code; use key, or login for a subscription")
	}
	if _, ok := c.Agents[a.Fallback]; !ok && a.Fallback != "" {
		r.unknown(key+".fallback", "agent", a.Fallback, sortedKeys(c.Agents))
	}
	// Of the agents in a cycle, the first by name reports it.
	if chain := c.fallbacks(a.Name); c.Agents[chain[len(chain)-1]].Fallback == a.Name && a.Name == slices.Min(chain) {
		r.addf(key+".fallback", "fallbacks form a cycle (%s); remove one", strings.Join(append(chain, a.Name), " → "))
	}
}

func required(r *report, key, value string) {
	if value == "" {
		r.addf(key, "required, and must not be empty")
	}
}

func positive[T ~int | ~int64 | ~float64](r *report, key string, value T) {
	if value <= 0 {
		r.addf(key, "must be set to more than zero")
	}
}

// checkRetention also catches `30` written for 30 days, which would delete nearly everything.
func checkRetention(r *report, key string, retention time.Duration) {
	if retention < time.Hour {
		r.addf(key, "%s is less than the minimum of 1h; write days as in 30d", retention)
	}
}

func checkName(r *report, key, name string) {
	if !validName(name) {
		r.addf(key, "needs a name of up to %d ASCII letters, digits, '.', '_' and '-', since it is used in ids and paths", longestName)
	}
}

// unique notes a value in seen, and reports one that is there in any letter case.
func unique(r *report, key, value string, seen map[string]string) {
	value = strings.ToLower(value)
	if first, ok := seen[value]; ok && value != "" {
		r.addf(key, "the same as %s; change or remove one", r.origin(first))
		return
	}
	seen[value] = key
}

func checkAddress(r *report, key, address string) {
	_, port, splitErr := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); address != "" && (splitErr != nil || err != nil) {
		r.addf(key, "expected host:port, such as 127.0.0.1:8420")
	}
}

func checkURL(r *report, key, address string) {
	if _, ok := parseWebURL(address); address != "" && !ok {
		r.addf(key, "expected an http:// or https:// URL with no user or token in it")
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
