package observe_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
)

// publish opens the run's pull request, and returns its number.
func (r *run) publish() int {
	r.look()
	pub := &r.state.Publication
	pub.Branch, pub.Base = pipeline.BranchName(r.number, 1), r.Git().Branches()[scene.DefaultBranch]
	pub.Head = r.Push(pub.Branch, scene.Files{"a.txt": "one\ntwo\n"})
	pub.PullRequest = r.OpenPull(scene.Bot, pub.Branch, "Add a total")
	return pub.PullRequest
}

func reviews(t *testing.T, r *run) {
	pull := r.file(scene.Maintainer, "").publish()
	r.Protect(forge.Protection{RequiredApprovals: 1})
	inline := forge.ReviewComment{Path: "a.txt", Line: 2, Body: "Why two?"}
	for _, verdict := range []forge.ReviewState{forge.ChangesRequested, forge.Approved} {
		r.Review(scene.Outsider, pull, verdict, "From a reader.", inline)
		seen := r.look()
		assert.Empty(t, seen.Feedback)
		assert.Empty(t, seen.Facts.Pull.Objectors)
		assert.Empty(t, seen.Facts.Pull.Approvals)
		assert.Contains(t, seen.Facts.Pull.Missing, "1 more approving review")
	}

	r.Review(scene.Maintainer, pull, forge.ChangesRequested, "Not yet.", inline)
	r.Review(scene.Maintainer, pull, forge.Commented, "/drover steer Keep it short.")
	r.Label(scene.Maintainer, pull, "Do-Not-Merge")
	seen := r.look()
	require.Len(t, seen.Feedback, 2)
	assert.Equal(t, []string{"Not yet.", "Why two?", "a.txt"}, []string{seen.Feedback[0].Text, seen.Feedback[1].Text, seen.Feedback[1].Path})
	assert.Equal(t, []string{scene.Maintainer}, seen.Facts.Pull.Objectors, "a later comment does not withdraw an objection")
	assert.Equal(t, "do-not-merge", seen.Facts.Pull.HoldLabel)
	require.Len(t, seen.Comments, 1)
	assert.Equal(t, pipeline.Steer, seen.Comments[0].Decisions[0].Kind)

	r.Review(scene.Maintainer, pull, forge.Approved, "Good now.")
	seen = r.look()
	assert.Zero(t, len(seen.Feedback)+len(seen.Comments)+len(seen.Facts.Pull.Objectors), "each is taken in once")
	assert.Empty(t, seen.Facts.Pull.Missing)
	assert.Equal(t, r.state.Publication.Head, seen.Facts.Pull.Approvals[0].Commit)

	r.Close(scene.Maintainer, pull)
	assert.Contains(t, r.look().End.Reason, "closed without merging")
}

func TestOnlyAListedBotsReviewCounts(t *testing.T) {
	server := scene.GitHub(t)
	server.AddReader("lint[bot]")
	server.AddReader("other[bot]")
	r := newRepo(t, server, `review_bots: ["Lint[bot]"]`).file(scene.Maintainer, "")
	pull := r.publish()
	for _, bot := range []string{"lint[bot]", "other[bot]"} {
		r.Review(bot, pull, forge.Commented, "An overview.", forge.ReviewComment{Path: "a.txt", Line: 1, Body: "/drover cancel"})
	}
	seen := r.look()
	require.Len(t, seen.Feedback, 1)
	assert.Equal(t, "bot:lint[bot]", seen.Feedback[0].Source.String())
	assert.Empty(t, seen.Comments, "a bot gives no commands")
}

// withheld answers a route as the forge does when a token lacks the permission.
type withheld struct {
	route string
	now   bool
}

func (w *withheld) RoundTrip(req *http.Request) (*http.Response, error) {
	if w.now && strings.HasSuffix(req.URL.Path, w.route) {
		return &http.Response{StatusCode: http.StatusForbidden, Request: req, Body: http.NoBody}, nil
	}
	return http.DefaultTransport.RoundTrip(req)
}

func TestTheStatesOfCIAreToldApart(t *testing.T) {
	r := newRepo(t, scene.GitHub(t))
	statuses := &withheld{route: "/statuses"}
	r.project.Site.Transport = func(string) http.RoundTripper { return statuses }
	r.file(scene.Maintainer, "").publish()
	pub := r.state.Publication
	ci := func() pipeline.CI { return r.look().Facts.Pull.CI }
	assert.Equal(t, pipeline.CIAbsent, ci().State)

	r.Status(pub.Base, forge.Check{Name: "test", State: forge.Failed})
	assert.Equal(t, pipeline.CIPending, ci().State)

	r.Status(pub.Head, forge.Check{Name: "test", State: forge.Failed})
	assert.Equal(t, pipeline.CIRedOnBase, ci().State)

	r.Status(r.Push(scene.DefaultBranch, scene.Files{"mend.txt": "mended\n"}), forge.Check{Name: "test", State: forge.Passed})
	assert.True(t, ci().Mended)

	statuses.now = true
	assert.Equal(t, pipeline.CIUnreadable, ci().State)
}

func TestAStaleIssueWithoutTheLabelEndsNothing(t *testing.T) {
	r := newRepo(t, scene.GitHub(t)).file(scene.Maintainer, "")
	r.Unlabel(scene.Maintainer, r.number, "drover")
	require.NotNil(t, r.look().End)

	r.Label(scene.Maintainer, r.number, "drover")
	api, err := r.project.API()
	require.NoError(t, err)
	r.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		if strings.HasSuffix(call.Path, "/issues/1") {
			return githubfake.StaleRead
		}
		return githubfake.NoFault
	})
	event, err := api.LabelEvent(t.Context(), r.number, "drover")
	require.NoError(t, err)
	r.state = pipeline.New(r.state.Issue, "again", event.ID, event.At)
	assert.Nil(t, r.look().End)
}
