package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// maxPullsRead bounds the calls that a crowd of strangers' pull requests can cost.
const maxPullsRead = 10

// pullReader turns pull requests into prior art. Anyone can open one, so it passes on only what trusted people wrote.
type pullReader struct {
	clone *site.Clone
	api   forge.Forge
	trust *observe.Trust
	base  git.Hash
}

// try is a pull request that was closed without merging.
type try struct {
	forge.PullRequest
	// own marks one that drover opened.
	own bool
}

func earlierPullRequests(ctx context.Context, clone *site.Clone, issue pipeline.IssueID, base git.Hash) ([]Document, error) {
	api, err := clone.Project.API()
	if err != nil {
		return nil, err
	}
	r := pullReader{clone: clone, api: api, trust: observe.NewTrust(clone.Project, api), base: base}
	tries, err := r.tries(ctx, issue.Number)
	if err != nil {
		return nil, err
	}
	var documents []Document
	for _, try := range tries[:min(len(tries), maxPullsRead)] {
		text, err := r.describe(ctx, try)
		if err != nil {
			return nil, err
		}
		if text != "" {
			documents = append(documents, Document{Kind: prompt.PriorArt, Name: fmt.Sprintf("pull request %d", try.Number), Text: text})
		}
		if len(documents) == maxPrior {
			break
		}
	}
	slices.Reverse(documents)
	return documents, nil
}

// tries lists those that mention the issue, as all of drover's own do, newest first.
func (r pullReader) tries(ctx context.Context, issue int) ([]try, error) {
	linked, err := r.api.LinkedPullRequests(ctx, issue)
	linked = slices.DeleteFunc(linked, func(pull forge.PullRequest) bool { return pull.Merged || pull.Open })
	if err != nil || len(linked) == 0 {
		return nil, err
	}
	self, err := r.api.Login(ctx)
	var tries []try
	for _, pull := range linked {
		named, _ := pipeline.IssueOfBranch(pull.Branch)
		tries = append(tries, try{pull, named == issue && strings.EqualFold(pull.Author, self)})
	}
	return tries, err
}

// describe is empty for a stranger's pull request on which no trusted person said anything.
func (r pullReader) describe(ctx context.Context, t try) (string, error) {
	remarks, err := r.remarks(ctx, t.Number)
	if err != nil {
		return "", err
	}
	heading := "drover opened it, and it was closed without merging.\n"
	if !t.own {
		trusted, err := r.trust.Trusts(ctx, t.Author)
		if err != nil || !trusted && remarks == "" {
			return "", err
		}
		if !trusted {
			return "It was closed without merging. Its author is not a maintainer, so its text and diff are left out.\n" + remarks, nil
		}
		heading = fmt.Sprintf("%s opened it, and it was closed without merging.\n\n%s\n\n%s\n", t.Author, prompt.Visible(t.Title), prompt.Visible(t.Body))
	}
	diff, err := r.diff(ctx, t.Number)
	return heading + remarks + "\n" + diff, err
}

// remarks are trusted people's reviews, comments on lines, and comments in the conversation, where a closing remark is.
func (r pullReader) remarks(ctx context.Context, number int) (string, error) {
	reviews, reviewsErr := r.api.Reviews(ctx, number)
	inline, inlineErr := r.api.ReviewComments(ctx, number)
	conversation, conversationErr := r.api.Comments(ctx, number)
	if err := errors.Join(reviewsErr, inlineErr, conversationErr); err != nil {
		return "", err
	}
	var comments []forge.Comment
	for _, review := range reviews {
		if strings.TrimSpace(review.Body) != "" {
			comments = append(comments, forge.Comment{Author: review.Author, Body: review.Body})
		}
	}
	for _, comment := range inline {
		comments = append(comments, forge.Comment{Author: comment.Author, Own: comment.Own, Body: fmt.Sprintf("On %s:\n%s", comment.Path, comment.Body)})
	}
	remarks, err := r.trust.Remarks(ctx, append(comments, conversation...))
	var text strings.Builder
	for _, remark := range remarks {
		fmt.Fprintf(&text, "\n%s wrote:\n%s\n", remark.By, prompt.Visible(remark.Text))
	}
	return text.String(), err
}

// diff is empty if the forge has dropped the commits, or the base has since been rewritten: prior art is not worth a stop.
func (r pullReader) diff(ctx context.Context, number int) (string, error) {
	head, err := r.clone.Mirror.FetchRef(ctx, fmt.Sprintf("refs/pull/%d/head", number))
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	fork, err := r.clone.MergeBase(ctx, r.base, head)
	if err != nil {
		return "", context.Cause(ctx)
	}
	diff, err := r.clone.DiffText(ctx, fork, head)
	return clipDiff(diff), err
}
