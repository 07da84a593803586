package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/command"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/testkit/dockerd"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestUnderBubblewrap(t *testing.T) {
	parts.Program(t, "bwrap")
	checkContained(t, sandbox.Options{Kind: sandbox.Bubblewrap})
}

func TestUnderDocker(t *testing.T) {
	engine := dockerd.Start(t)
	checkContained(t, sandbox.Options{Kind: sandbox.Docker, Image: dockerd.Image, DockerHost: engine.Host, Mounts: dockerd.SystemMounts})
}

func checkContained(t *testing.T, options sandbox.Options) {
	t.Run("command", func(t *testing.T) {
		a, err := command.New(agent.Options{Command: scripted.Agent{}.Command()})
		require.NoError(t, err)
		w := newWorkerIn(t, a, options)
		w.mustRun(t, requestFor(t, agent.Builder))
		assert.FileExists(t, w.file("issue-7.txt"))
	})
	eachCLI(t, func(t *testing.T, kind cliKind) {
		a, server := kind.scripted(t, func(call model.Call) model.Reply {
			if call.Role == agent.Applier {
				return call.Step(model.Shell("env >env.txt"), repaired)
			}
			return built
		})
		request := requestFor(t, agent.Applier)
		request.Conversation = export(t, newWorkerIn(t, a, options).mustRun(t, requestFor(t, agent.Builder)))
		w := newWorkerIn(t, a, options)

		result := w.mustRun(t, request)

		assert.True(t, result.Resumed, "transcript:\n%s", &w.transcript)
		assert.InDelta(t, 2, result.CostUSD, 1e-9)
		assert.Equal(t, madeUpKey, server.Calls()[1].Credential())
		env := readFile(t, w.file("env.txt"))
		assert.Contains(t, env, "PWD=/workspace\n")
		assert.NotContains(t, env, madeUpKey, "only the gateway holds the key")
		assert.Empty(t, w.box.Refused(), "the CLI calls nothing but its model")
		assert.NotContains(t, w.transcript.String(), "[drover]", "the CLI has no complaint about its settings")
	})
}
