package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// bareScript takes a clean issue through drover's steps on Gitea with the plainest calls that do each.
// It stores nothing, checks no answer, waits for no webhook and polls nothing.
type bareScript struct {
	t       testing.TB
	repo    *scene.Scene
	dir     string
	working int64

	fetching, merging sync.Mutex
}

func newBareScript(t testing.TB, server *scene.Server) *bareScript {
	s := &bareScript{t: t, repo: server.NewRepo(t, scene.Files{"README.md": "A sample.\n"}), dir: t.TempDir()}
	s.git(s.dir, "clone", "--quiet", "--bare", s.repo.URL+".git", s.mirror())
	var made sdk.Label
	s.repo.Call(scene.Bot, http.MethodPost, "/labels", sdk.CreateLabelOption{Name: "working", Color: "#ededed"}, &made)
	s.working = made.ID
	return s
}

// land labels the issues, takes so many at a time to their merge, and gives the time until the last has merged.
func (s *bareScript) land(issues []ticket, atOnce int) time.Duration {
	began := time.Now()
	var last atomic.Int64
	labelled := make(chan int, len(issues))
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for number := range labelled {
				s.work(number, func() { last.Store(int64(time.Since(began))) })
			}
		})
	}
	for _, issue := range issues {
		label(s.repo, issue)
		labelled <- issue.number
	}
	close(labelled)
	workers.Wait()
	return time.Duration(last.Load())
}

func (s *bareScript) work(number int, merged func()) {
	issue, branch := fmt.Sprint("/issues/", number), fmt.Sprint("drover/", number)
	timeline := []string{issue + "/timeline?page=1", issue + "/timeline?page=2"} // only an empty page shows its end
	s.read("", issue, issue+"/comments", issue+"/dependencies")
	s.read(timeline...)
	var comment sdk.Comment
	s.repo.Call(scene.Bot, http.MethodPost, issue+"/comments", sdk.CreateIssueCommentOption{Body: "Working."}, &comment)
	s.repo.Call(scene.Bot, http.MethodPost, issue+"/labels", sdk.IssueLabelsOption{Labels: []int64{s.working}}, nil)
	base := s.fetch()
	s.read("/statuses/" + base)
	s.read(timeline...)

	s.inClone(base, func(dir string) { s.agent(dir, agent.Planner, number) })
	var head string
	s.inClone(base, func(dir string) {
		s.agent(dir, agent.Builder, number)
		s.git(dir, "add", "--all")
		s.git(dir, "commit", "--quiet", "--message", "Add a note")
		s.git(dir, "push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
		head = s.git(dir, "rev-parse", "HEAD")
	})
	s.gate(head)
	var reviewers sync.WaitGroup
	for range 2 {
		reviewers.Go(func() {
			s.inClone(head, func(dir string) {
				s.git(dir, "diff", base)
				s.agent(dir, agent.Reviewer, number)
			})
		})
	}
	reviewers.Wait()

	s.git(s.mirror(), "ls-remote", "--heads", "origin")
	s.git(s.mirror(), "push", "--quiet", "origin", branch)
	var opened sdk.PullRequest
	s.repo.Call(scene.Bot, http.MethodPost, "/pulls", sdk.CreatePullRequestOption{
		Head: branch, Base: scene.DefaultBranch, Title: "Add a note", Body: fmt.Sprint("Closes #", number)}, &opened)
	pull := fmt.Sprint("/pulls/", opened.Index)
	look := func() {
		s.git(s.mirror(), "ls-remote", "--heads", "origin")
		s.read(timeline...)
		s.read(issue, pull, issue+"/comments", "/branches/"+scene.DefaultBranch, "/statuses/"+head, "/statuses/"+base,
			pull+"/reviews", fmt.Sprint("/issues/", opened.Index, "/comments"))
	}
	look()
	s.merge(pull, base, head, look)

	s.git(s.mirror(), "rev-parse", s.fetch()+"^{tree}")
	s.read(pull)
	s.repo.Call(scene.Bot, http.MethodPatch, pull, sdk.EditPullRequestOption{Body: new("Merged.")}, nil)
	s.read(issue, "/branches/"+branch)
	s.repo.Call(scene.Bot, http.MethodDelete, "/branches/"+branch, nil, nil)
	merged()

	s.read(issue+"/comments", issue)
	s.repo.Call(scene.Bot, http.MethodPatch, fmt.Sprint("/issues/comments/", comment.ID), sdk.EditIssueCommentOption{Body: "Merged."}, nil)
	s.repo.Call(scene.Bot, http.MethodDelete, fmt.Sprint(issue, "/labels/", s.working), nil, nil)
}

// merge gates the tree that will land, if the base has moved, and looks once more.
func (s *bareScript) merge(pull, builtOn, head string, look func()) {
	s.merging.Lock()
	defer s.merging.Unlock()
	if base := s.fetch(); base != builtOn {
		tree := s.git(s.mirror(), "merge-tree", "--write-tree", base, head)
		s.gate(s.git(s.mirror(), "commit-tree", "-p", base, "-m", "Landing", tree))
	}
	look()
	s.read(pull)
	s.squash(pull, head)
	s.read(pull)
}

// squash waits out Gitea's check for conflicts.
func (s *bareScript) squash(pull, head string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := s.repo.Try(scene.Bot, http.MethodPost, pull+"/merge", sdk.MergePullRequestOption{Style: sdk.MergeStyleSquash, HeadCommitId: head}, nil)
		if err == nil || !strings.Contains(err.Error(), "try again later") || time.Now().After(deadline) {
			require.NoError(s.t, err)
			return
		}
	}
}

// timeMerges gives the seconds that Gitea takes to merge so many open pull requests, with nothing in between.
func (s *bareScript) timeMerges(count int) float64 {
	var pulls, heads []string
	for n := range count {
		branch := fmt.Sprint("ready-", n)
		heads = append(heads, s.repo.Push(branch, scene.Files{branch: "A note.\n"}))
		pulls = append(pulls, fmt.Sprint("/pulls/", s.repo.OpenPull(scene.Bot, branch, "Add a note")))
	}
	time.Sleep(3 * settling)
	return timed(func() {
		for n, pull := range pulls {
			s.squash(pull, heads[n])
		}
	}).Seconds()
}

func (s *bareScript) mirror() string { return filepath.Join(s.dir, "mirror.git") }

func (s *bareScript) read(routes ...string) {
	for _, route := range routes {
		s.repo.Call(scene.Bot, http.MethodGet, route, nil, nil)
	}
}

func (s *bareScript) fetch() string {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	s.git(s.mirror(), "fetch", "--quiet", "origin", scene.DefaultBranch+":"+scene.DefaultBranch)
	return s.git(s.mirror(), "rev-parse", scene.DefaultBranch)
}

func (s *bareScript) inClone(commit string, do func(dir string)) {
	dir, err := os.MkdirTemp(s.dir, "clone")
	require.NoError(s.t, err)
	s.git(dir, "clone", "--quiet", "--shared", "--no-checkout", "--template=", s.mirror(), ".")
	s.git(dir, "checkout", "--quiet", "--detach", commit)
	do(dir)
	require.NoError(s.t, os.RemoveAll(dir))
}

func (s *bareScript) gate(commit string) {
	s.inClone(commit, func(dir string) { s.run(dir, nil, "sh", "-c", benchGate) })
}

func (s *bareScript) agent(dir string, role agent.Role, number int) {
	s.run(dir, []string{
		"DROVER_ROLE=" + string(role), fmt.Sprint("DROVER_ISSUE=", number), "DROVER_RESULT=" + filepath.Join(dir, ".git", "answer"),
		"DROVER_REVIEWER=", "DROVER_ROUND=1", "DROVER_ATTEMPT=1", "DROVER_FINDINGS=",
	}, scripted.Agent{}.Command()...)
}

func (s *bareScript) git(dir string, args ...string) string {
	return s.run(dir, []string{"GIT_CONFIG_NOSYSTEM=1"}, append([]string{
		"git", "-c", "user.name=Bare", "-c", "user.email=bare@example.test", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"-c", "http.extraHeader=" + forge.BasicAuthHeader(scene.Bot, s.repo.Token(scene.Bot)),
	}, args...)...)
}

func (s *bareScript) run(dir string, env []string, argv ...string) string {
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}
