package git

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const branchPrefix = "refs/heads/"

// Remote is where a repository lives and how to get in.
type Remote struct {
	// URL is an http(s), ssh or file URL, or the path of a local repository.
	URL string
	// AuthHeader is the Authorization header, with or without its name; empty for none.
	AuthHeader string
}

// RemoteFunc is called for each operation, so that it can renew a token.
type RemoteFunc func(context.Context) (Remote, error)

// At is a remote that needs no credentials.
func At(url string) RemoteFunc {
	return func(context.Context) (Remote, error) { return Remote{URL: url}, nil }
}

// scpLike matches git's short form of an ssh URL, user@host:path.
var scpLike = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):([^/].*|/[^/].*)$`)

func (r Remote) local() bool {
	return strings.HasPrefix(r.URL, "file://") || !strings.Contains(r.URL, "://") && !scpLike.MatchString(r.URL)
}

// The far end of a local remote is a git that we start. It does not inherit
// our settings and reads the checkout's own config, so this overrides whatever
// there could run a program or touch more than the pushed ref.
const quietGit = "git -c safe.directory='*' -c core.hooksPath=/dev/null -c core.fsmonitor=false" +
	" -c core.alternateRefsCommand=true -c receive.autogc=false -c receive.updateServerInfo=false" +
	" -c receive.denyCurrentBranch=refuse"

// asOrigin makes the remote known to a command under the name "origin".
func (r Remote) asOrigin(c command) command {
	c = c.withSettings(
		setting{"remote.origin.url", r.URL},
		setting{"http.lowSpeedLimit", "1"},
		setting{"http.lowSpeedTime", "300"},
	)
	if r.local() {
		return c.withSettings(
			setting{"remote.origin.uploadpack", quietGit + " upload-pack"},
			setting{"remote.origin.receivepack", quietGit + " receive-pack"},
		)
	}
	if value := strings.TrimSpace(strings.TrimPrefix(r.AuthHeader, "Authorization:")); value != "" {
		c = c.withSettings(setting{"http.extraHeader", "Authorization: " + value})
		c.secrets = append(c.secrets, value[strings.LastIndex(value, " ")+1:])
	}
	if u, err := url.Parse(r.URL); err == nil {
		if password, _ := u.User.Password(); password != "" {
			c.secrets = append(c.secrets, password)
		}
	}
	return c
}

// toOrigin prepares a command that speaks to the mirror's remote.
func (m *Mirror) toOrigin(ctx context.Context, c command) (command, error) {
	remote, err := m.remote(ctx)
	if err != nil {
		return c, err
	}
	if strings.ContainsAny(strings.TrimSpace(remote.AuthHeader), "\r\n") {
		return c, fmt.Errorf("%w (the token holds a line break)", ErrAuth)
	}
	return remote.asOrigin(c), nil
}

// RemoteBranches asks the remote for its branches whose names start with prefix.
func (m *Mirror) RemoteBranches(ctx context.Context, prefix string) (map[string]Hash, error) {
	c, err := m.toOrigin(ctx, git("ls-remote", "--heads", "origin"))
	if err != nil {
		return nil, err
	}
	// No repository is needed, so none is looked for and none can be in the way.
	out, err := c.withEnv("GIT_DIR=/dev/null").output(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing branches: %w", classify(err))
	}
	branches := map[string]Hash{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"+branchPrefix)
		if name != "" && strings.HasPrefix(name, prefix) {
			branches[name] = Hash(commit)
		}
	}
	return branches, nil
}
