package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sandbox"
)

// fixture is a gateway for which every name resolves to loopback.
type fixture struct {
	*Gateway
	lookups atomic.Int32
}

func start(t *testing.T, hosts, addresses []string, model *sandbox.Model) *fixture {
	t.Helper()
	f := &fixture{}
	policy, err := NewPolicy(hosts, addresses)
	require.NoError(t, err)
	policy.resolve = func(context.Context, string, string) ([]netip.Addr, error) {
		f.lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	f.Gateway, err = Serve(listener, policy, model)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// send writes a request exactly as given, and returns the status and a reader for what follows the header.
func (f *fixture) send(t *testing.T, line string, headers ...string) (int, *bufio.Reader) {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(f.URL(), "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, strings.Join(append([]string{line + " HTTP/1.0"}, headers...), "\r\n")+"\r\n\r\n")
	require.NoError(t, err)
	rest := bufio.NewReader(conn)
	var version string
	var status int
	_, err = fmt.Fscan(rest, &version, &status)
	require.NoError(t, err)
	for header := ""; header != "\r\n"; {
		header, err = rest.ReadString('\n')
		require.NoError(t, err)
	}
	return status, rest
}

func (f *fixture) ask(t *testing.T, line string, headers ...string) string {
	t.Helper()
	status, rest := f.send(t, line, headers...)
	body, err := io.ReadAll(rest)
	require.NoError(t, err)
	return fmt.Sprint(status, " ", string(body))
}

// echo answers with the request's path and credentials, and counts requests.
func echo(t *testing.T) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprintf(w, "%s key=%s auth=%s", r.RequestURI, r.Header.Get(sandbox.HeaderAPIKey), r.Header.Get(sandbox.HeaderBearer))
	}))
	t.Cleanup(server.Close)
	return server, &requests
}

func named(server *httptest.Server, name string) string {
	return fmt.Sprint(name, ":", server.Listener.Addr().(*net.TCPAddr).Port)
}

func TestModelCallsGetTheRealCredential(t *testing.T) {
	server, _ := echo(t)
	keyed := start(t, nil, nil, &sandbox.Model{BaseURL: server.URL + "/", Header: sandbox.HeaderAPIKey, Credential: "real"})
	assert.Equal(t, "200 /v1/messages?beta=true key=real auth=",
		keyed.ask(t, "POST /v1/messages?beta=true", "X-Api-Key: "+keyed.Model().Credential, "Authorization: Bearer other"))

	bearer := start(t, nil, nil, &sandbox.Model{BaseURL: server.URL + "/openai/v1", Header: sandbox.HeaderBearer, Credential: "real"})
	assert.Equal(t, bearer.URL()+"/openai/v1", bearer.Model().BaseURL)
	for _, target := range []string{"/openai/v1/responses", bearer.Model().BaseURL + "/responses"} {
		assert.Equal(t, "200 /openai/v1/responses key= auth=Bearer real",
			bearer.ask(t, "POST "+target, "Authorization: Bearer "+bearer.Model().Credential))
	}
}

func TestNothingElseGetsIt(t *testing.T) {
	server, requests := echo(t)
	registry := named(server, "registry.test")
	f := start(t, []string{registry}, []string{"127.0.0.1"}, &sandbox.Model{BaseURL: server.URL, Header: sandbox.HeaderAPIKey, Credential: "real"})
	key := "X-Api-Key: " + f.Model().Credential
	for _, line := range []string{
		"POST /v1/files", "POST /v1/messages/batches", "POST /v1/messages/../files", "POST /v1/messages%2f..%2ffiles", "TRACE /v1/messages",
	} {
		assert.Contains(t, f.ask(t, line, key), "404", line)
	}
	assert.Contains(t, f.ask(t, "POST /v1/messages", "X-Api-Key: guess"), "401")
	assert.Zero(t, requests.Load())
	assert.Equal(t, "200 /v1/messages key=own auth=", f.ask(t, "POST http://"+registry+"/v1/messages", "X-Api-Key: own"))
}

func TestModelRepliesStream(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: first\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	f := start(t, nil, nil, &sandbox.Model{BaseURL: server.URL, Header: sandbox.HeaderAPIKey, Credential: "real"})
	_, rest := f.send(t, "POST /v1/messages", "X-Api-Key: "+f.Model().Credential)
	first, err := rest.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "data: first\n", first)
}

func TestHTTPSGoesThroughATunnel(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer server.Close()
	// The test server's certificate is for this name.
	f := start(t, []string{named(server, "example.com")}, []string{"127.0.0.0/8"}, nil)
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = nil
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(f.URL()) }
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+named(server, "example.com"), nil)
	require.NoError(t, err)

	reply, err := transport.RoundTrip(request)

	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, http.StatusTeapot, reply.StatusCode)
	assert.EqualValues(t, 1, f.lookups.Load())
}

func TestCloseEndsTunnels(t *testing.T) {
	server, _ := echo(t)
	f := start(t, []string{named(server, "a.test")}, []string{"127.0.0.1"}, nil)
	status, rest := f.send(t, "CONNECT "+named(server, "a.test"))
	require.Equal(t, http.StatusOK, status)
	require.NoError(t, f.Close())
	_, err := rest.ReadByte()
	assert.ErrorIs(t, err, io.EOF)
}

func TestRefusals(t *testing.T) {
	server, requests := echo(t)
	inner, other := named(server, "inner.test"), named(server, "other.test")
	f := start(t, []string{inner}, nil, nil)

	for _, line := range []string{"CONNECT " + other, "GET http://" + other + "/", "GET http://(bold)!.test/"} {
		assert.Contains(t, f.ask(t, line), "403 drover: the sandbox may not reach")
	}
	assert.Zero(t, f.lookups.Load(), "a refused name must not reach DNS")
	for _, line := range []string{"CONNECT " + inner, "GET http://" + inner + "/"} {
		assert.Contains(t, f.ask(t, line), "403")
	}

	assert.Zero(t, requests.Load())
	assert.Equal(t, []sandbox.Refusal{
		{Host: other, Reason: "not in sandbox.allow_hosts"},
		{Host: "an invalid name", Reason: "not in sandbox.allow_hosts"},
		{Host: inner, Reason: "resolves to the private address 127.0.0.1, which is not in sandbox.allow_addresses"},
	}, f.Refused())
	for i := range maxRefusals {
		f.ask(t, fmt.Sprintf("CONNECT host%d.test:443", i))
	}
	assert.Len(t, f.Refused(), maxRefusals)
}
