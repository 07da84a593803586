package rest

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/drover/drover/internal/forge"
)

// Name is a repository's owner and name.
type Name struct {
	Owner string
	Repo  string
}

func (n Name) String() string { return n.Owner + "/" + n.Repo }

var namePart = regexp.MustCompile(`^[\w.-]*[\w-][\w.-]*$`)

// ParseName reads "owner/name". It may come from an issue's text, so nothing
// passes that could lead a request to another route.
func ParseName(full string) (Name, error) {
	owner, repo, _ := strings.Cut(full, "/")
	if !namePart.MatchString(owner) || !namePart.MatchString(repo) {
		return Name{}, fmt.Errorf("repository %q: %w", full, forge.ErrNotFound)
	}
	return Name{Owner: owner, Repo: repo}, nil
}

// ParseServer reads a server's address, and drops a final slash.
func ParseServer(address string) (*url.URL, error) {
	server, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	switch {
	case err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https":
		return nil, errors.New("the address must start with https:// or http:// and a host")
	case server.User != nil:
		return nil, errors.New("the address holds a user or password; give the token separately")
	}
	return &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path}, nil
}

// ParseRepository splits a repository's web address into its server and name.
func ParseRepository(address string) (*url.URL, Name, error) {
	server, err := ParseServer(address)
	if err != nil {
		return nil, Name{}, fmt.Errorf("repository url: %w", err)
	}
	above, repo := path.Split(strings.TrimSuffix(server.Path, ".git"))
	prefix, owner := path.Split(strings.TrimSuffix(above, "/"))
	name, err := ParseName(owner + "/" + repo)
	if err != nil {
		return nil, Name{}, fmt.Errorf("repository url %s must end in /OWNER/NAME", server)
	}
	server.Path = strings.TrimSuffix(prefix, "/")
	return server, name, nil
}

// Unseen explains a 404 for the repository itself, which is also what a forge
// tells a credential that has no access.
func Unseen(name Name, err error) error {
	if !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	return &forge.Refusal{Op: "reading " + name.String(), Cause: fmt.Errorf("%w see it, or it doesn't exist", forge.ErrForbidden),
		Next: "check the repository's url, and that drover's account has access"}
}

// Or returns the repository that other names, or n if other is empty.
func (n Name) Or(other string) (Name, error) {
	if other == "" {
		return n, nil
	}
	return ParseName(other)
}
