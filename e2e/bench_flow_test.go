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

// settling lets Gitea and drover finish what one measurement set off before the next begins.
const settling = 3 * time.Second

func BenchmarkOneIssue(b *testing.B) {
	const rounds = 5
	server := scene.Gitea(b)
	w, bare := newHookedBench(b, server, plainBench, ""), newBareScript(b, server)
	var ours, theirs []time.Duration
	// The two take turns, so that other load on the machine falls on both. The first round warms their caches.
	for round := range 1 + rounds {
		issue, twin := open(w.repo, 1), open(bare.repo, 1)
		time.Sleep(settling)
		ours = append(ours, timed(func() {
			label(w.repo, issue...)
			w.awaitEntries(pipeline.StageMerged, round+1)
		}))
		time.Sleep(settling)
		theirs = append(theirs, bare.land(twin, 1))
	}
	drover, script := median(ours[1:]), median(theirs[1:])
	addFigure("label to merged on Gitea, against the bare script", drover/script, 1.5, "×", "%.2f s and %.2f s, medians of %d", drover, script, rounds)
}

func BenchmarkWebhookToPlanner(b *testing.B) {
	const rounds = 9
	addFigure("webhook received to planner started, on the GitHub fake", webhookToPlanner(b, scene.GitHub(b), rounds), 0.5, " s", "median of %d", rounds)
	addFigure("  on Gitea", webhookToPlanner(b, scene.Gitea(b), rounds), 0.5, " s", "median of %d", rounds)
}

func webhookToPlanner(b *testing.B, server *scene.Server, rounds int) float64 {
	started := b.TempDir()
	planner := scripted.Agent{Planner: fmt.Sprintf(`: >'%s'/"$ISSUE"`, started)}
	w := newBench(b, server, planner, "poll: 1h\nrequire_approval: [plan]\n"+gateSetting, "")
	defer w.serving.stop()
	var delays []time.Duration
	for round := range 1 + rounds {
		time.Sleep(settling)
		issue := file(w.repo, "Add a note", "")
		sent := time.Now()
		require.Equal(b, http.StatusAccepted, deliver(b, w.hookURL(), hookSecret, w.repo, fmt.Sprintf(`"issue": {"number": %d}`, issue.number)))
		w.awaitEntries(pipeline.StageAwaitingApproval, round+1)
		mark, err := os.Stat(filepath.Join(started, strconv.Itoa(issue.number)))
		require.NoError(b, err)
		delays = append(delays, mark.ModTime().Sub(sent))
	}
	return median(delays[1:])
}

// landAll labels so many issues at once, and gives the seconds until all have merged.
func (b *bench) landAll(count int) float64 {
	defer b.serving.stop()
	issues := open(b.repo, count)
	time.Sleep(settling)
	took := timed(func() {
		label(b.repo, issues...)
		b.awaitEntries(pipeline.StageMerged, count)
	})
	b.t.Logf("%d issues: serve itself used %.2f s of processor for each", count, b.serving.usage().cpuSeconds/float64(count))
	return took.Seconds()
}

func BenchmarkHundredIssues(b *testing.B) {
	const count, maxActive = 100, 4
	server := scene.Gitea(b)
	script := func() float64 {
		bare := newBareScript(b, server)
		issues := open(bare.repo, count)
		time.Sleep(settling)
		return bare.land(issues, maxActive).Seconds()
	}
	// A machine's pace drifts over so many minutes, so the script runs on both sides.
	before, drover, after := script(), newHookedBench(b, server, plainBench, "").landAll(count), script()
	addFigure("100 issues at once on Gitea, against the bare script", 2*drover/(before+after), 1.5, "×", "%.0f s, between %.0f s and %.0f s", drover, before, after)
}

// BenchmarkThousandIssues uses the GitHub fake, since Gitea's seconds for each merge would hide any growth in drover's own work.
func BenchmarkThousandIssues(b *testing.B) {
	each := func(count int) float64 {
		// Issues reuse twenty files, so that the later ones do not work on a larger tree.
		w := newBench(b, scene.GitHub(b), scripted.Agent{Builder: `echo "$ISSUE" >"note-$((ISSUE % 20))"`}, "poll: 2s\n"+gateSetting, "")
		w.repo.Fake.SetQuota(1e9, time.Now().Add(24*time.Hour))
		return w.landAll(count) / float64(count)
	}
	before, thousand, after := each(100), each(1000), each(100)
	addFigure("time for each of 1,000 issues, against each of 100", 2*thousand/(before+after), 1, "×", "%.2f s, between %.2f s and %.2f s", thousand, before, after)
}

func BenchmarkLane(b *testing.B) {
	const count, gateTime = 10, 10 * time.Second
	throughLane := func(server *scene.Server) float64 {
		slow := filepath.Join(b.TempDir(), "slow")
		l := newLane(b, server, count, scripted.Agent{}, fmt.Sprintf("if test -e '%s'; then sleep %g; fi", slow, gateTime.Seconds()))
		defer l.serving.stop()
		defer l.requireEveryLandedTreeWasGated()
		require.NoError(b, os.WriteFile(slow, nil, 0o600))
		time.Sleep(3 * settling)
		return timed(func() {
			l.approveAll()
			l.awaitEntries(pipeline.StageMerged, count)
		}).Seconds()
	}
	took := throughLane(scene.GitHub(b))
	addFigure("ten pull requests through the lane, on the GitHub fake", took/gateTime.Seconds(), 3, " gate times", "%.1f s", took)
	gitea := scene.Gitea(b)
	took = throughLane(gitea)
	addFigure("  on Gitea", took/gateTime.Seconds(), 3, " gate times", "%.1f s; ten merges alone take Gitea %.1f s", took, newBareScript(b, gitea).timeMerges(count))
}
