package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/survey"
)

// SurveyInput is the input of Survey.
type SurveyInput struct {
	Job
}

// survey pins the base, and gathers from it what agents must know. It calls no model.
func (t *task) survey(ctx context.Context, _ SurveyInput) (pipeline.Surveyed, error) {
	var none pipeline.Surveyed
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return none, err
	}
	defer clone.Close()
	head, err := clone.Mirror.Fetch(ctx, t.Base)
	if err != nil {
		return none, fmt.Errorf("fetching the base %s: %w", t.Base, err)
	}
	if err := clone.CheckSupport(ctx, head); err != nil {
		return none, err
	}
	commit, err := clone.ReadCommit(ctx, head)
	if err != nil {
		return none, err
	}
	tree, err := survey.ReadTree(ctx, clone, head)
	if err != nil {
		return none, err
	}
	specs, err := tree.Specs(ctx)
	if err != nil {
		return none, err
	}
	prior, err := survey.PriorArt(ctx, clone, t.Issue, head)
	if err != nil {
		return none, err
	}
	result := pipeline.Survey{Base: pipeline.Change{Base: string(head), Tree: string(commit.Tree)}, HasCI: tree.HasCI()}
	if !result.HasCI && t.repo.CI.Checks.Mode == config.ChecksAuto {
		// A base that was pushed a moment ago may have no checks yet, so its parent is asked too.
		if result.HasCI, err = hasChecks(ctx, t.repo, append([]git.Hash{head}, commit.Parents[:min(1, len(commit.Parents))]...)); err != nil {
			return none, err
		}
	}
	result.Documents, err = t.shelf.PutJSON(ctx, append(specs, prior...))
	return pipeline.Surveyed{Survey: result}, err
}

func hasChecks(ctx context.Context, repo *site.Project, commits []git.Hash) (bool, error) {
	api, err := repo.API()
	if err != nil {
		return false, err
	}
	for _, commit := range commits {
		checks, err := api.Checks(ctx, string(commit))
		if errors.Is(err, forge.ErrForbidden) {
			return false, nil // the wait for CI says that it is unreadable
		}
		if err != nil || len(checks) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
