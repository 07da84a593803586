package activities

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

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
	var result pipeline.Survey
	var specs, prior []survey.Document
	reading, readCtx := errgroup.WithContext(ctx)
	reading.Go(func() (err error) {
		result, specs, err = t.readBase(readCtx, clone, head)
		return err
	})
	reading.Go(func() (err error) {
		prior, err = survey.PriorArt(readCtx, clone, t.Issue, head)
		return err
	})
	if err := reading.Wait(); err != nil {
		return none, err
	}
	result.Documents, err = t.shelf.PutJSON(ctx, append(specs, prior...))
	return pipeline.Surveyed{Survey: result}, err
}

func (t *task) readBase(ctx context.Context, clone *site.Clone, head git.Hash) (base pipeline.Survey, specs []survey.Document, err error) {
	if err := clone.CheckSupport(ctx, head); err != nil {
		return base, nil, err
	}
	commit, err := clone.ReadCommit(ctx, head)
	if err != nil {
		return base, nil, err
	}
	tree, err := survey.ReadTree(ctx, clone, head)
	if err != nil {
		return base, nil, err
	}
	if specs, err = tree.Specs(ctx); err != nil {
		return base, nil, err
	}
	base = pipeline.Survey{Base: pipeline.Change{Base: string(head), Tree: string(commit.Tree)}, HasCI: tree.HasCI()}
	if !base.HasCI && t.repo.CI.Checks.Mode == config.ChecksAuto {
		// A base that was pushed a moment ago may have no checks yet, so its parent is asked too.
		base.HasCI, err = hasChecks(ctx, t.repo, append([]git.Hash{head}, commit.Parents[:min(1, len(commit.Parents))]...))
	}
	return base, specs, err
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
