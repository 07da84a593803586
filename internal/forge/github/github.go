// Package github is the forge for github.com and GitHub Enterprise.
package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const (
	pageSize    = 100
	permissions = "write access to contents, issues and pull requests, and read access to checks, commit statuses and actions"
)

// Options say which repository to use, and as whom.
type Options struct {
	// URL is the repository's web address.
	URL string
	// APIURL is the root of the REST API. The default follows from URL.
	APIURL string
	// Token is used unless there is an App.
	Token string
	App   *App
	// WriteSpacing is the least time between writes with one credential. The
	// default is a second, as GitHub asks, or none for a loopback host.
	WriteSpacing time.Duration
	// Transport carries every request. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// App is an installation of a GitHub App.
type App struct {
	ID             int64
	InstallationID int64
	// PrivateKey is in PEM form.
	PrivateKey []byte
}

// Forge is one repository on GitHub.
type Forge struct {
	web    *url.URL
	api    *gh.Client
	client *http.Client
	token  func(context.Context) (string, error)
	app    *installation
	budget *budget
	// name follows a rename.
	name  atomic.Pointer[rest.Name]
	login atomic.Pointer[string]
	// queues says, by base branch, whether it had a merge queue when last asked.
	queues sync.Map
}

var _ forge.Forge = (*Forge)(nil)

// New returns the forge. It sends no request.
func New(options Options) (*Forge, error) {
	web, name, err := rest.ParseRepository(options.URL)
	if err != nil {
		return nil, err
	}
	root, err := apiRoot(web, options.APIURL)
	if err != nil {
		return nil, fmt.Errorf("api_url: %w", err)
	}
	options.Token = strings.TrimSpace(options.Token)
	f := &Forge{web: web, token: rest.Fixed(options.Token), budget: budgetFor(root, options)}
	f.name.Store(&name)

	outside := rest.Classify(rest.Base(options.Transport), permissions)
	if options.App != nil {
		if f.app, err = newInstallation(root, outside, *options.App); err != nil {
			return nil, err
		}
		f.token = f.app.token
	}
	f.client = rest.NewClient(root, newCache(f.budget.spend(rest.Authorize(outside, "Bearer", f.token))), outside)
	f.api = gh.NewClient(f.client)
	f.api.BaseURL, f.api.UserAgent = root.JoinPath("/"), "drover"
	return f, nil
}

func apiRoot(web *url.URL, configured string) (*url.URL, error) {
	host := strings.TrimPrefix(strings.ToLower(web.Host), "www.")
	switch {
	case configured != "":
		return rest.ParseServer(configured)
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return rest.ParseServer("https://api." + host)
	}
	return rest.ParseServer(web.String() + "/api/v3")
}
