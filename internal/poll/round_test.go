package poll

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/sitetest"
)

// watch is a poller on the GitHub fake with a clock of its own. It also stands in for the workflows.
type watch struct {
	*scene.Scene
	t       *testing.T
	pollers *Pollers
	project *site.Project
	now     time.Time

	stages  map[pipeline.IssueID]pipeline.Stage
	nudged  map[pipeline.IssueID]bool
	offered []protocol.Labelled
	busy    bool
	down    error
}

func newWatch(t *testing.T, settings ...string) *watch {
	w := &watch{
		Scene: scene.GitHub(t).NewRepo(t, scene.Files{"README.md": "A sample.\n"}), t: t, now: time.Now(),
		stages: map[pipeline.IssueID]pipeline.Stage{}, nudged: map[pipeline.IssueID]bool{},
	}
	w.project = sitetest.Project(t, w.Scene, settings...)
	w.pollers = &Pollers{Site: w.project.Site, Client: w}
	return w
}

func (w *watch) List(_ context.Context, filter client.Filter) (runs []pipeline.Summary, _ error) {
	for id, stage := range w.stages {
		if (filter.Repo == "" || filter.Repo == id.Repo) && (filter.State == "" || filter.State == stage) {
			runs = append(runs, pipeline.Summary{Issue: id.String(), State: stage})
		}
	}
	return runs, w.down
}

func (w *watch) Sync(_ context.Context, id pipeline.IssueID) error {
	if w.stages[id] == "" {
		return client.ErrNoWorkflow
	}
	if w.down == nil {
		w.nudged[id] = true
	}
	return w.down
}

func (w *watch) Labelled(_ context.Context, _ string, event protocol.Labelled) (protocol.LabelOutcome, error) {
	if !w.busy && w.down == nil {
		w.offered = append(w.offered, event)
	}
	return protocol.LabelOutcome{Busy: w.busy}, w.down
}

func (w *watch) id(number int) pipeline.IssueID {
	return pipeline.IssueID{Repo: w.Name, Number: number}
}

func (w *watch) try(hints ...Hint) error {
	w.now = w.now.Add(w.project.Poll)
	_, err := w.pollers.once(w.t.Context(), w.project, 0, w.now, hints...)
	return err
}

// poll runs some rounds, and returns the issues that they nudged.
func (w *watch) poll(rounds int, hints ...Hint) map[pipeline.IssueID]bool {
	w.t.Helper()
	w.nudged = map[pipeline.IssueID]bool{}
	for range rounds {
		require.NoError(w.t, w.try(hints...))
	}
	return w.nudged
}

// quieten polls until nothing is due.
func (w *watch) quieten() {
	w.t.Helper()
	w.poll(faintPolls + 3)
	require.Empty(w.t, w.poll(1))
}

func (w *watch) running(stage pipeline.Stage) int {
	number := w.OpenIssue(scene.Maintainer, "Work", "")
	w.Label(scene.Maintainer, number, "drover")
	w.stages[w.id(number)] = stage
	return number
}

func (w *watch) withPull(stage pipeline.Stage) (issue, pull int, head string) {
	issue = w.running(stage)
	head = w.Push(pipeline.BranchName(issue, 1), scene.Files{"a.txt": "a\n"})
	return issue, w.OpenPull(scene.Bot, pipeline.BranchName(issue, 1), "Work"), head
}

func TestEachTrustedLabelEventIsOfferedOnce(t *testing.T) {
	w := newWatch(t, "trusted_users: [maintainer]")
	number, untrusted := w.running(pipeline.StageBuild), w.OpenIssue(scene.Outsider, "Not this", "")
	w.Label(scene.Bot, untrusted, "drover")
	w.quieten()
	w.Comment(scene.Maintainer, number, "Any news?")
	w.poll(sweepPolls)
	require.Len(t, w.offered, 1)
	require.Equal(t, number, w.offered[0].Number)

	w.Unlabel(scene.Maintainer, number, "drover")
	w.Label(scene.Maintainer, number, "drover")
	w.Comment(scene.Maintainer, number, "Once more.")
	w.busy = true
	w.poll(10)
	w.busy = false
	w.poll(2)
	require.Len(t, w.offered, 2, "the offer waits for the old run to close")
	assert.Greater(t, w.offered[1].Event, w.offered[0].Event)
}

func TestNoChangeIsLost(t *testing.T) {
	w := newWatch(t)
	issue, pull, head := w.withPull(pipeline.StageAwaitingCI)
	bystander := w.running(pipeline.StageBuild)
	for _, c := range []struct {
		name   string
		within int
		change func()
	}{
		{"a comment", 1, func() { w.Comment(scene.Maintainer, issue, "Hello.") }},
		{"one that a sweep sees first", 1, func() {
			w.now = w.now.Add(sweepPolls * w.project.Poll)
			w.Comment(scene.Maintainer, issue, "Again.")
		}},
		{"one that Temporal could not be told", 1, func() {
			w.Comment(scene.Maintainer, issue, "Anyone?")
			w.down = errors.New("Temporal is down")
			require.Error(t, errors.Join(w.try(), w.try(), w.try()))
			w.down = nil
		}},
		{"one behind a stale list", 1, func() {
			w.Comment(scene.Maintainer, issue, "Still there?")
			w.Fake.SetFault(func(githubfake.Call) githubfake.Fault { return githubfake.StaleRead })
			require.Empty(t, w.poll(10))
			w.Fake.SetFault(nil)
		}},
		{"an edit that only its time shows", 1 + faintPolls, func() { scene.NextSecond(); w.Label(scene.Bot, issue, "drover:working") }},
		{"a status", slowestPolls, func() { w.Status(head, forge.Check{Name: "ci", State: forge.Passed}) }},
		{"a review", 1, func() { scene.NextSecond(); w.Review(scene.Maintainer, pull, forge.Approved, "") }},
		{"a push", 1, func() { scene.NextSecond(); w.Push(pipeline.BranchName(issue, 1), scene.Files{"b.txt": "b\n"}) }},
		{"a base that moved", sweepPolls, func() { w.Push(scene.DefaultBranch, scene.Files{"c.txt": "c\n"}) }},
		{"a dismissal", auditPolls, func() {
			w.now = w.now.Add(auditPolls * w.project.Poll)
			w.quieten()
			w.FakeRepo.DismissReviews(pull)
		}},
		{"a closed pull request", 1, func() { w.Close(scene.Maintainer, pull) }},
		{"a removed label", 1, func() { w.Unlabel(scene.Maintainer, issue, "drover") }},
	} {
		w.quieten()
		c.change()
		nudged := w.poll(c.within)
		assert.True(t, nudged[w.id(issue)], c.name)
		assert.False(t, nudged[w.id(bystander)], c.name)
	}
}

func TestAClosedIssueWakesThoseThatWaitInAnyRepository(t *testing.T) {
	w := newWatch(t)
	blocker, waiting := w.OpenIssue(scene.Maintainer, "First", ""), w.running(pipeline.StageWaitingDeps)
	elsewhere := pipeline.IssueID{Repo: "acme/other", Number: 9}
	w.stages[elsewhere] = pipeline.StageWaitingDeps
	w.running(pipeline.StageBuild)
	w.quieten()
	w.Close(scene.Maintainer, blocker)
	assert.Equal(t, map[pipeline.IssueID]bool{w.id(waiting): true, elsewhere: true}, w.poll(1))
}

func TestAHintNudgesWhatNoListShows(t *testing.T) {
	w := newWatch(t)
	issue, pull, head := w.withPull(pipeline.StageAwaitingReview)
	for _, hint := range []Hint{{SHA: head}, {Numbers: []int{pull}}, {Numbers: []int{issue}}} {
		w.quieten()
		assert.True(t, w.poll(1, hint)[w.id(issue)], hint)
	}
}

func TestDroversOwnWritesShareOneLateLook(t *testing.T) {
	w := newWatch(t)
	issue := w.running(pipeline.StageBuild)
	own := Hint{Numbers: []int{issue}, Own: true}
	w.quieten()
	for _, label := range []pipeline.StateLabel{pipeline.LabelQueued, pipeline.LabelWorking} {
		w.Label(scene.Bot, issue, string(label))
		require.Empty(t, w.poll(1, own))
	}
	require.True(t, w.poll(faintPolls - 1)[w.id(issue)])
	require.Empty(t, w.poll(2*faintPolls))

	w.Comment(scene.Bot, issue, "/drover cancel")
	assert.True(t, w.poll(1, own)[w.id(issue)], "a person who shares the account is heard at once")
}

func TestADeliveryIsDroversOwnOnlyIfItsAccountMadeTheChange(t *testing.T) {
	w := newWatch(t)
	for editor, own := range map[string]bool{strings.ToUpper(scene.Bot): true, scene.Maintainer: false, "": false} {
		assert.Equal(t, own, w.pollers.isOwn(t.Context(), delivery{repo: w.Name, editor: editor}), editor)
	}
}

func TestALabelRemovedAndAddedBetweenTwoPollsIsOffered(t *testing.T) {
	w := newWatch(t)
	issue := w.running(pipeline.StageBlocked)
	w.quieten()
	scene.NextSecond()
	w.Unlabel(scene.Maintainer, issue, "drover")
	w.Label(scene.Maintainer, issue, "drover")
	assert.True(t, w.poll(1 + faintPolls)[w.id(issue)])
	assert.Len(t, w.offered, 2)
}

func TestNothingIsAskedWhileALimitLasts(t *testing.T) {
	w := newWatch(t)
	w.withPull(pipeline.StageAwaitingCI)
	w.quieten()
	w.Fake.SetFault(func(githubfake.Call) githubfake.Fault { return githubfake.Throttle })
	var limited *forge.RateLimited
	require.ErrorAs(t, w.try(), &limited)
	before := w.Fake.Counts()
	require.ErrorAs(t, w.try(), &limited)
	assert.Equal(t, before, w.Fake.Counts())
}

func TestAnIdleHourWithAHundredWaitingPullRequestsIsCheap(t *testing.T) {
	w := newWatch(t)
	w.Push("work", scene.Files{"a.txt": "a\n"})
	push := []string{"push", "--quiet", w.URL + ".git"}
	var branches []string
	for range 100 {
		branch := pipeline.BranchName(w.running(pipeline.StageAwaitingReview), 1)
		branches, push = append(branches, branch), append(push, "work:refs/heads/"+branch)
	}
	w.Git().Output(push...)
	for _, branch := range branches {
		w.OpenPull(scene.Bot, branch, "Work")
	}
	// First have each list read once, as the issues' own looks would have.
	w.quieten()
	w.now = w.now.Add(auditPolls * w.project.Poll)
	w.quieten()
	before := w.Fake.Counts()

	// The whole schedule repeats after an audit.
	require.Empty(t, w.poll(auditPolls))
	after, inAnHour := w.Fake.Counts(), int(time.Hour/(auditPolls*w.project.Poll))
	charged, free := inAnHour*(after.Charged-before.Charged), inAnHour*(after.Free-before.Free)
	t.Logf("%d charged and %d free calls an hour", charged, free)
	assert.LessOrEqual(t, charged, 30)
	assert.LessOrEqual(t, charged+free, 2000)
}
