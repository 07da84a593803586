// Package githubfake is a GitHub Enterprise Server for tests, backed by real
// git. Where npm's @octokit/openapi is installed, a REST request or reply that
// disagrees with it fails the test.
package githubfake

import (
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

const (
	apiPrefix  = "/api/v3"
	quotaLimit = 5000
)

// Role is a user's permission on every repository of the server.
type Role string

// The roles, as the permission route names them.
const (
	Read  Role = "read"
	Write Role = "write"
	Admin Role = "admin"
)

// User is an account.
type User struct {
	Login string
	Role  Role
	// Watched marks the account under test: only its calls are counted and meet faults.
	Watched bool
	// FineGrained denies it check runs, as GitHub does such a token.
	FineGrained bool
}

type credential struct {
	User
	expires time.Time
}

// Server is the fake. Its methods, and those of its repositories, are safe for concurrent use.
type Server struct {
	// URL is the root of the web and git addresses; APIURL is that of REST.
	URL    string
	APIURL string

	t       testing.TB
	spec    *description
	api     *http.ServeMux
	storage *httptest.Server
	root    string

	mu     sync.Mutex
	lastID int64
	tokens map[string]credential
	roles  map[string]Role
	// repos holds a renamed repository under both names.
	repos     map[string]*Repo
	app       *App
	appKey    *rsa.PrivateKey
	fault     func(Call) Fault
	onWrite   func(Call)
	counts    Counts
	remaining int
	reset     time.Time
	replies   map[string]*httptest.ResponseRecorder
}

// New starts a server that stops with the test. It runs one subtest, "openapi",
// which is skipped if there is no description to validate against.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, spec: loadDescription(t), root: t.TempDir(), api: http.NewServeMux(),
		tokens: map[string]credential{}, roles: map[string]Role{}, repos: map[string]*Repo{},
		replies: map[string]*httptest.ResponseRecorder{}, remaining: quotaLimit, reset: time.Now().Add(time.Hour)}
	for _, route := range routes {
		s.api.HandleFunc(route.pattern(), func(w http.ResponseWriter, r *http.Request) { s.serveREST(w, r, route) })
	}
	s.api.HandleFunc("POST /api/graphql", s.serveGraphQL)
	s.api.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the GitHub fake has no route for %s %s", r.Method, r.URL.Path)
		notFound.write(w)
	})
	s.api.HandleFunc("/", s.serveGit)

	s.storage = httptest.NewServer(http.HandlerFunc(s.serveLog))
	t.Cleanup(s.storage.Close)
	web := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(web.Close)
	s.URL, s.APIURL = web.URL, web.URL+apiPrefix
	return s
}

// AddUser creates an account, or another token for it, and returns the token.
func (s *Server) AddUser(user User) string {
	defer s.lock()()
	token := "ghp_" + rand.Text()
	s.tokens[token], s.roles[user.Login] = credential{User: user}, user.Role
	return token
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now has GitHub's precision.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
