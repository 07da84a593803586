package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// Location is where a repository lives on its forge.
type Location struct {
	// Server is the forge's root, with any sub-path and no trailing slash, such
	// as https://example.com/git. Host is its host name and port.
	Server, Host string
	Owner, Name  string
}

// FullName is owner/name, as the forge knows the repository.
func (l Location) FullName() string { return l.Owner + "/" + l.Name }

// Location parses the repository's URL. It is zero for the local forge.
func (r Repo) Location() Location {
	location, _ := parseLocation(r.URL)
	return location
}

func parseLocation(address string) (Location, bool) {
	u, ok := parseWebURL(address)
	if !ok || u.RawQuery != "" || u.Fragment != "" {
		return Location{}, false
	}
	parts := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	if len(parts) < 2 {
		return Location{}, false
	}
	host, root := strings.ToLower(u.Host), parts[:len(parts)-2]
	if host == "www.github.com" {
		host = "github.com"
	}
	location := Location{
		Server: strings.Join(append([]string{u.Scheme + "://" + host}, root...), "/"),
		Host:   host,
		Owner:  parts[len(parts)-2],
		Name:   strings.TrimSuffix(parts[len(parts)-1], ".git"),
	}
	return location, validRepoName(location.FullName()) && (host != "github.com" || len(root) == 0)
}

// parseWebURL refuses a user or password, which would end up in logs and history.
func parseWebURL(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil
}

var (
	pathLike   = regexp.MustCompile(`^([/.~]|file://)`)
	githubHost = regexp.MustCompile(`^github\.|\.ghe\.com$`)
	giteaHost  = regexp.MustCompile(`^(gitea|forgejo)\.|^codeberg\.org$`)
)

// completeLocation derives whichever of name, url, forge and token_env were left out.
func (c *Config) completeLocation(r *report, key string, repo *Repo) {
	if repo.Forge == ForgeLocal || repo.Forge == "" && pathLike.MatchString(repo.URL) {
		if repo.URL == "" {
			r.addf(key+".url", "required for the local forge: the repository's path")
		}
		repo.Forge = ForgeLocal
		repo.URL = c.absolute(r, key+".url", strings.TrimPrefix(repo.URL, "file://"))
		repo.Name = cmp.Or(repo.Name, localName(repo.URL))
		return
	}
	if repo.URL == "" && repo.Forge != ForgeGitea {
		if !validRepoName(repo.Name) {
			return // check reports the name
		}
		repo.URL = "https://github.com/" + repo.Name
	}
	location, ok := parseLocation(repo.URL)
	if !ok {
		r.addf(key+".url", "expected the repository's web address, such as https://example.com/acme/api, with no user or token in it")
		return
	}
	repo.URL = location.Server + "/" + location.FullName()
	repo.Name = cmp.Or(repo.Name, location.FullName())
	switch {
	case repo.Forge != "":
	case githubHost.MatchString(location.Host):
		repo.Forge = ForgeGitHub
	case giteaHost.MatchString(location.Host):
		repo.Forge = ForgeGitea
	default:
		// A guess would send one forge's token to another.
		r.addf(key+".forge", "can't tell what runs at %s; set forge to github or gitea", location.Host)
		return
	}
	if repo.App == (App{}) {
		repo.TokenEnv = cmp.Or(repo.TokenEnv, strings.ToUpper(string(repo.Forge))+"_TOKEN")
	}
}

const longestName = 100

var (
	namePattern = regexp.MustCompile(`^[\w.][\w.-]*$`)
	unfitInName = regexp.MustCompile(`[^\w.-]+`)
)

// validName accepts what is safe as a path element, a command's argument and
// part of a workflow id.
func validName(name string) bool {
	return len(name) <= longestName && namePattern.MatchString(name) && strings.Trim(name, ".") != ""
}

func validRepoName(name string) bool {
	owner, rest, nested := strings.Cut(name, "/")
	return validName(owner) && (!nested || validName(rest))
}

func localName(dir string) string {
	name := unfitInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(dir), ".git"), "-")
	return "local/" + cmp.Or(strings.Trim(name[:min(len(name), longestName)], "-."), "repo")
}
