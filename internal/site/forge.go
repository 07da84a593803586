package site

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/gitea"
	"github.com/drover/drover/internal/forge/github"
	"github.com/drover/drover/internal/forge/local"
	"github.com/drover/drover/internal/forge/woodpecker"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
)

// API returns the repository's forge, with the credential that may write.
func (p *Project) API() (forge.Forge, error) {
	if p.Forge == config.ForgeLocal {
		return p.Local()
	}
	if p.App.ID != 0 {
		app, err := p.app()
		if err != nil {
			return nil, err
		}
		return p.hosted("", app)
	}
	token := secret(p.TokenEnv)
	if token == "" {
		return nil, blocker(fmt.Sprintf("%s is not set, so drover has no token for %s", p.TokenEnv, p.Name), "set it where the worker runs, and restart the worker")
	}
	return p.hosted(token, nil)
}

// Local returns the forge of a repository on disk.
func (p *Project) Local() (*local.Forge, error) {
	return local.New(local.Options{Repo: p.URL, StateDir: p.LocalState(), Label: p.Label})
}

// LocalState is where a local forge keeps its issues, in issues/N.md.
func (p *Project) LocalState() string {
	return filepath.Join(p.Site.Dir.LocalForges(), url.PathEscape(p.Name))
}

// hosted keeps one client for each credential, since it holds the caches and the pace of writes.
func (p *Project) hosted(token string, app *github.App) (forge.Forge, error) {
	return cached(&p.Site.forges, pipeline.Digest(p.Forge, p.URL, p.APIURL, token, app), func() (forge.Forge, error) {
		if p.Forge == config.ForgeGitea {
			return gitea.New(gitea.Options{URL: p.URL, APIURL: p.APIURL, Token: token, Transport: p.Site.Transport(p.Name)})
		}
		return github.New(github.Options{URL: p.URL, APIURL: p.APIURL, Token: token, App: app, Transport: p.Site.Transport(p.Name)})
	})
}

func (p *Project) app() (*github.App, error) {
	key, source := []byte(secret(p.App.PrivateKeyEnv)), p.App.PrivateKeyEnv
	if source == "" {
		var err error
		source = p.App.PrivateKeyFile
		if key, err = os.ReadFile(source); err != nil {
			return nil, blocker(fmt.Sprintf("reading the GitHub App's key: %v", err), "mend app.private_key_file")
		}
	}
	if len(key) == 0 {
		return nil, blocker(source+" holds no key for the GitHub App", "put the App's private key there, and restart the worker")
	}
	return &github.App{ID: p.App.ID, InstallationID: p.App.InstallationID, PrivateKey: key}, nil
}

// reader is the forge under the least credential that this worker has. A public repository needs none.
func (p *Project) reader() (forge.Forge, error) {
	if token := secret(p.ReadTokenEnv); token != "" && p.Forge != config.ForgeLocal {
		return p.hosted(token, nil)
	}
	if api, err := p.API(); err == nil || p.Forge == config.ForgeLocal {
		return api, err
	}
	return p.hosted("", nil)
}

// Mirror returns this machine's cache of the repository, for reading.
func (p *Project) Mirror() (*git.Mirror, error) { return p.mirror(p.reader) }

func (p *Project) mirror(open func() (forge.Forge, error)) (*git.Mirror, error) {
	api, err := open()
	if err != nil {
		return nil, err
	}
	return git.OpenMirror(p.Site.Dir.Mirrors(), p.URL, func(ctx context.Context) (git.Remote, error) {
		remote, err := api.Remote(ctx)
		return git.Remote(remote), err
	})
}

// Woodpecker returns the client for CI logs, or nil if none is configured.
func (p *Project) Woodpecker() (*woodpecker.Client, error) {
	if p.CI.Woodpecker.URL == "" {
		return nil, nil
	}
	return woodpecker.New(woodpecker.Options{URL: p.CI.Woodpecker.URL, Token: secret(p.CI.Woodpecker.TokenEnv), Transport: p.Site.Transport(p.Name)})
}
