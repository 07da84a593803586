package forgetest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
)

// Connect returns a backend for the repository at a web address.
type Connect func(t *testing.T, url, token string) forge.Forge

// Readme is a repository's first commit.
var Readme = scene.Files{"README.md": "# Shop\n"}

// Hosted runs Contract, and tests what only a forge with a server has.
func Hosted(t *testing.T, server *scene.Server, connect Connect) {
	start := func(t *testing.T, files scene.Files) (*scene.Scene, forge.Forge) {
		s := server.NewRepo(t, files)
		return s, connect(t, s.URL, server.Token(scene.Bot))
	}
	Contract(t, func(t *testing.T) Fixture {
		s, f := start(t, Readme)
		return Fixture{Forge: f, People: s, Maintainer: scene.Maintainer, Bot: scene.Bot}
	})

	t.Run("a bad credential or address is a refusal", func(t *testing.T) {
		s, _ := start(t, nil)
		number := s.OpenIssue(scene.Maintainer, "Refusals", "")
		var refusal *forge.Refusal
		for _, token := range []string{"", "wrong-token"} {
			_, err := connect(t, s.URL, token).Identity(t.Context())
			require.ErrorAs(t, err, &refusal)
			assert.ErrorIs(t, err, forge.ErrCredential)
		}
		reader := connect(t, s.URL, server.Token(scene.Outsider))
		assert.False(t, Must(reader.Identity(t.Context()))(t).CanPush)
		assert.ErrorIs(t, reader.SetLabels(t.Context(), number, []string{"x"}, nil), forge.ErrForbidden)

		_, err := connect(t, s.URL+"-typo", server.Token(scene.Bot)).Issue(t.Context(), number)
		require.ErrorAs(t, err, &refusal)
		assert.NotErrorIs(t, err, forge.ErrGone, "losing access must not end an issue")
	})

	t.Run("write access is told from read access", func(t *testing.T) {
		s, _ := start(t, nil)
		admin := connect(t, s.URL, server.Token(scene.Maintainer))
		for user, want := range map[string]bool{scene.Maintainer: true, scene.Bot: true, scene.Outsider: false, "nobody": false, "": false} {
			assert.Equal(t, want, Must(admin.CanWrite(t.Context(), user))(t), user)
		}
	})

	t.Run("an edit after the label is seen, and nothing else is", func(t *testing.T) {
		s, f := start(t, nil)
		number := s.OpenIssue(scene.Outsider, "Harmless", "Draft")
		s.EditIssue(scene.Outsider, number, "Still harmless", "Harmless")
		s.Label(scene.Maintainer, number, "drover")
		s.Comment(scene.Outsider, number, "Thanks!")
		labelled := Must(f.LabelEvent(t.Context(), number, "drover"))(t).At
		assert.Empty(t, Must(f.EditsSince(t.Context(), number, labelled))(t))

		s.EditIssue(scene.Outsider, number, "", "Something else")
		s.EditIssue(scene.Maintainer, number, "Retitled", "")
		var actors []string
		for _, edit := range Must(f.EditsSince(t.Context(), number, labelled))(t) {
			actors = append(actors, edit.Actor)
		}
		assert.ElementsMatch(t, []string{scene.Outsider, scene.Maintainer}, actors)
	})

	t.Run("a comment that was posted twice becomes one", func(t *testing.T) {
		s, f := start(t, nil)
		number, status := s.OpenIssue(scene.Maintainer, "Twins", ""), forge.NewMarker("status")
		for _, who := range []string{scene.Bot, scene.Bot, scene.Outsider} {
			s.Comment(who, number, status.Stamp("old"))
		}
		require.NoError(t, f.PutComment(t.Context(), number, status, "new"))
		comments := s.Comments(number)
		require.Len(t, comments, 2)
		assert.Equal(t, []string{status.Stamp("new"), scene.Outsider}, []string{comments[0].Body, comments[1].User.Login})
	})

	t.Run("dependencies span repositories", func(t *testing.T) {
		s, f := start(t, nil)
		other, _ := start(t, nil)
		number, near, far := s.OpenIssue(scene.Maintainer, "Blocked", ""), s.OpenIssue(scene.Maintainer, "Near", ""), other.OpenIssue(scene.Maintainer, "Far", "")
		s.Block(number, s, near)
		s.Block(number, other, far)
		s.Close(scene.Maintainer, near)
		assert.ElementsMatch(t, []forge.Dependency{{Number: near}, {Repo: other.Name, Number: far, Open: true}}, Must(f.BlockedBy(t.Context(), number))(t))
		assert.True(t, Must(f.IssueOpen(t.Context(), other.Name, far))(t))
	})

	t.Run("a fork's branch is not adopted, and protection holds a merge", func(t *testing.T) {
		s, f := start(t, Readme)
		s.Push("drover/1", scene.Files{"a.txt": "a\n"})
		forked := s.OpenForkPull("drover/1")
		assert.True(t, Must(f.OpenPullRequests(t.Context()))(t)[0].Fork)
		pr := Must(f.OpenPullRequest(t.Context(), forge.Proposal{Branch: "drover/1", Base: scene.DefaultBranch, Title: "Ours"}))(t)
		require.NotEqual(t, forked, pr.Number)

		rules := forge.Protection{RequiredChecks: []string{"test"}, RequiredApprovals: 1}
		s.Protect(rules)
		assert.Equal(t, rules, Must(f.Protection(t.Context(), scene.DefaultBranch))(t))
		_, err := Merge(t, f, Squash(pr))
		assert.Equal(t, forge.WhyProtection, Why(err), err)
		s.Status(pr.Head, forge.Check{Name: "test", State: forge.Passed})
		s.Review(scene.Outsider, pr.Number, forge.Approved, "A reader approves.")
		_, err = Merge(t, f, Squash(pr))
		assert.Equal(t, forge.WhyProtection, Why(err), err)

		s.Review(scene.Maintainer, pr.Number, forge.Approved, "Good.", forge.ReviewComment{Path: "a.txt", Line: 1, Body: "Neat."})
		assert.Equal(t, "Neat.", s.InlineComments(pr.Number)[0].Body)
		s.Merge(scene.Maintainer, pr.Number)
		assert.Equal(t, scene.Maintainer, Must(f.PullRequest(t.Context(), pr.Number))(t).MergedBy)
		assert.Equal(t, s.PullRequests()[1].MergeCommit, Must(f.Merge(t.Context(), Squash(pr)))(t).Commit)
		assert.FileExists(t, s.Git().Checkout(scene.DefaultBranch)+"/a.txt")
	})
}
