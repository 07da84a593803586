package local_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/forge/local"
	"github.com/drover/drover/internal/testkit/scene"
)

func must[T any](value T, err error) func(testing.TB) T { return forgetest.Must(value, err) }

// people is forgetest.People for a local forge.
type people struct {
	t       *testing.T
	forge   *local.Forge
	options local.Options
	git     *scene.Git
}

func git(t *testing.T, args ...string) {
	out, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func start(t *testing.T) people {
	options := local.Options{Repo: t.TempDir(), StateDir: filepath.Join(t.TempDir(), "state")}
	git(t, "init", "--bare", "--initial-branch", scene.DefaultBranch, options.Repo)
	p := people{t, must(local.New(options))(t), options, scene.NewGit(t, forge.Remote{URL: options.Repo})}
	p.git.Push(scene.DefaultBranch, forgetest.Readme)
	return p
}

func (p people) Git() *scene.Git { return p.git }

func (p people) OpenIssue(_, title, body string) int {
	return must(p.forge.AddIssue(p.t.Context(), title, []byte(title+"\n"+body)))(p.t)
}

func (p people) Close(who string, number int) {
	require.NoError(p.t, p.forge.As(who).CloseIssue(p.t.Context(), number))
}

func (p people) Label(who string, number int, name string) {
	require.NoError(p.t, p.forge.As(who).SetLabels(p.t.Context(), number, []string{name}, nil))
}

func (p people) Unlabel(who string, number int, name string) {
	require.NoError(p.t, p.forge.As(who).SetLabels(p.t.Context(), number, nil, []string{name}))
}

func (p people) Comment(who string, number int, body string) {
	require.NoError(p.t, p.forge.As(who).AddComment(p.t.Context(), number, body))
}

func (p people) Review(who string, number int, verdict forge.ReviewState, body string, inline ...forge.ReviewComment) {
	require.NoError(p.t, p.forge.As(who).AddReview(p.t.Context(), number, verdict, body, inline...))
}

func (p people) Status(sha string, check forge.Check) {
	require.NoError(p.t, p.forge.SetCheck(p.t.Context(), sha, check))
}

func TestContract(t *testing.T) {
	forgetest.Contract(t, func(t *testing.T) forgetest.Fixture {
		p := start(t)
		return forgetest.Fixture{Forge: p.forge, People: p, Maintainer: local.Operator, Bot: local.Bot}
	})
}

func TestFilesAreIssues(t *testing.T) {
	p, ctx := start(t), t.Context()
	issues := filepath.Join(p.options.StateDir, "issues")
	require.NoError(t, os.MkdirAll(issues, 0o700))
	for name, text := range map[string]string{"7.md": "# Seven\n", "8.md": "", "notes.md": "x", "7.md~": "x"} {
		require.NoError(t, os.WriteFile(filepath.Join(issues, name), []byte(text), 0o600))
	}
	assert.ElementsMatch(t, []int{7, 8}, forgetest.Numbers(must(p.forge.Labelled(ctx, "drover"))(t)))
	event := must(p.forge.LabelEvent(ctx, 7, "drover"))(t)
	assert.True(t, event.Added && must(p.forge.CanWrite(ctx, event.Actor))(t))
	_, err := p.forge.Issue(ctx, 8)
	assert.ErrorContains(t, err, "8.md: the task has no title")

	require.NoError(t, os.Remove(filepath.Join(issues, "8.md")))
	_, err = p.forge.Issue(ctx, 8)
	assert.ErrorIs(t, err, forge.ErrGone)
	assert.Equal(t, 9, p.OpenIssue("", "A number is never used twice", ""))
}

func TestConcurrentUsersAgreeOnNumbers(t *testing.T) {
	p := start(t)
	numbers := make([]int, 12)
	var together errgroup.Group
	for i := range numbers {
		own := must(local.New(p.options))(t)
		together.Go(func() (err error) {
			numbers[i], err = own.AddIssue(t.Context(), fmt.Sprint(i%6), []byte("A task"))
			return err
		})
	}
	require.NoError(t, together.Wait())
	assert.Equal(t, numbers[:6], numbers[6:])
	assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, slices.Sorted(slices.Values(numbers[:6])))
}

func TestStateOfAnotherFormatIsLeftAlone(t *testing.T) {
	p := start(t)
	p.OpenIssue("", "First", "")
	path := filepath.Join(p.options.StateDir, "state.json")
	for text, want := range map[string]string{`{"Version": 2}`: "format 2", `{"Version": 1, "Iss`: "repair the file"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := p.forge.Issue(t.Context(), 1)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, text, string(must(os.ReadFile(path))(t)))
	}
}

func TestMergeMethodsRunNoHooks(t *testing.T) {
	for method, want := range map[forge.MergeMethod]string{forge.Squash: "3", forge.Rebase: "4", forge.MergeCommit: "5"} {
		p := start(t)
		p.git.Push("work", scene.Files{"a.txt": "a\n"})
		pr := forgetest.Propose(t, p.forge, p.git, "work", scene.Files{"b.txt": "b\n"})
		p.git.Push(scene.DefaultBranch, scene.Files{"c.txt": "c\n"})
		hooks := filepath.Join(p.options.Repo, "hooks")
		require.NoError(t, os.MkdirAll(hooks, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(hooks, "reference-transaction"), []byte("#!/bin/sh\nexit 1\n"), 0o700))

		must(p.forge.Merge(t.Context(), forge.MergeRequest{Number: pr.Number, Head: pr.Head, Method: method}))(t)
		assert.Equal(t, want, strings.TrimSpace(p.git.Output("rev-list", "--count", scene.DefaultBranch)), method)
		assert.Equal(t, "README.md\na.txt\nb.txt\nc.txt\n", p.git.Output("ls-tree", "--name-only", scene.DefaultBranch))
	}
}

func TestCheckoutIsOnlyDeliveredTo(t *testing.T) {
	ctx, checkout := t.Context(), must(filepath.EvalSymlinks(t.TempDir()))(t)
	git(t, "clone", start(t).options.Repo, checkout)
	git(t, "-C", checkout, "switch", "--create", "feature/x")
	require.NoError(t, os.Mkdir(filepath.Join(checkout, "sub"), 0o700))
	f := must(local.New(local.Options{Repo: filepath.Join(checkout, "sub"), StateDir: t.TempDir()}))(t)

	repo := must(f.Repository(ctx))(t)
	assert.True(t, repo.Delivers)
	assert.Equal(t, "feature/x", repo.DefaultBranch)
	assert.Equal(t, forge.Remote{URL: checkout}, must(f.Remote(ctx))(t))
	_, err := f.OpenPullRequest(ctx, forge.Proposal{Branch: scene.DefaultBranch, Base: "feature/x"})
	assert.ErrorIs(t, err, forge.ErrUnsupported)
	assert.ErrorIs(t, f.DeleteBranch(ctx, "feature/x", must(f.BranchHead(ctx, "feature/x"))(t)), forge.ErrUnsupported)

	git(t, "-C", checkout, "switch", "--detach")
	_, err = f.Repository(ctx)
	assert.ErrorContains(t, err, "HEAD is detached")
	_, err = must(local.New(local.Options{Repo: t.TempDir(), StateDir: t.TempDir()}))(t).Repository(ctx)
	assert.ErrorContains(t, err, "name the folder of a git repository")
}
