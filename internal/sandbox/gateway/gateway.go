// Package gateway is a sandbox's only way out. It forwards model calls, adding
// the real credential, and is an HTTP proxy for the hosts that the operator allows.
package gateway

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/drover/drover/internal/sandbox"
)

const (
	// maxConnections keeps one sandbox from using up the worker's descriptors.
	maxConnections = 512
	maxRefusals    = 100
	maxHeaderBytes = 64 << 10
	idleTimeout    = 90 * time.Second
)

// quiet drops net/http's complaints. The sandbox causes them, and hears of each in its reply.
var quiet = log.New(io.Discard, "", 0)

// Gateway serves one sandbox.
type Gateway struct {
	policy    *Policy
	model     *modelRoute
	url       string
	server    *http.Server
	transport *http.Transport
	// closing ends the tunnels, which the server no longer tracks.
	closing context.Context
	cancel  context.CancelFunc

	mu      sync.Mutex
	refused []sandbox.Refusal
}

// Serve answers on the listener until Close, and owns it. The model may be nil.
func Serve(listener net.Listener, policy *Policy, model *sandbox.Model) (*Gateway, error) {
	g := &Gateway{policy: policy, url: "http://" + listener.Addr().String()}
	if model != nil {
		var err error
		if g.model, err = newModelRoute(*model); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	g.closing, g.cancel = context.WithCancel(context.Background())
	g.transport = &http.Transport{DialContext: g.dial, DisableCompression: true, IdleConnTimeout: idleTimeout}
	g.server = &http.Server{
		Handler:           http.HandlerFunc(g.route),
		BaseContext:       func(net.Listener) context.Context { return g.closing },
		ReadHeaderTimeout: idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          quiet,
	}
	go func() { _ = g.server.Serve(netutil.LimitListener(listener, maxConnections)) }() // it ends with Close
	return g, nil
}

func (g *Gateway) route(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		g.tunnel(w, r)
	case r.URL.IsAbs() && "http://"+r.URL.Host != g.url:
		g.forward(w, r)
	case g.model != nil:
		g.model.ServeHTTP(w, r)
	default:
		http.Error(w, "drover: this sandbox has no model", http.StatusForbidden)
	}
}

// URL is the proxy's address.
func (g *Gateway) URL() string { return g.url }

// Model says what to tell the agent. It is zero without a model.
func (g *Gateway) Model() sandbox.Endpoint {
	if g.model == nil {
		return sandbox.Endpoint{}
	}
	return sandbox.Endpoint{BaseURL: g.url + g.model.upstream.Path, Credential: g.model.placeholder}
}

// Refused lists the first destinations that were turned away, without repeats.
func (g *Gateway) Refused() []sandbox.Refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refused)
}

func (g *Gateway) record(refusal sandbox.Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.refused) < maxRefusals && !slices.Contains(g.refused, refusal) {
		g.refused = append(g.refused, refusal)
	}
}

// Close ends every connection, tunnels included.
func (g *Gateway) Close() error {
	g.cancel()
	defer g.transport.CloseIdleConnections()
	return g.server.Close()
}
