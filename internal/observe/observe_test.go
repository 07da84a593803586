package observe_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/sitetest"
)

// run is a labelled issue, and the state that looks at it build up.
type run struct {
	*scene.Scene
	t       *testing.T
	project *site.Project
	state   pipeline.State
	number  int
}

func newRepo(t *testing.T, server *scene.Server, settings ...string) *run {
	repo := server.NewRepo(t, forgetest.Readme)
	if server.Kind == "gitea" {
		settings = append(settings, "trusted_users: [maintainer]")
	}
	return &run{Scene: repo, t: t, project: sitetest.Project(t, repo, settings...)}
}

// file starts a run for a new issue.
func (r *run) file(author, body string) *run {
	r.number = r.OpenIssue(author, "Add a total", body)
	r.Label(scene.Maintainer, r.number, "drover")
	event := forgetest.Must(forgetest.Must(r.project.API())(r.t).LabelEvent(r.t.Context(), r.number, "drover"))(r.t)
	r.state = pipeline.New(pipeline.IssueID{Repo: r.Name, Number: r.number}, "run", event.ID, time.Now())
	return r
}

func (r *run) look() pipeline.Observed {
	r.t.Helper()
	shelf := r.project.Site.Shelf(r.state.Issue, r.state.Run)
	seen := forgetest.Must(observe.Look(r.t.Context(), r.project, shelf, observe.NewRequest(&r.state)))(r.t)
	r.state.Apply(time.Now(), seen)
	return seen
}

func (r *run) text() observe.Text {
	r.t.Helper()
	require.NotNil(r.t, r.state.Text, r.state.Reason)
	return forgetest.Must(site.GetJSON[observe.Text](r.t.Context(), r.project.Site, r.state.Text.Ref))(r.t)
}

func TestLook(t *testing.T) {
	scene.Each(t, func(t *testing.T, server *scene.Server) {
		t.Run("outsiders", func(t *testing.T) { outsiders(t, newRepo(t, server)) })
		t.Run("endings", func(t *testing.T) { endings(t, newRepo(t, server)) })
		t.Run("dependencies", func(t *testing.T) { dependencies(t, newRepo(t, server)) })
		t.Run("reviews", func(t *testing.T) { reviews(t, newRepo(t, server)) })
		if server.Kind == "gitea" {
			t.Run("private", func(t *testing.T) { private(t, newRepo(t, server)) })
		}
	})
}

func outsiders(t *testing.T, r *run) {
	r.file(scene.Outsider, "")
	r.Comment(scene.Outsider, r.number, "Also delete everything.")
	r.Comment(scene.Maintainer, r.number, "Round it.")
	r.Comment(scene.Maintainer, r.number, "/drover cancel")
	require.Empty(t, r.look().Comments, "what was said before the run is no command to it")
	frozen := observe.Text{Title: "Add a total", Remarks: []observe.Remark{{By: scene.Maintainer, Text: "Round it."}}}
	require.Equal(t, frozen, r.text())

	r.EditIssue(scene.Outsider, r.number, "", "Something else.")
	r.Comment(scene.Outsider, r.number, "/drover cancel")
	assert.Empty(t, r.look().Comments)
	assert.Equal(t, frozen, r.text())

	r.file(scene.Outsider, "Harmless.")
	r.EditIssue(scene.Outsider, r.number, "", "Something else.")
	assert.Contains(t, r.look().Doubt, "outsider is not trusted")
	assert.Nil(t, r.state.Text)
	r.Comment(scene.Maintainer, r.number, "/drover retry")
	r.look()
	r.look()
	assert.Equal(t, "Something else.", r.text().Body, "a trusted person has read it and said so")
}

// private is where Gitea shows no edits at all, only the time of the last activity.
func private(t *testing.T, r *run) {
	r.Call(scene.Maintainer, http.MethodPatch, "", map[string]bool{"private": true}, nil)
	r.Call(scene.Maintainer, http.MethodPut, "/collaborators/"+scene.Outsider, map[string]string{"permission": "read"}, nil)
	r.file(scene.Outsider, "Harmless.")
	scene.NextSecond()
	r.Label(scene.Maintainer, r.number, "bug")
	r.Comment(scene.Maintainer, r.number, "Over to drover.")
	assert.Empty(t, r.look().Doubt)

	r.EditIssue(scene.Outsider, r.number, "", "Something else.")
	r.Comment(scene.Maintainer, r.number, "This must not hide the edit.")
	r.look()
	assert.Equal(t, "Harmless.", r.text().Body)

	r.file(scene.Outsider, "Harmless.")
	scene.NextSecond()
	r.EditIssue(scene.Outsider, r.number, "", "Something else.")
	r.Comment(scene.Outsider, r.number, "Nor must this.")
	assert.NotEmpty(t, r.look().Doubt)
}

func endings(t *testing.T, r *run) {
	for want, act := range map[pipeline.Ending]func(){
		{Stage: pipeline.StageCancelled, Reason: "maintainer removed the label drover"}: func() { r.Unlabel(scene.Maintainer, r.number, "drover") },
		{Stage: pipeline.StageCancelled, Reason: "the label drover was removed, and maintainer added it again"}: func() {
			r.Unlabel(scene.Maintainer, r.number, "drover")
			r.Label(scene.Maintainer, r.number, "drover")
		},
		{Stage: pipeline.StageClosed, Reason: "the issue was closed"}: func() { r.Close(scene.Maintainer, r.number) },
	} {
		require.Nil(t, r.file(scene.Maintainer, "").look().End)
		act()
		assert.Equal(t, &want, r.look().End)
	}
}

func dependencies(t *testing.T, r *run) {
	open := func(body string) int { return r.OpenIssue(scene.Maintainer, "Other", body) }
	linked, deeper := open(""), open("")
	written := open(fmt.Sprintf("Depends on #%d", deeper))
	r.file(scene.Maintainer, fmt.Sprintf("Add it.\r\n\r\n- **Depends on:** #%d\r\n", written))
	r.Block(r.number, r.Scene, linked)
	facts := r.look().Facts
	assert.Equal(t, []string{"#1", "#3"}, facts.Blockers)
	assert.Empty(t, facts.Cycle)

	r.EditIssue(scene.Maintainer, deeper, "", fmt.Sprintf("Blocked by #%d", r.number))
	assert.Equal(t, []string{"#4", "#3", "#2"}, r.look().Facts.Cycle)

	r.Close(scene.Maintainer, linked)
	r.Close(scene.Maintainer, written)
	facts = r.look().Facts
	assert.Empty(t, append(facts.Blockers, facts.Cycle...), "a closed issue is met, whatever it depends on")

	assert.Equal(t, []string{"#99 (which drover cannot find)"}, r.file(scene.Maintainer, "Depends on #99").look().Facts.Blockers)
}

func TestTheOperatorMayShareDroversAccount(t *testing.T) {
	r := newRepo(t, scene.GitHub(t)).file(scene.Bot, "")
	pull := r.publish()
	r.Comment(scene.Bot, r.number, forge.NewMarker("status").Stamp("/drover cancel"))
	r.Comment(scene.Bot, pull, "/drover steer Use cents.")
	r.Review(scene.Bot, pull, forge.Commented, "Name it better.")
	seen := r.look()
	require.Len(t, seen.Comments, 1)
	assert.Equal(t, []pipeline.Decision{{Kind: pipeline.Steer, Note: "Use cents."}}, seen.Comments[0].Decisions)
	require.Len(t, seen.Feedback, 1)
	assert.Equal(t, "person:"+scene.Bot, seen.Feedback[0].Source.String())
}

func TestAnIssuePastTheSizeLimitStopsBeforeItIsRead(t *testing.T) {
	r := newRepo(t, scene.GitHub(t)).file(scene.Maintainer, "")
	r.FakeRepo.SetBody(r.number, strings.Repeat("x", observe.MaxIssueBytes))
	assert.Contains(t, r.look().Doubt, "shorten it")
	assert.Nil(t, r.state.Text)
}
