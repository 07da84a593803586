package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/drover/drover/internal/sandbox"
)

const (
	dialTimeout = 10 * time.Second
	maxHostName = 253
)

type refusedError struct{ sandbox.Refusal }

func (e *refusedError) Error() string { return "the sandbox may not reach " + e.String() }

// dial connects to an address that it has itself resolved and checked, so a
// name that resolves differently a moment later gains nothing.
func (g *Gateway) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	// The name comes first: looking it up would already send it outside.
	if !g.policy.allows(host, port) {
		return nil, g.refuse(host, port, "not in sandbox.allow_hosts")
	}
	found, err := g.policy.resolve(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	// IPv4 goes first, since an IPv6 route that leads nowhere costs a whole timeout.
	slices.SortStableFunc(found, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, ip := range found {
		if !g.policy.permits(ip) {
			continue
		}
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, network, netip.AddrPortFrom(ip.Unmap(), port).String()); err == nil {
			return conn, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, g.refuse(host, port, fmt.Sprintf("resolves to the private address %s, which is not in sandbox.allow_addresses", found[0].Unmap()))
}

func (g *Gateway) refuse(host string, port uint16, reason string) error {
	// The name is the sandbox's text, and is shown to people.
	if len(host) > maxHostName || net.ParseIP(host) == nil && !hostName.MatchString(host) {
		host = "an invalid name"
	} else if !isWebPort(port) {
		host = net.JoinHostPort(host, strconv.Itoa(int(port)))
	}
	refusal := sandbox.Refusal{Host: host, Reason: reason}
	g.record(refusal)
	return &refusedError{refusal}
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[*refusedError](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, "drover: "+err.Error(), status)
}

func (g *Gateway) forward(w http.ResponseWriter, r *http.Request) {
	proxy := httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     g.transport,
		FlushInterval: -1,
		ErrorHandler:  fail,
		ErrorLog:      quiet,
	}
	proxy.ServeHTTP(w, r)
}

func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) {
	upstream, err := g.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer func() { _ = upstream.Close() }()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		fail(w, r, err)
		return
	}
	defer func() { _ = client.Close() }()
	defer context.AfterFunc(g.closing, func() { _, _ = upstream.Close(), client.Close() })()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	// A broken tunnel shows at both of its ends.
	go func() {
		_, _ = io.Copy(upstream, buffered.Reader)
		_ = upstream.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, upstream)
}
