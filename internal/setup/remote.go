package setup

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/config"
)

// locate finds the forge and the base from the remote.
func (p *Proposal) locate(ctx context.Context, c checkout, chosen config.Forge) error {
	if !slices.Contains([]config.Forge{"", config.ForgeGitHub, config.ForgeGitea}, chosen) {
		return fmt.Errorf("--forge: %q is no forge; choose github or gitea", chosen)
	}
	remote, remotes := "origin", strings.Fields(c.ask(ctx, "remote"))
	if len(remotes) == 1 {
		remote = remotes[0]
	} else if len(remotes) > 1 && !slices.Contains(remotes, remote) {
		return fmt.Errorf("none of the remotes (%s) is origin; give that name to the one that drover should work on", strings.Join(remotes, ", "))
	}
	address, hosted := webAddress(c.ask(ctx, "remote", "get-url", "--", remote))
	switch {
	case !hosted && chosen != "":
		return fmt.Errorf("the checkout has no remote on a %s server; add one with `git remote add origin URL`", chosen)
	case !hosted:
		p.Forge, p.URL, p.Base = config.ForgeLocal, c.root, c.ask(ctx, "branch", "--show-current")
		return nil
	}
	p.Forge, p.URL = chosen, address
	p.Base = strings.TrimPrefix(c.ask(ctx, "symbolic-ref", "--quiet", "refs/remotes/"+remote+"/HEAD"), "refs/remotes/"+remote+"/")
	if p.Forge == "" {
		p.Forge = identify(ctx, address)
	}
	if p.Forge == "" {
		return fmt.Errorf("can't tell what runs at %s; if it is GitHub, Gitea or Forgejo, say so with --forge github or --forge gitea", address)
	}
	return nil
}

// scpLike is git's short form of an SSH address.
var scpLike = regexp.MustCompile(`^([^/:]+):/?(.*)$`)

// webAddress turns a remote into the repository's page, without any credential. It is false for a path.
func webAddress(remote string) (string, bool) {
	if !strings.Contains(remote, "://") {
		remote = scpLike.ReplaceAllString(remote, "ssh://$1/$2")
	}
	u, err := url.Parse(remote)
	if err != nil || u.Hostname() == "" || u.Scheme == "file" {
		return "", false
	}
	page := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".git")}
	if u.Scheme != "http" && u.Scheme != "https" {
		page.Scheme, page.Host = "https", strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	if page.Host == "ssh.github.com" {
		page.Host = "github.com"
	}
	return page.String(), true
}

// identify goes by the host's name, and else asks the server, with no credential.
func identify(ctx context.Context, address string) config.Forge {
	if cfg, err := config.Parse("drover.yaml", []byte("repos: [{url: "+strconv.Quote(address)+"}]")); err == nil {
		return cfg.Repos[0].Forge
	}
	server := config.Repo{URL: address}.Location().Server
	var gitea struct{ Version string }
	if response, err := get(ctx, server+"/api/v1/version", nil); err == nil && json.Unmarshal(response.body, &gitea) == nil && gitea.Version != "" {
		return config.ForgeGitea
	}
	if response, err := get(ctx, server+"/api/v3/meta", nil); err == nil && response.header.Get("X-GitHub-Enterprise-Version") != "" {
		return config.ForgeGitHub
	}
	return ""
}
