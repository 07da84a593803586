// Package web serves the dashboard. Its pages are rendered here, and work without
// scripts; one small script keeps them up to date.
package web

import (
	"context"
	"embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

//go:embed assets templates
var files embed.FS

// Options say what the dashboard shows, and to whom.
type Options struct {
	Site   *site.Site
	Client *client.Client
	// Status finds an issue's latest run, or is client.ErrNoWorkflow.
	Status func(context.Context, pipeline.IssueID) (pipeline.Status, error)
	// TemporalUI is the address of the namespace in Temporal's Web UI, if there is one.
	TemporalUI string
	// Token is what Token returned.
	Token string
	// Operator is who decides when nobody has signed in.
	Operator string
	// Metrics, if set, is served at /metrics without the token.
	Metrics http.Handler
}

// minToken keeps a token from being guessed, however fast the tries come.
const minToken = 16

// Token returns the dashboard's token, if it has one. It refuses settings that would leave the dashboard open to a network.
func Token(cfg *config.Config) (string, error) {
	name := cfg.DashboardTokenEnv
	token := strings.TrimSpace(os.Getenv(name))
	switch {
	case name == "" && !listensOnLoopback(cfg):
		return "", fmt.Errorf("listen is %s, which other machines can reach, and whoever reaches the dashboard can approve merges; "+
			"set dashboard_token_env to a variable that holds a token, or listen on 127.0.0.1", cfg.Listen)
	case name != "" && len(token) < minToken:
		return "", fmt.Errorf("%s must hold the dashboard's token, of at least %d characters; make one with `openssl rand -hex 24`", name, minToken)
	}
	return token, nil
}

func listensOnLoopback(cfg *config.Config) bool {
	host, _, _ := net.SplitHostPort(cfg.Listen)
	return isLoopback(host)
}

type dashboard struct{ Options }

// New returns the dashboard's handler.
func New(options Options) http.Handler {
	d := &dashboard{options}
	private := http.NewServeMux()
	private.Handle("GET /{$}", d.handle(d.overview))
	private.Handle("POST /repos", d.handle(d.decideRepo))
	private.Handle("GET /issues/{issue...}", d.handle(d.issue))
	private.Handle("POST /issues/{issue...}", d.handle(d.decide))
	private.Handle("GET /diffs/{issue...}", d.handle(d.wholeDiff))
	private.Handle("GET /logs/{issue...}", d.handle(d.wholeLog))
	private.Handle("/", d.handle(func(http.ResponseWriter, *http.Request) error { return notFound("There is no such page.") }))

	all := http.NewServeMux()
	all.Handle("/", d.signedIn(private))
	all.Handle("GET /assets/", http.FileServerFS(files))
	if d.Token != "" {
		all.Handle("POST /login", d.handle(d.signIn))
		all.Handle("POST /logout", d.handle(d.signOut))
	}
	if d.Metrics != nil {
		all.Handle("GET /metrics", d.Metrics)
	}
	return d.guard(all)
}

// patience bounds the wait for Temporal, which holds a query for as long as no worker answers.
const patience = 45 * time.Second

func withPatience(r *http.Request) (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.Context(), patience)
}
