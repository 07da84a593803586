package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

// verdicts leaves out pending reviews, which their author can list.
var verdicts = map[string]forge.ReviewState{
	"APPROVED":          forge.Approved,
	"CHANGES_REQUESTED": forge.ChangesRequested,
	"COMMENTED":         forge.Commented,
	"DISMISSED":         forge.Commented,
}

// Reviews implements forge.Forge.
func (f *Forge) Reviews(ctx context.Context, number int) ([]forge.Review, error) {
	listed, err := list[gh.PullRequestReview](ctx, f, f.route("/pulls/%d/reviews", number), nil)
	var reviews []forge.Review
	for _, r := range listed {
		if verdict, submitted := verdicts[r.GetState()]; submitted {
			reviews = append(reviews, forge.Review{ID: r.GetID(), Author: r.User.GetLogin(), State: verdict,
				Commit: r.GetCommitID(), Body: r.GetBody(), Dismissed: r.GetState() == "DISMISSED", At: r.GetSubmittedAt().Time})
		}
	}
	// A review gets its place in the list when it is begun, not when it is submitted.
	slices.SortStableFunc(reviews, func(a, b forge.Review) int { return a.At.Compare(b.At) })
	return reviews, err
}

// ReviewComments implements forge.Forge.
func (f *Forge) ReviewComments(ctx context.Context, number int) ([]forge.ReviewComment, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := list[gh.PullRequestComment](ctx, f, f.route("/pulls/%d/comments", number), nil)
	var comments []forge.ReviewComment
	for _, c := range listed {
		// A comment whose line has since changed has only its original line.
		comments = append(comments, forge.ReviewComment{ID: c.GetID(), Thread: cmp.Or(c.GetInReplyTo(), c.GetID()),
			Author: c.User.GetLogin(), Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), Body: c.GetBody(),
			At: c.GetCreatedAt().Time, Own: forge.IsOwn(login, c.User.GetLogin(), c.GetBody())})
	}
	return comments, err
}

// Reply implements forge.Forge.
func (f *Forge) Reply(ctx context.Context, number int, thread int64, marker forge.Marker, body string) error {
	comments, err := f.ReviewComments(ctx, number)
	if err != nil || forge.Replied(comments, thread, marker) {
		return err
	}
	reply := gh.PullRequestComment{Body: new(marker.Stamp(body))}
	if _, err := f.call(ctx, http.MethodPost, f.route("/pulls/%d/comments/%d/replies", number, thread), reply, nil); err != nil {
		return fmt.Errorf("thread %d: %w", thread, err)
	}
	return nil
}
