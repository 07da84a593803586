package gateway

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllowedNames(t *testing.T) {
	policy, err := NewPolicy([]string{"NPM", " Files.Example.com. ", "*.cdn.example", "mirror:8080", "[2001:db8::1]:81"}, nil)
	require.NoError(t, err)
	for address, want := range map[string]bool{
		"registry.npmjs.org:443":   true,
		"FILES.example.com.:80":    true,
		"a.b.cdn.example:443":      true,
		"mirror:8080":              true,
		"[2001:db8::1]:81":         true,
		"files.example.com:22":     false,
		"a.files.example.com:443":  false,
		"cdn.example:443":          false,
		"evilcdn.example:443":      false,
		"cdn.example.evil.test:80": false,
		"x/.cdn.example:443":       false,
		"mirror:443":               false,
		"pypi.org:443":             false,
	} {
		host, port, err := splitAddress(address)
		require.NoError(t, err)
		assert.Equal(t, want, policy.allows(host, port), address)
	}
}

func TestPermittedAddresses(t *testing.T) {
	policy, err := NewPolicy(nil, []string{"10.1.0.0/16", "192.168.0.9"})
	require.NoError(t, err)
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 2001:db8::7 10.1.2.3 ::ffff:10.1.2.3 192.168.0.9",
		false: "127.0.0.1 ::1 0.0.0.0 :: 10.2.0.1 172.16.0.1 192.168.0.10 169.254.1.1 100.100.0.1 224.0.0.1 " +
			"fd00::1 fe80::1%eth0 ::ffff:127.0.0.1 ::7f00:1 64:ff9b::7f00:1 64:ff9b::7f00:1%eth0 2002:7f00:1::",
	} {
		for address := range strings.FieldsSeq(addresses) {
			assert.Equal(t, want, policy.permits(netip.MustParseAddr(address)), address)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, entry := range []string{"", "*", "golang", "https://example.com", "example.com/path", "example.com:0", "a.*.com"} {
		_, err := NewPolicy([]string{entry}, nil)
		assert.ErrorContains(t, err, "presets crates, go,", entry)
	}
	_, err := NewPolicy(nil, []string{"nexus.internal"})
	assert.ErrorContains(t, err, `sandbox.allow_addresses: "nexus.internal"`)
}

func FuzzAnEntryAllowsOnlyWhatItNames(f *testing.F) {
	f.Add("*.example.com", "a.example.com:443")
	f.Add("example.com:81", "EXAMPLE.com.:81")
	f.Fuzz(func(t *testing.T, entry, address string) {
		r, valid := parseRule(entry)
		host, port, err := splitAddress(address)
		if valid && err == nil && (&Policy{rules: []rule{r}}).allows(host, port) {
			assert.Contains(t, entry, r.host)
			assert.True(t, host == r.host || strings.HasPrefix(strings.TrimPrefix(entry, "["), "*.") && strings.HasSuffix(host, "."+r.host))
		}
	})
}
