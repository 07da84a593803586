package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
)

// verdicts leaves out pending reviews and requests for one, which Gitea lists too.
var verdicts = map[sdk.ReviewStateType]forge.ReviewState{
	sdk.ReviewStateApproved:       forge.Approved,
	sdk.ReviewStateRequestChanges: forge.ChangesRequested,
	sdk.ReviewStateComment:        forge.Commented,
}

func (f *Forge) listReviews(ctx context.Context, number int) ([]*sdk.PullReview, error) {
	api, owner, repo := f.api(ctx)
	return pages(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return api.ListPullReviews(owner, repo, int64(number), sdk.ListPullReviewsOptions{ListOptions: page})
	})
}

func (f *Forge) awaitedReviewers(ctx context.Context, number int) (names []string, err error) {
	reviews, err := f.listReviews(ctx, number)
	for _, review := range reviews {
		if review.State != sdk.ReviewStateRequestReview {
			continue
		}
		if review.ReviewerTeam != nil {
			names = append(names, "@"+review.ReviewerTeam.Name)
		} else {
			names = append(names, loginOf(review.Reviewer))
		}
	}
	return names, err
}

func (f *Forge) submitted(ctx context.Context, number int) ([]*sdk.PullReview, error) {
	reviews, err := f.listReviews(ctx, number)
	return slices.DeleteFunc(reviews, func(review *sdk.PullReview) bool { return verdicts[review.State] == "" }), err
}

// Reviews implements forge.Forge.
func (f *Forge) Reviews(ctx context.Context, number int) ([]forge.Review, error) {
	listed, err := f.submitted(ctx, number)
	var reviews []forge.Review
	for _, r := range listed {
		reviews = append(reviews, forge.Review{ID: r.ID, Author: loginOf(r.Reviewer), State: verdicts[r.State],
			Commit: r.CommitID, Body: r.Body, Dismissed: r.Dismissed, At: r.Submitted.UTC(),
			Unofficial: !r.Official && r.State != sdk.ReviewStateComment})
	}
	return reviews, err
}

// place is where an inline comment stands. Gitea has no threads: it shows the
// comments of one place together.
type place struct {
	path             string
	oldLine, newLine int64
}

// inline returns the inline comments, and the place of each thread.
func (f *Forge) inline(ctx context.Context, number int) ([]forge.ReviewComment, map[int64]place, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return nil, nil, err
	}
	reviews, err := f.submitted(ctx, number)
	if err != nil {
		return nil, nil, err
	}
	api, owner, repo := f.api(ctx)
	var listed []*sdk.PullReviewComment
	for _, review := range reviews {
		if review.CodeCommentsCount == 0 {
			continue
		}
		more, _, err := api.ListPullReviewComments(owner, repo, int64(number), review.ID)
		if err != nil {
			return nil, nil, err
		}
		listed = append(listed, more...)
	}
	slices.SortFunc(listed, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })

	var comments []forge.ReviewComment
	threads, places := map[place]int64{}, map[int64]place{}
	for _, c := range listed {
		at := place{path: c.Path, oldLine: int64(c.OldLineNum), newLine: int64(c.LineNum)}
		if threads[at] == 0 {
			threads[at], places[c.ID] = c.ID, at
		}
		comments = append(comments, forge.ReviewComment{ID: c.ID, Thread: threads[at], Author: loginOf(c.Reviewer),
			Path: c.Path, Line: int(cmp.Or(at.newLine, at.oldLine)), Body: c.Body, At: c.Created.UTC(),
			Own: forge.IsOwn(login, loginOf(c.Reviewer), c.Body)})
	}
	return comments, places, nil
}

// ReviewComments implements forge.Forge.
func (f *Forge) ReviewComments(ctx context.Context, number int) ([]forge.ReviewComment, error) {
	comments, _, err := f.inline(ctx, number)
	return comments, err
}

// Reply implements forge.Forge, as a review with one comment in the same place.
func (f *Forge) Reply(ctx context.Context, number int, thread int64, marker forge.Marker, body string) error {
	comments, places, err := f.inline(ctx, number)
	if err != nil || forge.Replied(comments, thread, marker) {
		return err
	}
	at, found := places[thread]
	if !found {
		return fmt.Errorf("thread %d: %w", thread, forge.ErrNotFound)
	}
	api, owner, repo := f.api(ctx)
	_, _, err = api.CreatePullReview(owner, repo, int64(number), sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: at.path, OldLineNum: at.oldLine, NewLineNum: at.newLine, Body: marker.Stamp(body)}},
	})
	return err
}
