package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

// maxFeedback bounds what one look takes in. The look before merging finds the rest.
const maxFeedback = 40

func (l *look) reviews(ctx context.Context, pull *pipeline.Pull, pr *forge.PullRequest, protection forge.Protection) error {
	reviews, err := l.api.Reviews(ctx, pr.Number)
	if err != nil {
		return err
	}
	approvals, err := l.verdicts(ctx, pull, reviews)
	if err != nil {
		return err
	}
	from := ""
	if len(pr.RequestedReviewers) > 0 {
		from = " from " + pipeline.List(pr.RequestedReviewers)
	}
	switch lacking := protection.RequiredApprovals - approvals; {
	case lacking > 0:
		pull.Missing = fmt.Sprintf("the branch's protection wants %s%s", pipeline.Count(lacking, "more approving review"), from)
	case protection.CodeOwners && pr.Blocked && from != "":
		pull.Missing = "the branch's protection wants a code owner's review" + from
	}
	if len(reviews) == 0 {
		return nil // every inline comment belongs to a review
	}
	return l.feedback(ctx, pr.Number, reviews)
}

// verdicts finds each reviewer's last word, and counts the approvals that the forge may count.
func (l *look) verdicts(ctx context.Context, pull *pipeline.Pull, reviews []forge.Review) (approvals int, err error) {
	last := map[string]forge.Review{}
	for _, review := range reviews {
		if review.State != forge.Commented || review.Dismissed {
			last[review.Author] = review
		}
	}
	for _, author := range slices.Sorted(maps.Keys(last)) {
		review := last[author]
		counts, err := l.weighs(ctx, review)
		if err != nil {
			return 0, err
		}
		switch {
		case review.Dismissed || !counts:
		case review.State == forge.ChangesRequested:
			pull.Objectors = append(pull.Objectors, author)
		default:
			if !review.Unofficial {
				approvals++
			}
			if trusted, err := l.Trusts(ctx, author); err != nil {
				return 0, err
			} else if trusted {
				pull.Approvals = append(pull.Approvals, pipeline.ForgeApproval{ID: review.ID, By: author, Commit: review.Commit, At: review.At})
			}
		}
	}
	return approvals, nil
}

func (l *look) feedback(ctx context.Context, number int, reviews []forge.Review) error {
	for _, review := range reviews {
		// A bot's comment-only review is its overview of the change; its objections are inline.
		overview := review.State == forge.Commented && among(l.project.ReviewBots, review.Author)
		if review.Dismissed || overview || forge.HasMarker(review.Body) {
			continue
		}
		finding := pipeline.Finding{Key: fmt.Sprintf("review-%d", review.ID), Text: review.Body, Thread: &pipeline.Thread{Number: number}}
		if err := l.raise(ctx, remark{finding, review.Author, review.At, review.State == forge.Approved}); err != nil {
			return err
		}
	}
	comments, err := l.api.ReviewComments(ctx, number)
	if err != nil {
		return err
	}
	for _, comment := range comments {
		if comment.Own {
			continue
		}
		finding := pipeline.Finding{
			Key: fmt.Sprintf("comment-%d", comment.ID), Path: comment.Path, Line: comment.Line, Text: comment.Body,
			Thread: &pipeline.Thread{Number: number, ID: comment.Thread},
		}
		if err := l.raise(ctx, remark{Finding: finding, author: comment.Author, at: comment.At}); err != nil {
			return err
		}
	}
	return nil
}

// remark is the text of a review, or an inline comment.
type remark struct {
	pipeline.Finding
	author    string
	at        time.Time
	approving bool
}

// raise takes in a new remark by a trusted person or a listed bot: as commands if a person's holds any, else as a finding.
func (l *look) raise(ctx context.Context, r remark) error {
	finding := r.Finding
	if strings.TrimSpace(finding.Text) == "" || slices.Contains(l.Heard.Feedback, finding.Key) || len(l.seen.Feedback) >= maxFeedback {
		return nil
	}
	finding.Source = pipeline.Source{Kind: pipeline.SourceBot, Name: r.author}
	if !among(l.project.ReviewBots, r.author) {
		if trusted, err := l.Trusts(ctx, r.author); err != nil || !trusted {
			return err
		}
		if comment := l.read(finding.Thread.Number, forge.Comment{Author: r.author, Body: finding.Text}); len(comment.Decisions) > 0 {
			comment.Key = finding.Key
			l.seen.Comments = append(l.seen.Comments, comment)
			return nil
		}
		finding.Source.Kind = pipeline.SourcePerson
	}
	if r.approving {
		return nil
	}
	if finding.Source.Kind == pipeline.SourcePerson && r.at.After(l.seen.FeedbackAt) {
		l.seen.FeedbackAt = r.at
	}
	text := prompt.Visible(finding.Text)
	if finding.Text = l.words(text); len(text) > len(finding.Text) {
		var err error
		if finding.Detail, err = l.shelf.PutString(ctx, text); err != nil {
			return err
		}
	}
	l.seen.Feedback = append(l.seen.Feedback, finding)
	return nil
}
