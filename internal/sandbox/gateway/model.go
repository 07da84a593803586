package gateway

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/drover/drover/internal/sandbox"
)

// modelCalls are the requests that get the credential. A key can do much more,
// such as upload files or start batches that outlive the attempt.
var modelCalls = []string{
	"POST /messages",
	"POST /messages/count_tokens",
	"POST /responses",
	"POST /responses/compact",
	"POST /chat/completions",
	"GET /models",
}

type modelRoute struct {
	sandbox.Model
	upstream *url.URL
	// placeholder is asked of every call, so that setup and services, which
	// aren't told it, can't spend money.
	placeholder string
}

func newModelRoute(model sandbox.Model) (*modelRoute, error) {
	upstream, err := url.Parse(model.BaseURL)
	if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		// The value is left out, since it may hold a password.
		return nil, errors.New("the model's base_url is not an http or https URL")
	}
	upstream.Path = strings.TrimRight(upstream.Path, "/")
	return &modelRoute{Model: model, upstream: upstream, placeholder: "drover-placeholder-" + rand.Text()}, nil
}

func (m *modelRoute) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, under := strings.CutPrefix(r.URL.Path, m.upstream.Path)
	if !under || !slices.Contains(modelCalls, r.Method+" "+strings.TrimPrefix(call, "/v1")) {
		http.Error(w, "drover: only model calls are forwarded", http.StatusNotFound)
		return
	}
	if r.Header.Get(sandbox.HeaderAPIKey) != m.placeholder && r.Header.Get(sandbox.HeaderBearer) != "Bearer "+m.placeholder {
		http.Error(w, "drover: use the credential that the agent was given", http.StatusUnauthorized)
		return
	}
	// The reply may start before the request has been read to its end.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{Rewrite: m.rewrite, FlushInterval: -1, ErrorHandler: fail, ErrorLog: quiet}
	proxy.ServeHTTP(w, r)
}

func (m *modelRoute) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.RawPath = ""
	r.SetURL(&url.URL{Scheme: m.upstream.Scheme, Host: m.upstream.Host, RawQuery: m.upstream.RawQuery})
	r.Out.Header.Del(sandbox.HeaderAPIKey)
	r.Out.Header.Del(sandbox.HeaderBearer)
	value := m.Credential
	if strings.EqualFold(m.Header, sandbox.HeaderBearer) {
		value = "Bearer " + value
	}
	if m.Credential != "" {
		r.Out.Header.Set(m.Header, value)
	}
}
