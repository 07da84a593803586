package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// newHookedBench has Gitea send drover the webhooks that the manual asks for.
func newHookedBench(b *testing.B, server *scene.Server, settings, topLevel string) *bench {
	w := newBench(b, server, scripted.Agent{}, settings, topLevel)
	w.repo.Call(scene.Maintainer, http.MethodPost, "/hooks", sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: []string{"issues", "issue_comment", "pull_request", "push", "status"},
		Config: map[string]string{"url": w.hookURL(), "content_type": "json", "secret": hookSecret},
	}, nil)
	return w
}

// settle lets Gitea and drover finish what one measurement set off before the next begins.
func settle() { time.Sleep(3 * time.Second) }

func BenchmarkOneIssue(b *testing.B) {
	const rounds = 9
	server := scene.Gitea(b)
	w, bare := newHookedBench(b, server, plainBench, ""), newBareScript(b, server)
	var ours, theirs []time.Duration
	// The two take turns, so that other load on the machine falls on both. The first round warms their caches.
	for round := range 1 + rounds {
		issue, twin := open(w.repo, 1), open(bare.repo, 1)
		settle()
		ours = append(ours, timed(func() {
			label(w.repo, issue...)
			w.awaitEntries(pipeline.StageMerged, round+1)
		}))
		settle()
		theirs = append(theirs, timed(func() { bare.land(twin, 1) }))
	}
	drover, script := median(ours[1:]), median(theirs[1:])
	addFigure("label to merged on Gitea, against the bare script", drover/script, 1.5, "×", "%.2f s and %.2f s, medians of %d", drover, script, rounds)
}

func BenchmarkWebhookToPlanner(b *testing.B) {
	const rounds = 15
	started := b.TempDir()
	planner := scripted.Agent{Planner: fmt.Sprintf(`: >'%s'/"$ISSUE"`, started)}
	w := newBench(b, scene.Gitea(b), planner, "poll: 1h\nrequire_approval: [plan]\ngates: [{name: test, run: "+benchGate+"}]", "")
	var delays []time.Duration
	for round := range 1 + rounds {
		issue := file(w.repo, "Add a note", "")
		settle()
		sent := time.Now()
		require.Equal(b, http.StatusAccepted, deliver(b, w.hookURL(), hookSecret, w.repo, fmt.Sprintf(`"issue": {"number": %d}`, issue.number)))
		w.awaitEntries(pipeline.StageAwaitingApproval, round+1)
		mark, err := os.Stat(filepath.Join(started, strconv.Itoa(issue.number)))
		require.NoError(b, err)
		delays = append(delays, mark.ModTime().Sub(sent))
	}
	addFigure("webhook received to planner started", median(delays[1:]), 0.5, " s", "median of %d on Gitea", rounds)
}

// perIssueOf100 is left by BenchmarkHundredIssues for BenchmarkThousandIssues.
var perIssueOf100 float64

// perIssue labels so many issues at once, and gives the time until all have merged, divided among them.
func perIssue(b *testing.B, count int) float64 {
	w := newHookedBench(b, scene.Gitea(b), plainBench, "")
	defer w.serving.stop()
	issues := open(w.repo, count)
	settle()
	took := timed(func() {
		label(w.repo, issues...)
		w.awaitEntries(pipeline.StageMerged, count)
	})
	b.ReportMetric(w.serving.usage().cpuSeconds/float64(count), "serve-cpu-s/issue")
	return took.Seconds() / float64(count)
}

func BenchmarkHundredIssues(b *testing.B) {
	const count, maxActive = 100, 4
	bare := newBareScript(b, scene.Gitea(b))
	issues := open(bare.repo, count)
	settle()
	script := timed(func() { bare.land(issues, maxActive) }).Seconds()
	perIssueOf100 = perIssue(b, count)
	addFigure("100 issues at once, against the bare script", count*perIssueOf100/script, 1.5, "×", "%.0f s and %.0f s", count*perIssueOf100, script)
}

func BenchmarkThousandIssues(b *testing.B) {
	if perIssueOf100 == 0 {
		perIssueOf100 = perIssue(b, 100)
	}
	each := perIssue(b, 1000)
	addFigure("time for each of 1,000 issues, against each of 100", each/perIssueOf100, 1, "×", "%.2f s and %.2f s", each, perIssueOf100)
}

func BenchmarkLane(b *testing.B) {
	for _, forge := range []struct {
		name  string
		start func(testing.TB) *scene.Server
	}{{"the GitHub fake", scene.GitHub}, {"Gitea", scene.Gitea}} {
		const count, gateTime = 10, 10 * time.Second
		slow := filepath.Join(b.TempDir(), "slow")
		l := newLane(b, forge.start(b), count, scripted.Agent{}, fmt.Sprintf("if test -e '%s'; then sleep %g; fi", slow, gateTime.Seconds()))
		require.NoError(b, os.WriteFile(slow, nil, 0o600))
		settle()
		took := timed(func() {
			l.approveAll()
			l.awaitEntries(pipeline.StageMerged, count)
		})
		l.requireEveryLandedTreeWasGated()
		l.serving.stop()
		addFigure("ten pull requests through the lane, on "+forge.name, took.Seconds()/gateTime.Seconds(), 3, " gate times", "%.1f s", took.Seconds())
	}
}
