package main

import (
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// parseIssue reads REPO#NUMBER or an issue's URL. A repository need not be configured: a task file's is not.
func parseIssue(cfg *config.Config, arg string) (pipeline.IssueID, error) {
	if strings.Contains(arg, "://") {
		repo, number, err := cfg.RepoByIssueURL(arg)
		if err != nil {
			return pipeline.IssueID{}, usageError{err}
		}
		return pipeline.IssueID{Repo: repo.Name, Number: number}, nil
	}
	issue, err := protocol.ParseIssueID(arg)
	if err != nil {
		return issue, usageError{err}
	}
	if repo, err := cfg.Repo(issue.Repo); err == nil {
		issue.Repo = repo.Name
	}
	return issue, nil
}

// looksLikeIssue tells an issue from the name of a file, where a command takes either.
func looksLikeIssue(arg string) bool {
	return strings.Contains(arg, "#") || strings.Contains(arg, "://")
}

// chooseRepos is the repository that was named, or all that are configured.
func chooseRepos(cfg *config.Config, args []string) ([]string, error) {
	if len(args) == 1 {
		repo, err := cfg.Repo(args[0])
		switch {
		case err == nil:
			return []string{repo.Name}, nil
		case strings.HasPrefix(args[0], "local/"): // a task file's repository is in no config
			return args, nil
		}
		return nil, usageError{err}
	}
	var names []string
	for _, repo := range cfg.Repos {
		names = append(names, repo.Name)
	}
	if len(names) == 0 {
		return nil, usagef("no repository is configured; name one, or give --config")
	}
	return names, nil
}
