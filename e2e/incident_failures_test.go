package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestIncidentAFrozenAgentOrGateTimesOutAndABusyOneDoesNot(t *testing.T) {
	t.Parallel()
	b, server := newBackstage(t), scene.GitHub(t)
	freeze := func(name string) string { return "if first " + name + "; then stray " + name + "; sleep 600; fi" }
	chatter := func(name string) string { return "if first " + name + "; then stray " + name + "; cue never; fi" }
	gate := func(script, keys string) string {
		return "gates: [{name: test, run: " + quoted(b.script(script)) + keys + "}]"
	}
	w := newWorld(t, server, nil, scripted.Agent{Planner: b.script(`case $TITLE in
frozen-agent) ` + freeze("frozen-agent") + `;;
endless-agent) ` + chatter("endless-agent") + `;;
busy) (for second in 1 2 3 4 5 6 7 8 9 10 11 12; do i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; sleep 1; done);;
esac`)}, "")
	const untilPlanned = "require_approval: [plan]\n"
	cases := []struct {
		title, settings, cause string
		issue                  ticket
	}{
		{title: "frozen-agent", settings: "limits: {inactivity: 8s}", cause: "inactivity timeout"},
		{title: "endless-agent", settings: "limits: {wall_clock: 8s}", cause: "wall clock timeout"},
		{title: "frozen-gate", settings: "limits: {inactivity: 8s}\n" + gate(freeze("frozen-gate"), ""), cause: "inactivity timeout"},
		{title: "endless-gate", settings: gate(chatter("endless-gate"), ", timeout: 8s"), cause: "wall clock timeout"},
	}
	// Each has a repository of its own, since three issues that time out alike would pause theirs.
	settings := w.settings(untilPlanned + "limits: {inactivity: 10s}")
	for i, c := range cases {
		repo := server.NewRepo(t, scene.Files{"README.md": c.title})
		settings += entry(repo, untilPlanned+c.settings)
		cases[i].issue = file(repo, c.title, "")
	}
	w.configure(settings)
	busy := file(w.repo, "busy", "")
	w.serve()

	for _, c := range cases {
		setbacks := setbacksIn(w.await(c.issue.id, pipeline.StageAwaitingApproval))
		require.NotEmpty(t, setbacks, c.title)
		assert.Equal(t, pipeline.StageWorkerTimeout, setbacks[0].Stage, c.title)
		assert.Contains(t, setbacks[0].Note, c.cause)
		assert.True(t, b.strayIsGone(c.title), "%s left a process", c.title)
	}
	assert.Empty(t, setbacksIn(w.await(busy.id, pipeline.StageAwaitingApproval)))
}

func TestIncidentARepeatedErrorBlocksTheIssue(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Planner: b.script(`[ -e "$B/mended" ] || { case $TITLE in
same) echo "$(date) [pid $$] open $PWD/$ATTEMPT.go: too many open files"; exit 1;;
varied) exit "$ATTEMPT";;
fatal) echo "Invalid API key";;
configured) echo "the licence server said no";;
esac; exit 1; }`)}, `
require_approval: [plan]
non_retryable: ["licen[cs]e server"]
limits: {backoff: 100ms, total_errors: 5}`)
	cases := []struct {
		issue        ticket
		calls        int
		class        pipeline.Class
		reason, next string
	}{
		{file(w.repo, "same", ""), 3, pipeline.Transient, "the same error 3 times in a row", "drover unblock"},
		{file(w.repo, "varied", ""), 5, pipeline.Transient, "5 errors without progress", "drover unblock"},
		{file(w.repo, "fatal", ""), 1, pipeline.NonRetryable, "Invalid API key", "valid credential"},
		{file(w.repo, "configured", ""), 1, pipeline.NonRetryable, "licence server", "drover unblock"},
	}
	w.serve()

	for _, c := range cases {
		status := w.await(c.issue.id, pipeline.StageBlocked)
		assert.Contains(t, status.Reason, c.reason)
		assert.Contains(t, status.Next, c.next)
		assert.Contains(t, status.Signature, "draft/"+string(c.class))
		assert.Len(t, setbacksIn(status), c.calls, c.reason)
		failures := 0
		for _, event := range w.eventsOf(c.issue) {
			if failure := event.GetActivityTaskFailedEventAttributes().GetFailure().GetApplicationFailureInfo(); failure != nil {
				failures++
				assert.Equal(t, string(c.class), failure.GetType())
				assert.Equal(t, c.class == pipeline.NonRetryable, failure.GetNonRetryable())
			}
		}
		assert.Equal(t, c.calls, failures, c.reason)
	}
	status := w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return len(s.Active) == 0 })
	assert.Nil(t, status.Pause, "different errors paused the repository")

	b.cue("mended")
	w.run("unblock", cases[0].issue.id)
	assert.Empty(t, w.await(cases[0].issue.id, pipeline.StageAwaitingApproval).Signature)
	cases[0].calls++
	for _, c := range cases {
		assert.Equal(t, c.calls, w.calls(c.issue, agent.Planner), c.reason)
	}
}

func TestIncidentOneFaultOnThreeIssuesPausesTheRepository(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{
		Planner: b.script(`[ -e "$B/mended" ] || { echo "write $PWD/plan: no space left on device"; exit 1; }`),
	}, "require_approval: [plan]\nlimits: {backoff: 100ms, max_active: 1}")
	var issues []ticket
	for range 4 {
		issues = append(issues, file(w.repo, "Any issue", ""))
	}
	serve := w.serve()

	pause := w.awaitRepo(w.repo.Name, func(s protocol.RepoStatus) bool { return s.Pause != nil }).Pause
	assert.Contains(t, pause.Reason, "no space left on device")
	var calls []int
	for _, issue := range issues {
		status := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.State.Stopped() || strings.Contains(s.Reason, pause.Reason) })
		assert.True(t, status.State.Stopped() || strings.Contains(status.Next, "drover resume"), status.Next)
		calls = append(calls, w.calls(issue, agent.Planner))
	}
	slices.Sort(calls)
	assert.Equal(t, []int{0, 1, 3, 3}, calls)

	b.cue("mended")
	w.run("resume", w.repo.Name, "-m", "the disk is cleared")
	// There is one place, so all get this far only if one that waits for a person holds none.
	for _, issue := range issues {
		w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.State == pipeline.StageAwaitingApproval })
	}
	assert.Equal(t, 1, strings.Count(serve.stderr.String(), "repository paused"))
}

func TestIncidentAnAnswerThatIsNoneGetsOneMoreTry(t *testing.T) {
	t.Parallel()
	b := newBackstage(t)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{
		Builder: b.script(`cp "$PROMPT" "$B/$TITLE.prompt"; [ "$TITLE" = idle ] || echo done >work.txt`),
		// The second reviewer recovers on its second try, which must not earn the first a third.
		Reviewer: b.script(`case $TITLE.$REVIEWER.$ATTEMPT in
cut-off.tests.1 | recovers.correctness.1) answer 'Fine.';;
cut-off.correctness.*) answer '{"verdict":"approve","findings":[{"sev';;
empty.correctness.*) answer '{"verdict":""}';;
prose.correctness.*) answer 'Looks good to me, I approve.';;
esac`),
	}, "require_approval: [commit]\nreviewers: [{name: correctness}, {name: tests}]")
	unreadable := []ticket{file(w.repo, "cut-off", ""), file(w.repo, "empty", ""), file(w.repo, "prose", "")}
	recovers, idle := file(w.repo, "recovers", ""), file(w.repo, "idle", "")
	w.serve()

	for _, issue := range unreadable {
		assert.Contains(t, w.await(issue.id, pipeline.StageReviewRequired).Reason, "unreadable twice")
		tries := slices.DeleteFunc(w.agent.Calls(t), func(c scripted.Call) bool { return c.Issue != issue.number || c.Reviewer != "correctness" })
		assert.Len(t, tries, 2, issue.id)
	}
	w.await(recovers.id, pipeline.StageAwaitingApproval)
	assert.Equal(t, 3, w.calls(recovers, agent.Reviewer), "the reviewer that had answered ran again")
	assert.Contains(t, w.await(idle.id, pipeline.StageReviewRequired).Reason, "without changing a file")
	assert.Equal(t, 2, w.calls(idle, agent.Builder))
}
