package githubfake

import (
	"net/http"
	"slices"

	gh "github.com/google/go-github/v60/github"
)

func stamp() *gh.Timestamp { return &gh.Timestamp{Time: now()} }

func (c *call) author() *gh.User { return &gh.User{Login: new(c.user.Login)} }

func (c *call) text() *string { return new(input[struct{ Body string }](c).Body) }

func (c *call) listComments() reply { return paged(c, c.item.comments) }

func (c *call) createComment() reply {
	at := stamp()
	comment := &gh.IssueComment{ID: new(c.nextID()), User: c.author(), Body: c.text(), CreatedAt: at, UpdatedAt: at}
	c.item.comments = append(c.item.comments, comment)
	c.item.touch()
	return created(comment)
}

// editComment lets a writer edit anyone's comment, as GitHub does.
func (c *call) editComment() reply {
	for _, it := range c.repo.items {
		for _, comment := range it.comments {
			if comment.GetID() == c.id("comment_id") {
				comment.Body, comment.UpdatedAt = c.text(), stamp()
				return ok(comment)
			}
		}
	}
	return notFound
}

func (c *call) deleteComment() reply {
	for _, it := range c.repo.items {
		if i := slices.IndexFunc(it.comments, func(comment *gh.IssueComment) bool { return comment.GetID() == c.id("comment_id") }); i >= 0 {
			it.comments = slices.Delete(it.comments, i, i+1)
			return reply{status: http.StatusNoContent}
		}
	}
	return notFound
}

func (c *call) listReviews() reply { return paged(c, c.item.pull.reviews) }

var reviewStates = map[string]string{"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED", "": "PENDING"}

func (c *call) createReview() reply {
	in := input[gh.PullRequestReviewRequest](c)
	if c.user.Login == c.item.author && in.GetEvent() != "COMMENT" {
		return problem(http.StatusUnprocessableEntity, "Can not approve your own pull request")
	}
	for _, comment := range in.Comments {
		c.addInline(gh.PullRequestComment{Path: comment.Path, Line: comment.Line, Body: comment.Body})
	}
	return ok(c.addReview(reviewStates[in.GetEvent()], in.GetBody()))
}

func (c *call) addReview(state, body string) *gh.PullRequestReview {
	review := &gh.PullRequestReview{ID: new(c.nextID()), User: c.author(), State: &state, Body: &body,
		CommitID: new(c.item.pull.head), SubmittedAt: stamp()}
	c.item.pull.reviews = append(c.item.pull.reviews, review)
	c.item.touch()
	return review
}

// DismissReviews dismisses every review of a pull request.
func (r *Repo) DismissReviews(number int) {
	defer r.server.lock()()
	for _, review := range r.item(number).pull.reviews {
		review.State = new("DISMISSED")
	}
}

func (it *item) approvers() map[string]bool {
	approvers := map[string]bool{}
	for _, review := range it.pull.reviews {
		if login := review.User.GetLogin(); review.GetState() == "APPROVED" && it.repo.server.roles[login] != Read {
			approvers[login] = true
		} else if review.GetState() == "CHANGES_REQUESTED" {
			delete(approvers, login)
		}
	}
	return approvers
}

func (c *call) addInline(comment gh.PullRequestComment) gh.PullRequestComment {
	comment.ID, comment.User, comment.CreatedAt = new(c.nextID()), c.author(), stamp()
	c.item.pull.inline = append(c.item.pull.inline, comment)
	return comment
}

func (c *call) listInline() reply { return paged(c, c.item.pull.inline) }

// replyInline also leaves an empty review, as GitHub does.
func (c *call) replyInline() reply {
	i := slices.IndexFunc(c.item.pull.inline, func(comment gh.PullRequestComment) bool { return comment.GetID() == c.id("comment_id") })
	if i < 0 {
		return notFound
	}
	first := c.item.pull.inline[i]
	c.addReview("COMMENTED", "")
	return created(c.addInline(gh.PullRequestComment{InReplyTo: first.ID, Path: first.Path, Line: first.Line, Body: c.text()}))
}
