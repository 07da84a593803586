package githubfake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v60/github"
	"github.com/stretchr/testify/require"
)

// App is a GitHub App that is installed, with write access, on every repository.
type App struct {
	ID             int64
	InstallationID int64
	Slug           string
	PrivateKey     []byte

	tokenLife time.Duration
}

// AddApp creates the server's App, whose calls are watched.
func (s *Server) AddApp(slug string, tokenLife time.Duration) App {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(s.t, err)
	defer s.lock()()
	s.appKey = key
	s.app = &App{ID: s.nextID(), InstallationID: s.nextID(), Slug: slug, tokenLife: tokenLife,
		PrivateKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})}
	return *s.app
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token
}

func (s *Server) authenticate(r *http.Request) (User, bool) {
	defer s.lock()()
	found, known := s.tokens[tokenOf(r)]
	if !known || !found.expires.IsZero() && time.Now().After(found.expires) {
		return User{}, false
	}
	return found.User, true
}

func (c *call) signedByApp() bool {
	if c.app == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(tokenOf(c.req), &claims, func(*jwt.Token) (any, error) { return &c.appKey.PublicKey, nil })
	return err == nil && claims.Issuer == strconv.FormatInt(c.app.ID, 10)
}

func (c *call) getApp() reply { return ok(gh.App{ID: &c.app.ID, Slug: &c.app.Slug}) }

func (c *call) mintToken() reply {
	if c.id("installation_id") != c.app.InstallationID {
		return notFound
	}
	token, expires := "ghs_"+rand.Text()+"."+rand.Text(), now().Add(c.app.tokenLife)
	c.tokens[token] = credential{User: User{Login: c.app.Slug + "[bot]", Role: Write, Watched: true}, expires: expires}
	return created(gh.InstallationToken{Token: &token, ExpiresAt: &gh.Timestamp{Time: expires},
		Permissions: &gh.InstallationPermissions{Contents: new("write")}})
}

func (c *call) getUser() reply {
	if strings.HasSuffix(c.user.Login, "[bot]") {
		return problem(http.StatusForbidden, "Resource not accessible by integration")
	}
	return ok(map[string]string{"login": c.user.Login, "user_view_type": "private"})
}

func (c *call) getPermission() reply {
	role, known := c.roles[c.req.PathValue("username")]
	if !known {
		return notFound
	}
	return ok(gh.RepositoryPermissionLevel{Permission: new(string(role))})
}
