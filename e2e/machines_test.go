package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/telemetry"
	"github.com/drover/drover/internal/testkit/cluster"
	"github.com/drover/drover/internal/testkit/collector"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// TestOnACluster is not parallel, since it gives its own process S3 credentials.
func TestOnACluster(t *testing.T) {
	s3 := cluster.StartS3(t)
	s3.SetEnv(t)
	dynamicConfig, err := filepath.Abs("../deploy/compose/temporal.yaml")
	require.NoError(t, err)
	server := cluster.StartTemporal(t, dynamicConfig, "default", hostedNamespace)
	store, err := artifact.Open(t.Context(), s3.URL("drover/team"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	s3.Await(func() error { return store.PutBytes(t.Context(), "ready", nil) })

	t.Run("another worker finishes a killed one's build", func(t *testing.T) {
		t.Parallel()
		killTheBuildingWorker(t, server, s3, store)
	})
	t.Run("behind TLS", func(t *testing.T) {
		t.Parallel()
		workBehindTLS(t, server)
	})
}

// inTwoHalves writes one file and hangs. Only a resumed conversation, in a workspace with that file, finishes.
func inTwoHalves(c model.Call) model.Reply {
	if c.Resumed {
		return c.Step(model.Shell("cp first.txt second.txt"), model.Answer(agent.Build{Summary: "Wrote both halves."}))
	}
	return c.Step(model.WriteFile("first.txt", "Paid for once.\n"), model.Hang())
}

func killTheBuildingWorker(t *testing.T, server cluster.Temporal, s3 cluster.S3, store *artifact.Store) {
	parts.Program(t, "claude")
	llm, traces, forge := model.Start(t, inTwoHalves), collector.Start(t), scene.GitHub(t)
	repo := forge.NewRepo(t, scene.Files{"README.md": "A sample.\n"})
	settings := fmt.Sprintf("temporal: {address: %q}\nartifacts: %q\nagents:\n  claude: {base_url: %s}\n  scripted: {command: %s}\n%srepos:\n%s",
		server.Address, s3.URL("drover/team"), llm.URL, quoted(scripted.Agent{}.Command()), usual, entry(repo, `
read_token_env: READ_TOKEN
roles: {builder: claude}
limits: {heartbeat: 20s}
gates: [{name: halves, run: "test ! -e first.txt || cmp first.txt second.txt"}]`))
	machine := func(secrets ...string) *drover {
		return newDrover(t, settings, slices.Concat(s3.Env, secrets, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.URL})...)
	}
	// No machine holds both the write token and the model's key. They start together, and all find the search attributes missing.
	control := machine(repo.Env())
	control.external = server.Address
	workers := []*process{control.start("worker", "--queues", "control")}
	readToken := forge.Fake.AddUser(githubfake.User{Login: "reader", Role: githubfake.Read})
	for range 2 {
		workers = append(workers, machine("READ_TOKEN="+readToken, "ANTHROPIC_API_KEY=made-up-model-key").start("worker", "--queues", "agents,gates"))
	}
	for _, worker := range workers {
		worker.awaitOutput(" ready ")
	}

	issue := file(repo, "Write both halves", "")
	builder := awaitCheckpointingWorker(control, issue, workers)
	builder.kill()
	status := control.await(issue.id, pipeline.StageMerged)

	assert.Subset(t, status.Path, []pipeline.Stage{pipeline.StageWorkerTimeout})
	assert.Equal(t, "Paid for once.", strings.TrimSpace(repo.Git().Output("show", scene.DefaultBranch+":second.txt")))
	fresh := slices.DeleteFunc(llm.Calls(), func(c model.Call) bool { return c.Resumed || c.Turn > 0 })
	assert.Len(t, fresh, 1, "the build began again")
	assert.Positive(t, status.Ledger[slices.IndexFunc(status.Ledger, func(c pipeline.Charge) bool { return c.Failed })].USD, "the killed attempt's cost")
	_, err := store.GetBytes(t.Context(), site.RecordKey(control.id(issue.id), status.Run))
	require.NoError(t, err)
	assert.Contains(t, machine().run("diff", issue.id), "+Paid for once.", "a fourth machine, with no secret of the forge's")

	for _, worker := range slices.DeleteFunc(workers, (*process).exited) {
		assert.Zero(t, worker.stop())
	}
	for _, span := range traces.Spans() {
		assert.Equal(t, telemetry.TraceID(status.Run), span.Trace, span.Name)
	}
	builds := traces.Named("invoke_agent claude")
	require.Len(t, builds, 1)
	assert.NotEqual(t, fmt.Sprint(builder.command.Process.Pid), builds[0].Attributes["process.pid"])
	assert.Subset(t, builds[0].Attributes, map[string]string{
		"gen_ai.provider.name": "anthropic", "drover.attempt": "2", "gen_ai.usage.input_tokens": "2400", "gen_ai.usage.output_tokens": "100",
	})
}

// awaitCheckpointingWorker returns the worker whose build has told Temporal of a checkpoint with a file in it.
func awaitCheckpointingWorker(d *drover, issue ticket, workers []*process) *process {
	var identity string
	d.awaitStatus(issue.id, func(status pipeline.Status) bool {
		require.False(d.t, status.State.Stopped(), status.Reason)
		described, err := d.temporal().Temporal.DescribeWorkflowExecution(d.t.Context(), issue.id, "")
		require.NoError(d.t, err)
		for _, pending := range described.GetPendingActivities() {
			var progress activities.Progress
			require.NoError(d.t, converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &progress))
			if progress.Checkpoint != nil && progress.Checkpoint.Change.Stat.Files > 0 {
				identity = pending.GetLastWorkerIdentity()
			}
		}
		return identity != ""
	})
	i := slices.IndexFunc(workers, func(p *process) bool { return strings.HasPrefix(identity, fmt.Sprint(p.command.Process.Pid, "@")) })
	require.Positive(d.t, i, "%s is not one of the agents' workers", identity)
	return workers[i]
}
