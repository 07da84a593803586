package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// event is a timeline entry. The SDK's own type can't decode a label.
type event struct {
	ID      int64      `json:"id"`
	Type    string     `json:"type"`
	User    *sdk.User  `json:"user"`
	Label   *sdk.Label `json:"label"`
	Body    string     `json:"body"`
	Created time.Time  `json:"created_at"`
	// From is the issue or pull request that mentions this one.
	From *sdk.Issue `json:"ref_issue"`
}

func (f *Forge) timeline(ctx context.Context, number int) ([]event, error) {
	address := f.address("/issues/%d/timeline", number)
	return forge.Once(ctx, address, func() ([]event, error) {
		events, err := rawPages[event](ctx, f, address, nil)
		return events, f.explainMissing(ctx, number, err)
	})
}

// LabelEvent implements forge.Forge.
func (f *Forge) LabelEvent(ctx context.Context, number int, label string) (forge.LabelEvent, error) {
	events, err := f.timeline(ctx, number)
	if err != nil {
		return forge.LabelEvent{}, err
	}
	var latest forge.LabelEvent
	for _, e := range events {
		if e.Type == "label" && e.Label != nil && strings.EqualFold(e.Label.Name, label) && e.ID > latest.ID {
			latest = forge.LabelEvent{ID: e.ID, Added: e.Body == "1", Actor: loginOf(e.User), At: e.Created.UTC()}
		}
	}
	if latest.ID == 0 {
		return latest, fmt.Errorf("label %q on issue %d: %w", label, number, forge.ErrNotFound)
	}
	return latest, nil
}

// LinkedPullRequests implements forge.Forge.
func (f *Forge) LinkedPullRequests(ctx context.Context, number int) ([]forge.PullRequest, error) {
	events, err := f.timeline(ctx, number)
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, e := range events {
		if from := e.From; from != nil && from.PullRequest != nil && from.Repository != nil &&
			strings.EqualFold(from.Repository.FullName, f.name.Load().String()) {
			numbers = append(numbers, int(from.Index))
		}
	}
	return forge.ReadPullRequests(ctx, f, numbers)
}

// EditsSince implements forge.Forge. The API records who changed a title, but
// nothing about the body, so edits of the body are Presumed.
func (f *Forge) EditsSince(ctx context.Context, number int, since time.Time) ([]forge.Edit, error) {
	issue, err := f.issue(ctx, number)
	if err != nil {
		return nil, err
	}
	events, err := f.timeline(ctx, number)
	if err != nil {
		return nil, err
	}
	var edits []forge.Edit
	for _, e := range events {
		if e.Type == "change_title" {
			edits = append(edits, forge.Edit{Actor: loginOf(e.User), At: e.Created.UTC()})
		}
	}
	times, known, err := f.bodyEdits(ctx, number)
	if err != nil {
		return nil, err
	}
	if !known && issue.Updated.After(since) {
		edits = append(edits, forge.Edit{Actor: loginOf(issue.Poster), At: issue.Updated.UTC(), Presumed: true, Beside: actorAt(events, issue.Updated)})
	}
	for _, at := range times {
		edits = append(edits, forge.Edit{Actor: loginOf(issue.Poster), At: at.UTC(), Presumed: true})
	}
	return slices.DeleteFunc(edits, func(edit forge.Edit) bool { return edit.At.Before(since) }), nil
}

// actorAt names who made the last entry, if that explains an update. Gitea stamps the two apart, in whole seconds.
func actorAt(events []event, updated time.Time) string {
	if last := len(events) - 1; last >= 0 && updated.Sub(events[last].Created) <= time.Second {
		return loginOf(events[last].User)
	}
	return ""
}

var revisionTime = regexp.MustCompile(`datetime="([^"]+)"`)

// bodyEdits reads the list behind the web page's "edited" menu. It takes no
// token, so it is known only for a public repository. Its names are display
// names, which prove nothing.
func (f *Forge) bodyEdits(ctx context.Context, number int) (times []time.Time, known bool, err error) {
	var history struct {
		Results []struct{ Name string }
	}
	address := f.web.JoinPath(f.name.Load().String(), "issues", strconv.Itoa(number), "content-history", "list")
	_, err = rest.Call(ctx, f.client, http.MethodGet, address.String(), nil, &history)
	_, loginPage := errors.AsType[*json.SyntaxError](err)
	if loginPage || rest.Hidden(err) || errors.Is(err, forge.ErrCredential) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	// The last entry is the text as first written.
	for _, revision := range history.Results[:max(0, len(history.Results)-1)] {
		match := revisionTime.FindStringSubmatch(revision.Name)
		if match == nil {
			return nil, false, nil
		}
		at, _ := time.Parse(time.RFC3339, match[1])
		if at.IsZero() {
			return nil, false, nil
		}
		times = append(times, at)
	}
	return times, true, nil
}
