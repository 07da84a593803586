package githubfake

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	gh "github.com/google/go-github/v60/github"
	"github.com/stretchr/testify/require"
)

var gitEnv = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}

// Repo is a repository. Its methods arrange what the fake's routes can't.
type Repo struct {
	// Dir is the bare repository.
	Dir string

	server        *Server
	id            int64
	name          string
	defaultBranch string
	branches      map[string]string
	protection    map[string]Protection
	// trees caches the merge of two commits; empty means a conflict.
	trees     map[[2]string]string
	items     []*item
	statuses  map[string][]gh.RepoStatus
	workflows []*workflowRun
	jobs      []*job
}

// AddRepo creates an empty repository named "owner/name".
func (s *Server) AddRepo(name, defaultBranch string) *Repo {
	defer s.lock()()
	r := &Repo{server: s, id: s.nextID(), name: name, defaultBranch: defaultBranch, protection: map[string]Protection{},
		trees: map[[2]string]string{}, statuses: map[string][]gh.RepoStatus{}}
	r.Dir = filepath.Join(s.root, fmt.Sprint(r.id))
	require.NoError(s.t, os.Mkdir(r.Dir, 0o700))
	r.git("init", "--quiet", "--bare", "--initial-branch", defaultBranch)
	s.repos[strings.ToLower(name)] = r
	return r
}

// Rename gives the repository another "owner/name". The old one redirects.
func (r *Repo) Rename(name string) {
	defer r.server.lock()()
	r.name, r.server.repos[strings.ToLower(name)] = name, r
}

// RefusePushes has every later push refused with a message, as by a rule. An empty one ends that.
func (r *Repo) RefusePushes(message string) {
	hook := "#!/bin/sh\n"
	if message != "" {
		hook += "cat >&2 <<'END'\n" + message + "\nEND\nexit 1\n"
	}
	defer r.server.lock()()
	require.NoError(r.server.t, os.MkdirAll(filepath.Join(r.Dir, "hooks"), 0o700))
	require.NoError(r.server.t, os.WriteFile(filepath.Join(r.Dir, "hooks", "pre-receive"), []byte(hook), 0o700))
}

func (r *Repo) tryGit(args ...string) (string, error) {
	options := []string{"-C", r.Dir, "-c", "user.name=GitHub", "-c", "user.email=noreply@example.test"}
	cmd := exec.CommandContext(context.Background(), "git", append(options, args...)...)
	cmd.Env = gitEnv
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (r *Repo) git(args ...string) string {
	out, err := r.tryGit(args...)
	if err != nil {
		r.server.t.Errorf("git %v: %v: %s", args, err, out)
	}
	return out
}

// followRefs brings branches and pull requests up to date after a ref has changed.
func (r *Repo) followRefs() {
	r.branches = map[string]string{}
	for line := range strings.Lines(r.git("for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads")) {
		sha, branch, _ := strings.Cut(strings.TrimSpace(line), " ")
		r.branches[branch] = sha
	}
	for _, it := range r.items {
		if it.pull == nil || it.closed || it.pull.fork {
			continue
		}
		if head := r.branches[it.pull.branch]; head == "" {
			it.closed = true
			it.touch()
		} else if head != it.pull.head {
			it.pull.head, it.pull.queued = head, false
			r.git("update-ref", fmt.Sprintf("refs/pull/%d/head", it.number), head)
			it.touch()
		}
	}
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	user, known := s.authenticate(r)
	name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), ".git/")
	pushing := strings.Contains(r.URL.RequestURI(), "git-receive-pack")
	git, err := exec.LookPath("git")
	// Held throughout, so that a push and a merge can't interleave.
	defer s.lock()()
	switch repo := s.repos[strings.ToLower(name)]; {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !known:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case repo == nil:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case pushing && user.Role == Read:
		http.Error(w, fmt.Sprintf("Permission to %s.git denied to %s.", name, user.Login), http.StatusForbidden)
	default:
		r = r.Clone(r.Context())
		r.URL.Path = "/" + rest
		env := append([]string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user.Login}, gitEnv...)
		(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, r)
		if pushing && r.Method == http.MethodPost {
			repo.followRefs()
		}
	}
}

type repoJSON struct {
	ID            int64  `json:"id"`
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	WebURL        string `json:"html_url"`
}

func (r *Repo) json() repoJSON {
	return repoJSON{r.id, r.name, r.defaultBranch, r.server.URL + "/" + r.name}
}

func (c *call) getRepo() reply {
	return ok(struct {
		repoJSON
		Permissions map[string]bool `json:"permissions"`
		// A multi-select property, which go-github's Repository can't decode.
		Properties map[string][]string `json:"custom_properties"`
	}{c.repo.json(), map[string]bool{"push": c.user.Role != Read}, map[string][]string{"teams": {"api", "web"}}})
}

func (c *call) getRef() reply {
	sha := c.repo.branches[strings.TrimPrefix(c.req.PathValue("ref"), "heads/")]
	if sha == "" {
		return notFound
	}
	type object struct {
		SHA string `json:"sha"`
	}
	return ok(struct {
		Object object `json:"object"`
	}{object{sha}})
}

func (c *call) deleteRef() reply {
	if c.getRef().status != http.StatusOK {
		return problem(http.StatusUnprocessableEntity, "Reference does not exist")
	}
	c.repo.git("update-ref", "-d", "refs/"+c.req.PathValue("ref"))
	c.repo.followRefs()
	return reply{status: http.StatusNoContent}
}
