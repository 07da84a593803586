package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/redact"
	"github.com/drover/drover/internal/testkit/collector"
)

const secret = "made-up-secret"

var issue = pipeline.IssueID{Repo: "acme/api", Number: 42}

// setEnv leaves only the collector's address, and the settings given, among the variables that decide on export.
func setEnv(t *testing.T, endpoint string, settings map[string]string) {
	for _, name := range []string{exporterEnv, "OTEL_SDK_DISABLED", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"} {
		t.Setenv(name, "")
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	for name, value := range settings {
		t.Setenv(name, value)
	}
}

func startFor(t *testing.T, traces *collector.Collector, settings map[string]string) *Telemetry {
	setEnv(t, traces.URL, settings)
	started, err := Start(t.Context(), Options{Redact: redact.New(secret).String, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return started
}

func inRun(t *testing.T, started *Telemetry, id string) context.Context {
	ctx, _ := scope{started, run{issue, id}}.root(t.Context())
	return ctx
}

func scrape(t *testing.T, started *Telemetry) string {
	reply := httptest.NewRecorder()
	started.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

func TestExportFollowsTheVariables(t *testing.T) {
	for name, c := range map[string]struct {
		settings map[string]string
		exports  bool
		refusal  string
	}{
		"an endpoint":   {exports: true},
		"grpc":          {settings: map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "GRPC"}, exports: true},
		"unset":         {settings: map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": ""}},
		"none":          {settings: map[string]string{exporterEnv: "none"}},
		"disabled":      {settings: map[string]string{"OTEL_SDK_DISABLED": "True"}},
		"zipkin":        {settings: map[string]string{exporterEnv: "zipkin"}, refusal: "otlp or none"},
		"json":          {settings: map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, refusal: "http/protobuf or grpc"},
		"a bare socket": {settings: map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318"}, refusal: "http://"},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, collector.Start(t).URL, c.settings)
			exporter, err := exporterFromEnv(t.Context())
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.exports, exporter != nil)
			if exporter != nil {
				require.NoError(t, exporter.Shutdown(t.Context()))
			}
		})
	}
}

func TestWorkersSampleTheSameRuns(t *testing.T) {
	const runs = 100
	traces := collector.Start(t)
	for range 2 {
		worker := startFor(t, traces, map[string]string{"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"})
		for i := range runs {
			Gate(inRun(t, worker, strconv.Itoa(i)), "test", "change")(pipeline.GateResult{}, nil)
		}
		require.NoError(t, worker.Stop())
	}
	counts := map[string]int{}
	for _, span := range traces.Spans() {
		counts[span.Trace]++
	}
	assert.InDelta(t, runs/2, len(counts), runs/5)
	for _, count := range counts {
		assert.Equal(t, 2, count)
	}
}

func TestAForgeCallShowsItsQuotaAndNoCredential(t *testing.T) {
	traces := collector.Start(t)
	started := startFor(t, traces, nil)
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Limit", "5000")
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer forge.Close()
	for _, ctx := range []context.Context{inRun(t, started, "run"), t.Context()} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, forge.URL+"/logs/"+secret+"?signature=signed-by-the-forge", nil)
		require.NoError(t, err)
		response, err := started.Transport(issue.Repo).RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
	require.NoError(t, started.Stop())

	spans := traces.Spans()
	require.Len(t, spans, 1, "a call for no run is only counted")
	assert.True(t, spans[0].Failed)
	assert.Equal(t, "/logs/"+redact.Mask, spans[0].Attributes["url.path"])
	for _, value := range spans[0].Attributes {
		assert.NotContains(t, value, "signed-by-the-forge")
	}
	assert.Contains(t, scrape(t, started), `drover_forge_requests_total{code="403",repo="acme/api"} 2`)
	assert.Contains(t, scrape(t, started), `drover_forge_quota_remaining{repo="acme/api",resource="core"} 0`)
}

func TestAnAgentsRunFollowsTheGenAIConventions(t *testing.T) {
	traces := collector.Start(t)
	started := startFor(t, traces, nil)
	end := Agent(inRun(t, started, "run"), config.Agent{Name: "second", Kind: config.AgentCodex, Model: "asked"}, agent.Request{Role: agent.Builder})
	end(agent.Result{Model: "given", Usage: agent.Usage{Input: 100, CachedInput: 20, CacheWrite: 3, Output: 7}},
		&agent.Failure{Class: agent.Fatal, Cause: "the key " + secret + " is wrong \xff"})
	require.NoError(t, started.Stop())

	spans := traces.Named("invoke_agent second")
	require.Len(t, spans, 1)
	assert.Subset(t, spans[0].Attributes, map[string]string{
		"gen_ai.operation.name": "invoke_agent", "gen_ai.provider.name": "openai", "gen_ai.agent.name": "second",
		"gen_ai.request.model": "asked", "gen_ai.response.model": "given", "error.type": "fatal",
		"gen_ai.usage.input_tokens": "123", "gen_ai.usage.cache_read.input_tokens": "20", "gen_ai.usage.output_tokens": "7",
	})
	assert.Contains(t, spans[0].Error, "the key "+redact.Mask+" is wrong")
	assert.Contains(t, scrape(t, started), `drover_agent_tokens_total{agent="second",repo="acme/api",role="builder",type="input"} 100`)
}

func TestEachVisitIsCountedOnceThoughThePathDropsItsOldest(t *testing.T) {
	started := startFor(t, collector.Start(t), nil)
	f := &follower{scope: scope{started, run{issue, "run"}}, traced: inRun(t, started, "run")}
	state := pipeline.State{Issue: issue}
	for i := range 20 {
		for _, stage := range []pipeline.Stage{pipeline.StageBuild, pipeline.StageWorkerTimeout} {
			state.Path = append(state.Path, pipeline.Visit{Stage: stage, At: time.Unix(int64(i), 0)})
		}
		state.Path = state.Path[max(0, len(state.Path)-7):]
		for range 2 {
			f.report(&state)
			f.keepPlace(&state)
		}
	}
	require.NoError(t, started.Stop())
	assert.Contains(t, scrape(t, started), `drover_timeouts_total{repo="acme/api"} 20`)
	assert.Contains(t, scrape(t, started), `drover_state_duration_seconds_sum{repo="acme/api",state="worker_timeout"} 19`)
}
