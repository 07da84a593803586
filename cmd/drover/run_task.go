package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge/local"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

// prepareTask files a task as an issue on the local forge. The same text for the same repository is the same issue.
func (a *app) prepareTask(ctx context.Context, path string, settings config.Local) (*config.Config, protocol.IssueInput, error) {
	var in protocol.IssueInput
	task, err := local.ReadTask(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, in, usagef("%s is neither a task file nor an issue; an issue is written like acme/api#42", path)
	} else if err != nil {
		return nil, in, usageError{err}
	}
	if settings.Dir, err = repositoryRoot(ctx, settings.Dir); err != nil {
		return nil, in, err
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, in, err
	}
	repo, err := cfg.AddLocalRepo(settings)
	if err != nil {
		return nil, in, usageError{err}
	}
	s, err := site.Open(ctx, cfg)
	if err != nil {
		return nil, in, err
	}
	defer func() { _ = s.Close() }()
	project, err := s.Project(repo.Name, "")
	if err != nil {
		return nil, in, err
	}
	forge, err := project.Local()
	if err != nil {
		return nil, in, err
	}
	key := pipeline.Digest(repo.URL, task)
	number, err := forge.AddIssue(ctx, key, []byte("# "+task.Title+"\n\n"+task.Body))
	if len(repo.Gates) == 0 {
		fmt.Fprintln(os.Stderr, "drover: no --gate was given, so only reviewers will judge the change")
	}
	return cfg, protocol.IssueInput{Repo: repo.Name, Number: number, Private: key}, err
}

// repositoryRoot finds the top of the checkout that holds a folder, and warns of what drover will not see there.
func repositoryRoot(ctx context.Context, dir string) (string, error) {
	git := func(args ...string) (string, error) {
		// Without optional locks, even the index is left as it is.
		output, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...).Output()
		return strings.TrimSuffix(string(output), "\n"), err
	}
	root, err := git("rev-parse", "--show-toplevel")
	if err != nil {
		absolute, _ := filepath.Abs(dir)
		return "", usagef("%s is not in a git checkout; name one with --repo", absolute)
	}
	if _, err := git("rev-parse", "--verify", "HEAD"); err != nil {
		return "", usagef("%s has no commit yet; make one for the task to start from", root)
	}
	if edits, _ := git("status", "--porcelain", "--untracked-files=no"); edits != "" {
		fmt.Fprintln(os.Stderr, "drover: the checkout has uncommitted edits; the task starts from the last commit, without them")
	}
	return root, nil
}
