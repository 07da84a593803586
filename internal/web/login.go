package web

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/render"
)

const (
	sessionCookie = "drover_session"
	sessionLife   = 30 * 24 * time.Hour
)

type nameKey struct{}

// who names the sender of a request, for the record of decisions.
func (d *dashboard) who(r *http.Request) string {
	name, _ := r.Context().Value(nameKey{}).(string)
	if d.Token == "" {
		name = d.Operator
	}
	return cmp.Or(name, "someone") + " (dashboard)"
}

// sign makes a cookie that does not hold the token, and that a new token voids.
func (d *dashboard) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(d.Token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (d *dashboard) isToken(text string) bool {
	return hmac.Equal([]byte(d.sign(strings.TrimSpace(text))), []byte(d.sign(d.Token)))
}

func (d *dashboard) session(r *http.Request) (name string, ok bool) {
	if bearer, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found && d.isToken(bearer) {
		return "", true
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return "", false
	}
	signature, signed, _ := strings.Cut(cookie.Value, ":")
	expiry, escaped, _ := strings.Cut(signed, ":")
	until, _ := strconv.ParseInt(expiry, 10, 64)
	name, _ = url.QueryUnescape(escaped)
	return name, hmac.Equal([]byte(signature), []byte(d.sign(signed))) && time.Now().Unix() < until
}

// loginView is the form that stands in for any page until the token is given.
type loginView struct{ Next, Name string }

func (d *dashboard) signedIn(next http.Handler) http.Handler {
	if d.Token == "" {
		return next
	}
	return d.handle(func(w http.ResponseWriter, r *http.Request) error {
		name, ok := d.session(r)
		if !ok {
			return d.askForToken(w, loginView{Next: r.URL.RequestURI()}, "")
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), nameKey{}, name)))
		return nil
	})
}

func (d *dashboard) askForToken(w http.ResponseWriter, view loginView, problem string) error {
	w.Header().Set("WWW-Authenticate", `Bearer realm="drover"`)
	return d.show(w, http.StatusUnauthorized, "login", page{Title: "Sign in", Problem: problem, View: view})
}

func (d *dashboard) signIn(w http.ResponseWriter, r *http.Request) error {
	view := loginView{Next: r.PostFormValue("next"), Name: render.OneLine(r.PostFormValue("name"), 60)}
	if !d.isToken(r.PostFormValue("token")) {
		return d.askForToken(w, view, "That is not the token.")
	}
	signed := strconv.FormatInt(time.Now().Add(sessionLife).Unix(), 10) + ":" + url.QueryEscape(view.Name)
	setSession(w, r, d.sign(signed)+":"+signed, int(sessionLife.Seconds()))
	if !strings.HasPrefix(view.Next, "/issues/") || strings.Contains(view.Next, "/..") {
		view.Next = "/"
	}
	http.Redirect(w, r, view.Next, http.StatusSeeOther)
	return nil
}

func (d *dashboard) signOut(w http.ResponseWriter, r *http.Request) error {
	setSession(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

func setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Lax, so that a link in a notification opens signed in. Only the browser knows whether a proxy added TLS.
		SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
