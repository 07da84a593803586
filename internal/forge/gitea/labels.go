package gitea

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const labelColour = "#ededed"

// labelSet is the labels that an issue of the repository can carry.
type labelSet struct {
	own []*sdk.Label
	// shared are the organisation's.
	shared []*sdk.Label
	// complete is false if the token may not list those.
	complete bool
}

func (f *Forge) knownLabels(ctx context.Context) (labelSet, error) {
	api, owner, repo := f.api(ctx)
	own, err := pages(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return api.ListRepoLabels(owner, repo, sdk.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return labelSet{}, rest.Unseen(*f.name.Load(), err)
	}
	shared, err := pages(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return api.ListOrgLabels(owner, sdk.ListOrgLabelsOptions{ListOptions: page})
	})
	if err != nil && !rest.Hidden(err) {
		return labelSet{}, err
	}
	return labelSet{own: own, shared: shared, complete: !errors.Is(err, forge.ErrForbidden)}, nil
}

func named(labels []*sdk.Label, name string) []*sdk.Label {
	return slices.DeleteFunc(slices.Clone(labels), func(label *sdk.Label) bool { return !strings.EqualFold(label.Name, name) })
}

func labelNames(labels []*sdk.Label) (names forge.Labels) {
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names
}

// SetLabels implements forge.Forge. It works by id, since Gitea answers 200 to
// a name it doesn't know.
func (f *Forge) SetLabels(ctx context.Context, number int, add, remove []string) error {
	issue, err := f.issue(ctx, number)
	if err != nil {
		return err
	}
	api, owner, repo := f.api(ctx)
	for _, name := range add {
		if len(named(issue.Labels, name)) > 0 {
			continue
		}
		if err := f.addLabel(ctx, issue.Index, name); err != nil {
			return err
		}
	}
	for _, name := range remove {
		for _, label := range named(issue.Labels, name) {
			if _, err := api.DeleteIssueLabel(owner, repo, issue.Index, label.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLabel tries the id that the name had last time. If that label has been deleted, Gitea adds nothing.
func (f *Forge) addLabel(ctx context.Context, number int64, name string) error {
	api, owner, repo := f.api(ctx)
	add := func(id int64) ([]*sdk.Label, error) {
		labels, _, err := api.AddIssueLabels(owner, repo, number, sdk.IssueLabelsOption{Labels: []int64{id}})
		return labels, err
	}
	if id, known := f.labelIDs.Load(name); known {
		if labels, err := add(id.(int64)); err != nil || len(named(labels, name)) > 0 {
			return err
		}
	}
	label, err := f.ensureLabel(ctx, name)
	if err == nil {
		f.labelIDs.Store(name, label.ID)
		_, err = add(label.ID)
	}
	return err
}

func (f *Forge) ensureLabel(ctx context.Context, name string) (*sdk.Label, error) {
	// Gitea would let two issues that start together create the label twice.
	f.creatingLabel.Lock()
	defer f.creatingLabel.Unlock()
	known, err := f.knownLabels(ctx)
	if err != nil {
		return nil, err
	}
	if found := named(slices.Concat(known.own, known.shared), name); len(found) > 0 {
		return found[0], nil
	}
	api, owner, repo := f.api(ctx)
	label, _, err := api.CreateLabel(owner, repo, sdk.CreateLabelOption{Name: name, Color: labelColour})
	return label, err
}
