package forgetest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
)

func issues(t *testing.T, x Fixture) {
	ctx, f, people := t.Context(), x.Forge, x.People

	t.Run("the repository is described, not guessed", func(t *testing.T) {
		repo := Must(f.Repository(ctx))(t)
		assert.Equal(t, scene.DefaultBranch, repo.DefaultBranch)
		assert.False(t, repo.Delivers)
		assert.Equal(t, forge.Identity{Login: x.Bot, CanPush: true}, Must(f.Identity(ctx))(t))
		assert.Zero(t, Must(f.Protection(ctx, scene.DefaultBranch))(t))
	})

	t.Run("an issue reads back, and a missing one is gone", func(t *testing.T) {
		number := people.OpenIssue(x.Maintainer, "Fix the café's <total>", "")
		issue := Must(f.Issue(ctx, number))(t)
		assert.Equal(t, "Fix the café's <total>", issue.Title)
		assert.Empty(t, issue.Body)
		assert.Equal(t, x.Maintainer, issue.Author)
		assert.True(t, issue.Open)
		assert.Empty(t, Must(f.BlockedBy(ctx, number))(t))

		_, err := f.Issue(ctx, 999)
		assert.ErrorIs(t, err, forge.ErrGone)
		assert.ErrorIs(t, f.PutComment(ctx, 999, forge.NewMarker("status"), "hello"), forge.ErrGone)
		_, err = f.IssueOpen(ctx, "", 999)
		assert.ErrorIs(t, err, forge.ErrNotFound)
		_, err = f.IssueOpen(ctx, "../..", 1)
		assert.ErrorIs(t, err, forge.ErrNotFound)
	})

	t.Run("only open issues with the label are listed", func(t *testing.T) {
		assert.Empty(t, Must(f.Labelled(ctx, "Work"))(t), "a label that doesn't exist yet")
		wanted, closed := people.OpenIssue(x.Maintainer, "Wanted", ""), people.OpenIssue(x.Maintainer, "Closed", "")
		people.Label(x.Maintainer, wanted, "Work")
		people.Label(x.Maintainer, closed, "Work")
		people.Close(x.Maintainer, closed)
		assert.Equal(t, []int{wanted}, Numbers(Must(f.Labelled(ctx, "work"))(t)))

		changed := Must(f.Changed(ctx, time.Time{}))(t)
		assert.Subset(t, Numbers(changed), []int{wanted, closed})
		newest := changed[0]
		assert.Contains(t, Must(f.Changed(ctx, newest.UpdatedAt))(t), newest, "since is inclusive")
		assert.Empty(t, Must(f.Changed(ctx, newest.UpdatedAt.Add(time.Second)))(t))
	})

	t.Run("the latest label event names its actor", func(t *testing.T) {
		number := people.OpenIssue(x.Maintainer, "Events", "")
		_, err := f.LabelEvent(ctx, number, "go")
		require.ErrorIs(t, err, forge.ErrNotFound)

		people.Label(x.Maintainer, number, "go")
		people.Label(x.Maintainer, number, "other")
		added := Must(f.LabelEvent(ctx, number, "GO"))(t)
		assert.True(t, added.Added)
		assert.Equal(t, x.Maintainer, added.Actor)

		people.Unlabel(x.Maintainer, number, "go")
		removed := Must(f.LabelEvent(ctx, number, "go"))(t)
		assert.False(t, removed.Added)
		assert.Greater(t, removed.ID, added.ID)
	})

	t.Run("labels are created, added and removed, repeatably", func(t *testing.T) {
		number := people.OpenIssue(x.Maintainer, "Labels", "")
		require.NoError(t, f.SetLabels(ctx, number, []string{"a", "a#b/c d", "drover:queued"}, nil))
		for range 2 {
			require.NoError(t, f.SetLabels(ctx, number, []string{"drover:working"}, []string{"Drover:Queued", "a#b/c d", "unknown"}))
		}
		labels := Must(f.Issue(ctx, number))(t).Labels
		assert.Subset(t, labels, []string{"a", "drover:working"})
		assert.False(t, labels.Has("drover:queued") || labels.Has("a#b/c d"), labels)
	})

	t.Run("one comment is kept per marker, and a copied marker fools nobody", func(t *testing.T) {
		number, status := people.OpenIssue(x.Maintainer, "Comments", ""), forge.NewMarker("status")
		people.Comment(scene.Outsider, number, status.Stamp("forged"))
		people.Comment(x.Bot, number, "> "+string(status)+"\n\n/drover retry")
		require.NoError(t, f.PutComment(ctx, number, status, "first"))
		require.NoError(t, f.PutComment(ctx, number, forge.NewMarker("ack"), strings.Repeat("é", 70_000)+" the end"))
		require.NoError(t, f.PutComment(ctx, number, status, "second"))

		comments := Must(f.Comments(ctx, number))(t)
		require.Len(t, comments, 4)
		assert.Equal(t, status.Stamp("forged"), comments[0].Body)
		assert.Equal(t, scene.Outsider, comments[0].Author)
		assert.Equal(t, status.Stamp("second"), comments[2].Body)
		assert.True(t, strings.HasSuffix(comments[3].Body, "é the end"))
		for i, own := range []bool{false, false, true, true} {
			assert.Equal(t, own, comments[i].Own, "comment %d", i)
		}
	})

	t.Run("closing is repeatable", func(t *testing.T) {
		number := people.OpenIssue(x.Maintainer, "Close", "Some text.")
		assert.True(t, Must(f.IssueOpen(ctx, "", number))(t))
		require.NoError(t, f.CloseIssue(ctx, number))
		require.NoError(t, f.CloseIssue(ctx, number))
		assert.False(t, Must(f.IssueOpen(ctx, "", number))(t))
		assert.Equal(t, "Some text.", Must(f.Issue(ctx, number))(t).Body)
	})
}
