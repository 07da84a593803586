// Package rest is the HTTP plumbing that the backends share. It turns a failed
// reply into one of package forge's errors below the SDKs, which would blur it.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/drover/drover/internal/forge"
)

const (
	timeout      = 2 * time.Minute
	maxRedirects = 5
)

// Func is a function that serves as an http.RoundTripper.
type Func func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f Func) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Base returns transport, or the default one for nil.
func Base(transport http.RoundTripper) http.RoundTripper {
	if transport == nil {
		return http.DefaultTransport
	}
	return transport
}

// NewClient returns a client that sends requests for origin's scheme, host and
// port through inside, and any that a redirect leads elsewhere through outside.
func NewClient(origin *url.URL, inside, outside http.RoundTripper) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: checkRedirect,
		Transport: Func(func(req *http.Request) (*http.Response, error) {
			if SameOrigin(req.URL, origin) {
				return inside.RoundTrip(req)
			}
			return outside.RoundTrip(req)
		}),
	}
}

// SameOrigin reports whether two URLs name the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func checkRedirect(req *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case req.Method == via[0].Method:
		return nil
	case !SameOrigin(req.URL, via[0].URL):
		return &forge.Refusal{Op: operation(via[0]), Cause: fmt.Errorf("the server has moved to %s://%s", req.URL.Scheme, req.URL.Host),
			Next: "put that address in the repository's url"}
	}
	// Go would carry on with a GET, and report a write that never happened.
	return fmt.Errorf("%s was redirected: %w", operation(via[0]), forge.ErrGone)
}

// Authorize sets the Authorization header, unless the token is empty.
func Authorize(next http.RoundTripper, scheme string, token func(context.Context) (string, error)) http.RoundTripper {
	return Func(func(req *http.Request) (*http.Response, error) {
		value, err := token(req.Context())
		if err != nil {
			return nil, err
		}
		if value != "" {
			req = req.Clone(req.Context())
			req.Header.Set("Authorization", scheme+" "+value)
		}
		return next.RoundTrip(req)
	})
}

// Fixed is a token that never changes.
func Fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

// Call sends in as JSON unless it is nil, and decodes the reply into out unless
// that is nil. It returns the reply's headers.
func Call(ctx context.Context, client *http.Client, method, address string, in, out any) (http.Header, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	resp, err := send(ctx, client, method, address, string(body))
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if out != nil {
		if err := json.NewDecoder(resp.Body).Decode(out); err != nil {
			return nil, fmt.Errorf("%s: %w", operation(resp.Request), err)
		}
	}
	return resp.Header, nil
}

// Each visits the elements of a JSON list as they arrive, so that the list may be of any length.
func Each[T any](ctx context.Context, client *http.Client, address string, visit func(T)) error {
	resp, err := send(ctx, client, http.MethodGet, address, "")
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	list := json.NewDecoder(resp.Body)
	for _, err = list.Token(); err == nil && list.More(); {
		var element T
		if err = list.Decode(&element); err == nil {
			visit(element)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", operation(resp.Request), err)
	}
	return nil
}

// Log downloads the end of a log. A web page in its place, as when a server
// asks for a login, is ErrUnsupported.
func Log(ctx context.Context, client *http.Client, address string) (forge.CheckLog, error) {
	resp, err := send(ctx, client, http.MethodGet, address, "")
	if err != nil {
		return forge.CheckLog{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return forge.CheckLog{}, forge.ErrUnsupported
	}
	return forge.ReadLog(resp.Body)
}

func send(ctx context.Context, client *http.Client, method, address, body string) (*http.Response, error) {
	var reader io.Reader
	if body != "" {
		reader = strings.NewReader(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, reader)
	if err != nil {
		return nil, err
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := client.Do(req)
	// A url.Error quotes the last address, which for a log is signed.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	return resp, err
}
