package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// maxBody is far above the longest note.
const maxBody = 256 << 10

// guard keeps other web pages from using the operator's browser to read or decide.
func (d *dashboard) guard(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), maxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if refusal := d.refusal(r); refusal != "" {
			http.Error(w, refusal, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *dashboard) refusal(r *http.Request) string {
	cfg := d.Site.Config()
	// public_url may be there for webhooks alone, so it opens nothing that has no token.
	public := func(host string) bool {
		return d.Token != "" && strings.EqualFold(host, hostOf(cfg.PublicURL)) && host != ""
	}
	origin := r.Header.Get("Origin")
	switch {
	// A page whose own name was re-pointed at 127.0.0.1 counts as the same origin. Any port will do, for tunnels.
	case listensOnLoopback(cfg) && !isLoopback((&url.URL{Host: r.Host}).Hostname()) && !public(r.Host):
		return "This dashboard answers only to localhost and loopback addresses. To use another name, set public_url and dashboard_token_env."
	case d.Token == "" && r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For") != "":
		return "This dashboard has no token, so it takes no requests through a proxy. Set dashboard_token_env."
	case origin != "" && !strings.EqualFold(hostOf(origin), r.Host) && !public(hostOf(origin)):
		return "This dashboard takes no requests from other origins."
	}
	return ""
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
