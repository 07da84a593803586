// Package scene lets a test act as the people around a repository, in the same
// words on the GitHub fake and on a real Gitea. It shares no code with the
// backends, so what it reads back is independent evidence.
package scene

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/githubfake"
)

// The accounts of every server.
const (
	// Maintainer is an admin of each repository.
	Maintainer = "maintainer"
	// Outsider can read, open issues and comment.
	Outsider = "outsider"
	// Bot is drover's account: a writer, and no admin.
	Bot = "drover-bot"
)

const (
	// DefaultBranch is not main, so that a guess fails.
	DefaultBranch = "trunk"
	// TokenEnv is the variable that Config names for the token.
	TokenEnv = "DROVER_TEST_FORGE_TOKEN"
	owner    = "acme"
)

// Files are contents by path.
type Files map[string]string

// dialect is what the two forges do differently.
type dialect interface {
	create(s *Scene, name string)
	label(s *Scene, who string, number int, name string)
	unlabel(s *Scene, who string, number int, name string)
	review(s *Scene, who string, number int, verdict forge.ReviewState, body string, inline []forge.ReviewComment)
	merge(s *Scene, who string, number int)
	protect(s *Scene, rules forge.Protection)
	block(s *Scene, number int, other *Scene, blocker int)
	fork(s *Scene)
}

// Server is a forge with the three accounts.
type Server struct {
	// Kind is "github" or "gitea", as in drover.yaml.
	Kind   string
	APIURL string
	// Fake is nil for Gitea.
	Fake *githubfake.Server

	url     string
	tokens  map[string]string
	dialect dialect
	repos   atomic.Int32
}

// Each runs a test on the GitHub fake and on Gitea, as subtests named by Kind.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Run("github", func(t *testing.T) { test(t, GitHub(t)) })
	t.Run("gitea", func(t *testing.T) { test(t, Gitea(t)) })
}

// Token returns an account's token.
func (s *Server) Token(who string) string { return s.tokens[who] }

// AddReader creates an account on the GitHub fake that can read and review, as a review bot can.
func (s *Server) AddReader(login string) {
	s.tokens[login] = s.Fake.AddUser(githubfake.User{Login: login, Role: githubfake.Read})
}

// Scene is one repository. Its methods fail the test if the forge refuses.
type Scene struct {
	*Server
	// Name is "owner/name", and URL the web address.
	Name string
	URL  string
	// FakeRepo is nil for Gitea.
	FakeRepo *githubfake.Repo

	t    testing.TB
	work *Git
}

// NewRepo creates a repository with files on DefaultBranch, or with no commit for no files.
func (s *Server) NewRepo(t testing.TB, files Files) *Scene {
	t.Helper()
	name := fmt.Sprint("shop", s.repos.Add(1))
	scene := &Scene{Server: s, Name: owner + "/" + name, URL: s.url + "/" + owner + "/" + name, t: t}
	s.dialect.create(scene, name)
	scene.work = NewGit(t, forge.Remote{URL: scene.URL + ".git", AuthHeader: forge.BasicAuthHeader(Maintainer, s.Token(Maintainer))})
	if len(files) > 0 {
		scene.Push(DefaultBranch, files)
		scene.awaitFirstPush()
	}
	return scene
}

// In returns the same repository for a subtest, which its methods then fail.
func (s *Scene) In(t testing.TB) *Scene {
	own := *s
	own.t, own.work = t, NewGit(t, s.work.remote)
	return &own
}

// awaitFirstPush waits until Gitea, which takes in a push in the background, no
// longer holds the repository to be empty. Until then its branch routes fail.
func (s *Scene) awaitFirstPush() {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var repo struct{ Empty bool }
		require.NoError(c, s.send("token "+s.Token(Maintainer), http.MethodGet, "/repos/"+s.Name, nil, &repo))
		assert.False(c, repo.Empty)
	}, time.Minute, 20*time.Millisecond)
}

// Config returns the repository's entry for the repos list of drover.yaml. More
// keys may follow it, indented by four spaces.
func (s *Scene) Config() string {
	return fmt.Sprintf("  - name: %s\n    forge: %s\n    url: %s\n    api_url: %s\n    token_env: %s\n",
		s.Name, s.Kind, s.URL, s.APIURL, TokenEnv)
}

// Env returns the environment entry that Config needs.
func (s *Scene) Env() string { return TokenEnv + "=" + s.Token(Bot) }

// Git returns the Maintainer's view of the repository's content.
func (s *Scene) Git() *Git { return s.work }

// Push is Git().Push.
func (s *Scene) Push(branch string, files Files) string { return s.work.Push(branch, files) }

// Call sends a request as who to a route of the repository, such as "/issues/1",
// and decodes the reply into out unless that is nil.
func (s *Scene) Call(who, method, route string, in, out any) {
	s.t.Helper()
	require.NoError(s.t, s.Try(who, method, route, in, out))
}

// Try is Call for a request that may be refused.
func (s *Scene) Try(who, method, route string, in, out any) error {
	return s.send("token "+s.Token(who), method, "/repos/"+s.Name+route, in, out)
}

func (s *Server) send(authorization, method, route string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(context.Background(), method, s.APIURL+route, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", authorization)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, route, resp.Status, text)
	case out == nil:
		return nil
	}
	return json.Unmarshal(text, out)
}
