package observe

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/site"
)

// Trust says whose words count. It remembers the forge's answers, so keep one for a single look.
type Trust struct {
	listed  []string
	api     forge.Repositories
	writers map[string]bool
}

// NewTrust returns the trust of a repository.
func NewTrust(project *site.Project, api forge.Repositories) *Trust {
	return &Trust{listed: project.TrustedUsers, api: api, writers: map[string]bool{}}
}

// Trusts reports whether a user may start and direct work.
func (t *Trust) Trusts(ctx context.Context, user string) (bool, error) {
	if len(t.listed) > 0 {
		return among(t.listed, user), nil
	}
	return t.writes(ctx, user)
}

func (t *Trust) writes(ctx context.Context, user string) (bool, error) {
	if writes, known := t.writers[user]; known || user == "" {
		return writes, nil
	}
	writes, err := t.api.CanWrite(ctx, user)
	if err == nil {
		t.writers[user] = writes
	}
	return writes, err
}

// weighs reports whether a review is by a listed person or a writer. Where the bot may not ask, it goes by the review's own mark.
func (t *Trust) weighs(ctx context.Context, review forge.Review) (bool, error) {
	if among(t.listed, review.Author) {
		return true, nil
	}
	writes, err := t.writes(ctx, review.Author)
	if errors.Is(err, forge.ErrForbidden) {
		return !review.Unofficial, nil
	}
	return writes, err
}

func among(logins []string, user string) bool {
	return slices.ContainsFunc(logins, func(login string) bool { return strings.EqualFold(login, user) })
}
