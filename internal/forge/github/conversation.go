package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

// Comments implements forge.Forge.
func (f *Forge) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return nil, err
	}
	// Otherwise a transfer would lead to another repository's comments.
	if _, err := f.issue(ctx, number); err != nil {
		return nil, err
	}
	listed, err := list[gh.IssueComment](ctx, f, f.route("/issues/%d/comments", number), nil)
	var comments []forge.Comment
	for _, c := range listed {
		comments = append(comments, forge.Comment{ID: c.GetID(), Author: c.User.GetLogin(), Body: c.GetBody(),
			CreatedAt: c.GetCreatedAt().Time, Edited: c.GetUpdatedAt().After(c.GetCreatedAt().Time),
			Own: forge.IsOwn(login, c.User.GetLogin(), c.GetBody())})
	}
	return comments, err
}

// PutComment implements forge.Forge.
func (f *Forge) PutComment(ctx context.Context, number int, marker forge.Marker, body string) error {
	comments, err := f.Comments(ctx, number)
	if err != nil {
		return err
	}
	owner, repo := f.repo()
	body = marker.Stamp(body)
	own, found := forge.FindOwn(comments, marker)
	if !found {
		_, _, err = f.api.Issues.CreateComment(ctx, owner, repo, number, &gh.IssueComment{Body: &body})
	} else if own.Body != body {
		_, _, err = f.api.Issues.EditComment(ctx, owner, repo, own.ID, &gh.IssueComment{Body: &body})
	}
	if err != nil {
		return err
	}
	return forge.RemoveTwins(comments, marker, func(id int64) error {
		_, err := f.api.Issues.DeleteComment(ctx, owner, repo, id)
		return err
	})
}

// SetLabels implements forge.Forge. GitHub itself creates a label that is missing.
func (f *Forge) SetLabels(ctx context.Context, number int, add, remove []string) error {
	found, err := f.issue(ctx, number)
	if err != nil {
		return err
	}
	owner, repo := f.repo()
	present := labelNames(found.Labels)
	if missing := slices.DeleteFunc(slices.Clone(add), present.Has); len(missing) > 0 {
		// go-github would send a bare array, which GitHub's description no longer has.
		if _, err := f.call(ctx, http.MethodPost, f.route("/issues/%d/labels", number), gh.IssueRequest{Labels: &missing}, nil); err != nil {
			return err
		}
	}
	for _, label := range present {
		if !forge.Labels(remove).Has(label) {
			continue
		}
		// go-github doesn't escape the name, and "a#b" would remove "a".
		_, err := f.api.Issues.RemoveLabelForIssue(ctx, owner, repo, number, url.PathEscape(label))
		if err != nil && !errors.Is(err, forge.ErrNotFound) {
			return err
		}
	}
	return nil
}
