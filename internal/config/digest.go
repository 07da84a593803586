package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Digest identifies the policy that an approval is given under: the
// repository's settings and the definitions of its agents, as SHA-256 in hex.
// Keys that only pace or price the work are left out, so that raising a limit
// or a budget voids no approval.
func (c *Config) Digest(repo Repo) string {
	repo.Poll, repo.Limits, repo.Budget, repo.PriorityLabels, repo.WebhookSecretEnv = 0, Limits{}, "", nil, ""
	lines := flatten("repo", reflect.ValueOf(repo))
	for _, agent := range c.AgentsOf(repo) {
		agent.Prices = Prices{}
		lines = append(lines, flatten("agents."+agent.Name, reflect.ValueOf(agent))...)
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:])
}

// flatten gives a line for each value that is set. Unset ones give none, so a
// release that adds a key keeps the digests of those who don't use it.
func flatten(key string, v reflect.Value) []string {
	var lines []string
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			lines = append(lines, flatten(child(key, v.Type().Field(i).Name), v.Field(i))...)
		}
	case reflect.Slice:
		for i := range v.Len() {
			lines = append(lines, flatten(item(key, i), v.Index(i))...)
		}
	case reflect.Map:
		for name, value := range v.Seq2() {
			lines = append(lines, fmt.Sprintf("%s[%q]=%q", key, name, value))
		}
	default:
		if !v.IsZero() {
			lines = append(lines, fmt.Sprintf("%s=%q", key, fmt.Sprint(v)))
		}
	}
	return lines
}
