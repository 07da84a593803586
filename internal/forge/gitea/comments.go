package gitea

import (
	"context"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// Comments implements forge.Forge.
func (f *Forge) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	return forge.Once(ctx, f.address("/issues/%d/comments", number), func() ([]forge.Comment, error) { return f.comments(ctx, number) })
}

func (f *Forge) comments(ctx context.Context, number int) ([]forge.Comment, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return nil, err
	}
	// This route isn't paged: every page is the whole list.
	var listed []sdk.Comment
	if _, err := rest.Call(ctx, f.client, http.MethodGet, f.address("/issues/%d/comments", number), nil, &listed); err != nil {
		// For an issue that is gone, some versions answer 500.
		if _, issueErr := f.issue(ctx, number); issueErr != nil {
			return nil, issueErr
		}
		return nil, err
	}
	var comments []forge.Comment
	for _, c := range listed {
		comments = append(comments, forge.Comment{ID: c.ID, Author: loginOf(c.Poster), Body: c.Body,
			CreatedAt: c.Created.UTC(), Edited: c.Updated.After(c.Created), Own: forge.IsOwn(login, loginOf(c.Poster), c.Body)})
	}
	return comments, nil
}

// PutComment implements forge.Forge.
func (f *Forge) PutComment(ctx context.Context, number int, marker forge.Marker, body string) error {
	comments, err := f.Comments(ctx, number)
	if err != nil {
		return err
	}
	api, owner, repo := f.api(ctx)
	body = marker.Stamp(body)
	own, found := forge.FindOwn(comments, marker)
	if !found {
		_, _, err = api.CreateIssueComment(owner, repo, int64(number), sdk.CreateIssueCommentOption{Body: body})
	} else if own.Body != body {
		_, _, err = api.EditIssueComment(owner, repo, own.ID, sdk.EditIssueCommentOption{Body: body})
	}
	if err != nil {
		return err
	}
	return forge.RemoveTwins(comments, marker, func(id int64) error {
		_, err := api.DeleteIssueComment(owner, repo, id)
		return err
	})
}
