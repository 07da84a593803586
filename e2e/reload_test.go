package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestAHangupReloadsTheConfiguration(t *testing.T) {
	t.Parallel()
	for _, daemon := range [][]string{{"serve"}, {"worker", "--listen", "127.0.0.1:0"}} {
		t.Run(daemon[0], func(t *testing.T) {
			t.Parallel()
			forge := scene.GitHub(t)
			w := newWorld(t, forge, nil, scripted.Agent{}, "require_approval: [plan]")
			waiting := file(w.repo, "Add a file", "")
			p := w.start(daemon...)
			p.awaitOutput(" ready ")
			request := w.await(waiting.id, pipeline.StageAwaitingApproval).Approval

			w.configure(w.settings("requre_approval: []"))
			p.signal(syscall.SIGHUP)
			p.awaitOutput("the old one stays in force")
			assert.Contains(t, p.stderr.String(), "requre_approval")
			assert.Equal(t, request, w.status(waiting.id).Approval)

			added := forge.NewRepo(t, scene.Files{"README.md": "Another.\n"})
			fresh := file(added, "Add a file here too", "")
			w.configure(w.settings("") + entry(added, "") + "slots: {agents: 1}\n")
			p.signal(syscall.SIGHUP)
			p.awaitOutput("configuration reloaded")
			assert.Regexp(t, `until a restart.*slots`, p.stderr.String())
			w.await(waiting.id, pipeline.StageMerged)
			w.await(fresh.id, pipeline.StageMerged)

			code, _ := askDashboard(t, readyURL(p)+"/healthz", "")
			assert.Equal(t, http.StatusOK, code)
			assert.Zero(t, p.stop())
		})
	}
}

func TestTheShellCompletesIssuesStatesAndRepositories(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "require_approval: [plan]")
	complete := func(args ...string) string { return w.run(append([]string{"__complete"}, args...)...) }
	for _, shell := range []string{"bash", "zsh", "fish"} {
		assert.Contains(t, w.run("completion", shell), "drover")
	}
	assert.Contains(t, complete("list", "--state", ""), "awaiting_review\n")
	assert.Contains(t, complete("list", "--repo", ""), w.repo.Name+"\n")
	assert.Contains(t, complete("pause", ""), w.repo.Name+"\n")
	assert.NotContains(t, complete("run", "--repo", ""), w.repo.Name, "that flag takes a folder")
	assert.True(t, strings.HasPrefix(complete("status", ""), ":"))
	require.NoDirExists(t, w.dataDir(), "a key press must start nothing")

	issue := file(w.repo, "Add a file", "")
	w.serve()
	w.await(issue.id, pipeline.StageAwaitingApproval)
	eventually(t, func() bool {
		return strings.Contains(complete("approve", ""), issue.id+"\tawaiting_approval: Add a file\n")
	},
		func() string { return complete("approve", "") })
}
