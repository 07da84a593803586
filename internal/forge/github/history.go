package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

type event struct {
	ID      int64
	Event   string
	Actor   *gh.User
	Label   *gh.Label
	Created time.Time `json:"created_at"`
}

func (f *Forge) events(ctx context.Context, number int) ([]event, error) {
	if _, err := f.issue(ctx, number); err != nil {
		return nil, err
	}
	return list[event](ctx, f, f.route("/issues/%d/events", number), nil)
}

// LabelEvent implements forge.Forge.
func (f *Forge) LabelEvent(ctx context.Context, number int, label string) (forge.LabelEvent, error) {
	events, err := f.events(ctx, number)
	if err != nil {
		return forge.LabelEvent{}, err
	}
	var latest forge.LabelEvent
	for _, e := range events {
		if (e.Event == "labeled" || e.Event == "unlabeled") && strings.EqualFold(e.Label.GetName(), label) && e.ID > latest.ID {
			latest = forge.LabelEvent{ID: e.ID, Added: e.Event == "labeled", Actor: e.Actor.GetLogin(), At: e.Created}
		}
	}
	if latest.ID == 0 {
		return latest, fmt.Errorf("label %q on issue %d: %w", label, number, forge.ErrNotFound)
	}
	return latest, nil
}

// LinkedPullRequests implements forge.Forge.
func (f *Forge) LinkedPullRequests(ctx context.Context, number int) ([]forge.PullRequest, error) {
	type entry struct {
		Event  string
		Source struct {
			Issue struct {
				Number     int
				Repository string    `json:"repository_url"`
				Pull       *struct{} `json:"pull_request"`
			}
		}
	}
	if _, err := f.issue(ctx, number); err != nil {
		return nil, err
	}
	timeline, err := list[entry](ctx, f, f.route("/issues/%d/timeline", number), nil)
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, e := range timeline {
		from := e.Source.Issue
		here := strings.HasSuffix(strings.ToLower(from.Repository), "/"+strings.ToLower(f.route("")))
		if e.Event == "cross-referenced" && from.Pull != nil && here {
			numbers = append(numbers, from.Number)
		}
	}
	return forge.ReadPullRequests(ctx, f, numbers)
}

// EditsSince implements forge.Forge.
func (f *Forge) EditsSince(ctx context.Context, number int, since time.Time) ([]forge.Edit, error) {
	events, err := f.events(ctx, number)
	if err != nil {
		return nil, err
	}
	edits, err := f.bodyEdits(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		if e.Event == "renamed" {
			edits = append(edits, forge.Edit{Actor: e.Actor.GetLogin(), At: e.Created})
		}
	}
	return slices.DeleteFunc(edits, func(edit forge.Edit) bool { return edit.At.Before(since) }), nil
}

// GitHub keeps a hundred revisions of a text at most.
const editsQuery = `query Edits($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) {
    issue(number: $number) { createdAt userContentEdits(first: 100) { nodes { editedAt editor { login } } } }
  }
}`

func (f *Forge) bodyEdits(ctx context.Context, number int) ([]forge.Edit, error) {
	var data struct {
		Repository struct {
			Issue struct {
				CreatedAt        time.Time
				UserContentEdits struct {
					Nodes []struct {
						EditedAt time.Time
						Editor   struct{ Login string }
					}
				}
			}
		}
	}
	owner, repo := f.repo()
	if err := f.graphql(ctx, editsQuery, variables{Owner: owner, Repo: repo, Number: number}, &data); err != nil {
		return nil, err
	}
	found := data.Repository.Issue
	revisions := found.UserContentEdits.Nodes
	// Once there is an edit, the text as first written is listed too, last.
	if last := len(revisions) - 1; last > 0 && revisions[last].EditedAt.Equal(found.CreatedAt) {
		revisions = revisions[:last]
	}
	var edits []forge.Edit
	for _, revision := range revisions {
		edits = append(edits, forge.Edit{Actor: revision.Editor.Login, At: revision.EditedAt})
	}
	return edits, nil
}
