package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestReplayOfAFileNeedsNoServer(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadFile("../workflows/testdata/histories/issue-blocked.json")
	require.NoError(t, err)
	history := string(stored)
	d := newDrover(t, "")

	timeline := d.run("replay", d.write("saved on Windows #1.json", "\ufeff"+strings.ReplaceAll(history, "\n", "\r\n")))
	assert.Regexp(t, `(?s)intake.*blocked +the same error 3 times.*decision +unblock by maintainer: The widgets are back.*merged.*agrees with all`, timeline)

	tampered := d.write("tampered.json", strings.Replace(history, `{"name":"Push"}`, `{"name":"Shove"}`, 1))
	diverged := d.try("replay", tampered)
	assert.Equal(t, 1, diverged.exit)
	assert.Regexp(t, `(?s)publish.*diverges in the workflow task that starts at event \d+.*The history has: .*Shove`, diverged.stdout)
	assert.NotContains(t, diverged.stdout, "merged")
	assert.True(t, decode[replayOutput](t, d.try("replay", tampered, "--json").stdout).Diverged)

	for complaint, arg := range map[string]string{
		"neither a file nor an issue": "missing.json",
		"is no history":               d.write("cut.json", history[:len(history)/2]),
		"does not begin":              d.write("empty.json", "{}"),
		`of type "Order"`:             d.write("other.json", strings.Replace(history, `{"name":"Issue"}`, `{"name":"Order"}`, 1)),
	} {
		refused := d.try("replay", arg)
		assert.Equal(t, 2, refused.exit, complaint)
		assert.Contains(t, refused.stderr, complaint)
	}
	assert.NoDirExists(t, d.dataDir())
}

func TestReplayReadsWhatTemporalsToolsExport(t *testing.T) {
	t.Parallel()
	temporal := parts.Program(t, "temporal")
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
	w.configure(w.settings("require_approval: [plan]") + "temporal: {listen: '127.0.0.1:0', ui_listen: '127.0.0.1:0'}\n")
	w.serve()
	issue := file(w.repo, "Wait for a person", "")
	status := w.await(issue.id, pipeline.StageAwaitingApproval)

	show := exec.CommandContext(t.Context(), temporal, "workflow", "show", "-w", issue.id, "-o", "json")
	show.Env = []string{"HOME=" + w.dir, "TEMPORAL_ADDRESS=" + w.host().TemporalAddress}
	fromCLI, err := show.Output()
	require.NoError(t, err)

	// The Web UI saves the events that this route gives it.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
		w.host().UIURL+"/api/v1/namespaces/default/workflows/"+url.PathEscape(issue.id)+"/history", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	fromUI := decode[struct{ History json.RawMessage }](t, string(page)).History

	for _, source := range []string{issue.id, w.write("cli.json", string(fromCLI)), w.write("ui.json", string(fromUI))} {
		assert.Equal(t, status.Path, replayedStates(decode[replayOutput](t, w.run("replay", source, "--json"))), source)
	}
	unknown := w.try("replay", w.repo.Name+"#99")
	assert.Equal(t, 1, unknown.exit)
	assert.Contains(t, unknown.stderr, "has no run of")
}

func TestAnIssueContinuesAsNewAndLosesNoDecision(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "require_approval: [plan]")
	w.serve()
	issue := file(w.repo, "Hear everyone", "")
	w.await(issue.id, pipeline.StageAwaitingApproval)
	c := w.temporal()
	currentRun := func() string { return c.Temporal.GetWorkflow(t.Context(), issue.id, "").GetRunID() }
	first := currentRun()

	// Signals and updates keep coming from several senders, until the history has grown long and been left behind.
	var mu sync.Mutex
	var sent []string
	send := func(sender, n int) error {
		decision := pipeline.Decision{Kind: pipeline.Unblock, Note: fmt.Sprint(sender, "-", n)}
		mu.Lock()
		sent = append(sent, decision.Note)
		mu.Unlock()
		if sender > 0 {
			return c.Temporal.SignalWorkflow(t.Context(), issue.id, "", string(decision.Kind), decision)
		}
		_, err := c.Decide(t.Context(), w.id(issue.id), decision)
		return err
	}
	var senders sync.WaitGroup
	for sender := range 3 {
		senders.Go(func() {
			const most = 2000
			for n := 0; n < most && (n%20 != 0 || currentRun() == first); n++ {
				if !assert.NoError(t, send(sender, n)) {
					return
				}
			}
		})
	}
	senders.Wait()
	approveAsMaintainer(w.drover, issue)
	status := w.await(issue.id, pipeline.StageMerged)

	replayed := decode[replayOutput](t, w.run("replay", issue.id, "--json"))
	require.Len(t, replayed.Runs, 2)
	assert.Equal(t, []string{first, first}, []string{replayed.Runs[0].Run, replayed.Runs[1].Continues})
	assert.Equal(t, status.Path, replayedStates(replayed))
	var heard []string
	for _, decided := range replayedDecisions(replayed) {
		if decided.Kind == pipeline.Unblock {
			heard = append(heard, decided.Note)
		}
	}
	slices.Sort(sent)
	slices.Sort(heard)
	assert.Equal(t, sent, heard)
	assert.Equal(t, 1, w.calls(issue, agent.Planner))
	assert.Contains(t, statusComment(t, w.repo, issue), "merged")
}
