package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/site"
)

const testToken = "made-up-dashboard-token"

// guarded returns a dashboard with no Temporal. Its /nowhere answers 404 to whoever is let in.
func guarded(t *testing.T, settings, token string) http.Handler {
	cfg, err := config.Parse(filepath.Join(t.TempDir(), "drover.yaml"), []byte("data_dir: data\n"+settings))
	require.NoError(t, err)
	s, err := site.Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return New(Options{Site: s, Token: token, Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})})
}

func ask(t *testing.T, handler http.Handler, method, address, form string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func TestWhoIsLetIn(t *testing.T) {
	const public, letIn = "public_url: https://drover.example.test\n", http.StatusNotFound
	open, proxied, networked := guarded(t, public, ""), guarded(t, public, testToken), guarded(t, "listen: ':8420'", testToken)
	bearer := []string{"Authorization", "Bearer " + testToken}
	for name, c := range map[string]struct {
		handler         http.Handler
		method, address string
		headers         []string
		want            int
	}{
		"loopback":                       {open, "GET", "http://127.0.0.1:8420/nowhere", nil, letIn},
		"a tunnel":                       {open, "POST", "http://localhost:9000/nowhere", []string{"Origin", "http://localhost:9000"}, letIn},
		"IPv6":                           {open, "GET", "http://[::1]:8420/nowhere", nil, letIn},
		"another name":                   {open, "GET", "http://localhost.example.test:8420/nowhere", nil, 403},
		"metrics by another name":        {open, "GET", "http://example.test/metrics", nil, 403},
		"another port's page":            {open, "GET", "http://localhost:8420/nowhere", []string{"Origin", "http://localhost:3000"}, 403},
		"a page with no origin":          {open, "POST", "http://localhost:8420/nowhere", []string{"Origin", "null"}, 403},
		"another site's form":            {open, "POST", "http://localhost:8420/nowhere", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		"the public name, with no token": {open, "GET", "http://drover.example.test/nowhere", nil, 403},
		"a proxy, with no token":         {open, "GET", "http://127.0.0.1:8420/nowhere", []string{"X-Forwarded-For", "192.0.2.1"}, 403},
		"the public name":                {proxied, "GET", "http://drover.example.test/nowhere", bearer, letIn},
		"another name, with the token":   {proxied, "GET", "http://example.test/nowhere", bearer, 403},
		"loopback without the token":     {proxied, "GET", "http://127.0.0.1:8420/nowhere", nil, 401},
		"the network":                    {networked, "GET", "http://192.0.2.1:8420/nowhere", bearer, letIn},
		"a wrong token":                  {networked, "GET", "http://192.0.2.1:8420/", []string{"Authorization", "Bearer other"}, 401},
		"a decision without the token":   {networked, "POST", "http://192.0.2.1:8420/issues/acme/api/1", nil, 401},
		"a log without the token":        {networked, "GET", "http://192.0.2.1:8420/logs/acme/api/1", nil, 401},
		"metrics without the token":      {networked, "GET", "http://192.0.2.1:8420/metrics", nil, 200},
	} {
		response := ask(t, c.handler, c.method, c.address, "", c.headers...)
		assert.Equal(t, c.want, response.Code, name)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'", name)
	}
}

func TestSigningIn(t *testing.T) {
	const root = "http://localhost:8420"
	handler := guarded(t, "", testToken)
	signIn := func(token, next string) *httptest.ResponseRecorder {
		return ask(t, handler, "POST", root+"/login", url.Values{"token": {token}, "name": {"Zoë; K"}, "next": {next}}.Encode())
	}
	wrong := signIn("other", "/")
	assert.Equal(t, http.StatusUnauthorized, wrong.Code)
	assert.Empty(t, wrong.Header().Get("Set-Cookie"))
	assert.Equal(t, "/", signIn(testToken, "//example.test/").Header().Get("Location"))

	right := signIn(" "+testToken+"\n", "/issues/acme/api/1")
	assert.Equal(t, "/issues/acme/api/1", right.Header().Get("Location"))
	cookie, _, _ := strings.Cut(right.Header().Get("Set-Cookie"), ";")
	assert.NotContains(t, cookie, testToken)
	assert.Equal(t, http.StatusNotFound, ask(t, handler, "GET", root+"/nowhere", "", "Cookie", cookie).Code)
	assert.Equal(t, http.StatusUnauthorized, ask(t, handler, "GET", root+"/nowhere", "", "Cookie", cookie+"x").Code)
	assert.Equal(t, http.StatusUnauthorized, ask(t, guarded(t, "", testToken+"2"), "GET", root+"/nowhere", "", "Cookie", cookie).Code)
	assert.Contains(t, ask(t, handler, "POST", root+"/logout", "").Header().Get("Set-Cookie"), "Max-Age=0")
}

func TestAnOverlongNoteIsRefused(t *testing.T) {
	response := ask(t, guarded(t, "", ""), "POST", "http://localhost/issues/acme/api/1", "decision=steer&note="+strings.Repeat("a", maxBody))
	assert.Equal(t, http.StatusRequestEntityTooLarge, response.Code)
}
