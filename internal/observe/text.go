package observe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
)

// MaxIssueBytes bounds an issue's title and body.
const MaxIssueBytes = 1 << 20

// sitting is how long after the label a trusted person's next act on the issue, such as a second label, still vouches for its text.
const sitting = time.Minute

// Text is the frozen issue: all of it that agents will see.
type Text struct {
	Title   string   `json:"title"`
	Body    string   `json:"body"`
	Remarks []Remark `json:"remarks,omitempty"`
}

// Remark is a trusted person's comment.
type Remark struct {
	By   string `json:"by"`
	Text string `json:"text"`
}

// freeze stores the issue's text, unless someone untrusted has had a hand in it since it was vouched for.
func (l *look) freeze(ctx context.Context, issue forge.Issue, label forge.LabelEvent, comments []forge.Comment) error {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(issue.Title+"\n\n"+issue.Body)))
	first := l.Text == nil
	if !first && !l.Heard.Reread && (!l.Unstarted || digest == l.Text.Digest) {
		return nil
	}
	if size := len(issue.Title) + len(issue.Body); size > MaxIssueBytes {
		l.seen.Doubt = fmt.Sprintf("the issue has %d bytes and the limit is %d; shorten it", size, MaxIssueBytes)
		return nil
	}
	vouchedAt, editor, err := l.vouch(ctx, issue, label, digest)
	switch {
	case err != nil:
		return err
	case editor != "" && first:
		l.seen.Doubt = editor + " is not trusted, and may have edited the issue after it was labelled; read it as it is now"
		return nil
	case editor != "":
		return nil
	}
	text := Text{Title: issue.Title, Body: issue.Body}
	if text.Remarks, err = l.Remarks(ctx, comments); err != nil {
		return err
	}
	ref, err := l.shelf.PutJSON(ctx, text)
	title := pipeline.Clip(l.project.Site.Redactor().String(issue.Title), 300)
	l.seen.Text = &pipeline.IssueText{Title: title, URL: issue.URL, Ref: ref, Digest: digest, At: vouchedAt}
	return err
}

// vouch returns when the text was vouched for, and anyone untrusted who has edited it since.
func (l *look) vouch(ctx context.Context, issue forge.Issue, label forge.LabelEvent, digest string) (at time.Time, editor string, err error) {
	switch {
	case l.Text != nil && l.Text.Digest == digest:
		return l.Text.At, "", nil
	case l.Text != nil:
		at = l.Text.At
	case l.Heard.Vouched:
		return time.Now(), "", nil
	case label.ID != l.Heard.LabelEvent:
		return at, "", &pipeline.Failure{Class: pipeline.Wait, Cause: "the forge does not yet show the label event that started this run"}
	default:
		if trusted, err := l.Trusts(ctx, label.Actor); err != nil || !trusted {
			return at, label.Actor, err
		}
		at = label.At
	}
	edits, err := l.api.EditsSince(ctx, l.number, at)
	if err != nil {
		return at, "", err
	}
	if l.Text != nil && len(edits) == 0 {
		edits = []forge.Edit{{Actor: issue.Author, Presumed: true}} // the text has changed, and the forge has yet to say who did it
	}
	for _, edit := range edits {
		actor := edit.Actor
		if l.Text == nil && edit.Beside != "" && edit.At.Sub(at) < sitting {
			actor = edit.Beside
		}
		if trusted, err := l.Trusts(ctx, actor); err != nil || !trusted {
			return at, cmp.Or(edit.Actor, "a deleted account"), err
		}
	}
	return at, "", nil
}

// Remarks picks the comments that trusted people wrote, other than commands.
func (t *Trust) Remarks(ctx context.Context, comments []forge.Comment) ([]Remark, error) {
	var remarks []Remark
	for _, comment := range comments {
		if comment.Own {
			continue
		}
		trusted, err := t.Trusts(ctx, comment.Author)
		if err != nil {
			return nil, err
		}
		if !trusted {
			continue // before parsing, so that a stranger's text costs nothing
		}
		if commands, _ := syntax.Commands(comment.Body); len(commands) == 0 {
			remarks = append(remarks, Remark{By: comment.Author, Text: comment.Body})
		}
	}
	return remarks, nil
}

// hear takes in trusted people's comments after the cursor, and returns the new cursor.
func (l *look) hear(ctx context.Context, number int, comments []forge.Comment, cursor int64) (int64, error) {
	const mostAtOnce = 50
	firstLook := !l.Heard.Listening // what was said before this run is no command to it
	for _, comment := range comments {
		if comment.ID <= cursor || len(l.seen.Comments) >= mostAtOnce {
			continue
		}
		cursor = comment.ID
		if comment.Own || firstLook {
			continue
		}
		trusted, err := l.Trusts(ctx, comment.Author)
		if err != nil {
			return 0, err
		}
		if trusted {
			l.seen.Comments = append(l.seen.Comments, l.read(number, comment))
		}
	}
	return cursor, nil
}

func (l *look) read(number int, comment forge.Comment) pipeline.Comment {
	const mostCommands = 10
	heard := pipeline.Comment{ID: comment.ID, Number: number, By: comment.Author}
	commands, problems := syntax.Commands(comment.Body)
	for _, command := range commands {
		heard.Decisions = append(heard.Decisions, pipeline.Decision{Kind: pipeline.DecisionKind(command.Verb), ID: pipeline.Clip(command.ID, 40), Note: l.words(command.Note)})
	}
	for _, problem := range problems {
		heard.Decisions = append(heard.Decisions, pipeline.Decision{Malformed: problem.String()})
	}
	heard.Decisions = heard.Decisions[:min(len(heard.Decisions), mostCommands)]
	if len(heard.Decisions) == 0 {
		heard.Text = l.words(comment.Body)
	}
	return heard
}

// words makes a person's text fit for workflow history.
func (l *look) words(text string) string {
	return pipeline.Clip(l.project.Site.Redactor().String(text), pipeline.MaxText-len("…"))
}
