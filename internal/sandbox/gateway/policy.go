package gateway

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Policy says which destinations a sandbox may reach.
type Policy struct {
	rules     []rule
	addresses []netip.Prefix
	resolve   func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// rule is one entry of allow_hosts. Without a port it allows the two web ports.
type rule struct {
	host       string
	subdomains bool
	port       uint16
}

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// notPublic holds the ranges, beyond those that netip knows, that lead into an operator's own network.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT, tailnets
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"), // this and the next two embed any IPv4 address
	netip.MustParsePrefix("64:ff9b::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

// NewPolicy reads the values of sandbox.allow_hosts and sandbox.allow_addresses.
func NewPolicy(hosts, addresses []string) (*Policy, error) {
	p := &Policy{resolve: net.DefaultResolver.LookupNetIP}
	for _, entry := range hosts {
		entry = strings.ToLower(strings.TrimSpace(entry))
		names, isPreset := presets[entry]
		if !isPreset {
			names = []string{entry}
		}
		for _, name := range names {
			r, ok := parseRule(name)
			if !ok {
				return nil, fmt.Errorf("sandbox.allow_hosts: %q is not a host such as example.com, *.example.com "+
					"or myhost:8080, nor one of the presets %s", entry, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
			}
			p.rules = append(p.rules, r)
		}
	}
	for _, entry := range addresses {
		prefix, err := parsePrefix(strings.TrimSpace(entry))
		if err != nil {
			return nil, fmt.Errorf("sandbox.allow_addresses: %q is not an address such as 10.0.0.5 or a range such as 10.0.0.0/24", entry)
		}
		p.addresses = append(p.addresses, prefix)
	}
	return p, nil
}

func parseRule(entry string) (rule, bool) {
	r := rule{host: entry}
	if host, port, err := splitAddress(entry); err == nil {
		r.host, r.port = host, port
	}
	if _, err := netip.ParseAddr(r.host); err == nil {
		return r, true
	}
	r.host, r.subdomains = strings.CutPrefix(strings.TrimSuffix(r.host, "."), "*.")
	// A lone word is more likely a misspelt preset than a host.
	return r, hostName.MatchString(r.host) && (r.port != 0 || r.subdomains || r.host == "localhost" || strings.Contains(r.host, "."))
}

func parsePrefix(entry string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(entry); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(entry)
}

func splitAddress(address string) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return "", 0, fmt.Errorf("%q is not a port", digits)
	}
	return strings.TrimSuffix(strings.ToLower(host), "."), uint16(port), nil
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

func (p *Policy) allows(host string, port uint16) bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool {
		if r.port != port && (r.port != 0 || !isWebPort(port)) {
			return false
		}
		if r.subdomains {
			return hostName.MatchString(host) && strings.HasSuffix(host, "."+r.host)
		}
		return host == r.host
	})
}

func (p *Policy) permits(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	if slices.ContainsFunc(p.addresses, holds) {
		return true
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, holds) && !isOwn(address)
}

// isOwn reports whether the address is this machine's. A firewall in front of
// a public address doesn't see connections that start here.
func isOwn(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs() // where they can't be listed, the other checks stand
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
