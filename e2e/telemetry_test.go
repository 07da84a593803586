package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/telemetry"
	"github.com/drover/drover/internal/testkit/collector"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestEachRunIsOneTraceAndIsCounted(t *testing.T) {
	t.Parallel()
	traces, forge := collector.Start(t), scene.GitHub(t)
	token := forge.Token(scene.Bot)
	// The second issue's planner fails, with the token in its last words.
	w := newWorld(t, forge, nil, scripted.Agent{CostUSD: 0.25, Planner: `if [ $ISSUE != 1 ]; then echo "cannot use ` + token + `" >&2; exit 1; fi`},
		"require_approval: [merge]\ngates: [{name: check, run: 'true'}]")
	w.env = append(w.env, "OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL)
	first := w.serve()
	good, bad := file(w.repo, "Goes well", ""), file(w.repo, "Goes badly", "")
	waiting, blocked := w.await(good.id, pipeline.StageAwaitingReview), w.await(bad.id, pipeline.StageBlocked)

	repo := fmt.Sprintf("repo=%q", w.repo.Name)
	metrics := awaitMetrics(first,
		`drover_issues{`+repo+`,state="awaiting_review"} 1`, `drover_issues{`+repo+`,state="blocked"} 1`, `drover_issues{`+repo+`,state="build"} 0`,
		`drover_state_duration_seconds_count{`+repo+`,state="build"} 1`, `drover_state_entries_total{`+repo+`,state="worker_error"} 3`,
		`drover_cost_usd_total{`+repo+`} 0.75`, `drover_breaker_trips_total{`+repo+`} 1`, `drover_timeouts_total{`+repo+`} 0`,
		`drover_agent_runs_total{agent="scripted",outcome="transient",`+repo+`,role="planner"} 3`,
		`drover_gate_runs_total{gate="check",outcome="passed",`+repo+`} 2`, `drover_queue_wait_seconds_count{queue="drover-agents"} 6`,
		`drover_repo_paused{`+repo+`} 0`, `drover_temporal_up 1`)
	assertDeployedQueriesFit(t, metrics)

	// The run goes on in other processes: a worker, which reports through gRPC and logs JSON.
	require.Zero(t, first.stop())
	w.env = append(w.env, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc", "DROVER_LOG_FORMAT=json")
	second := w.start("worker", "--listen", "127.0.0.1:0")
	second.awaitOutput(`"msg":"ready"`)
	w.run("approve", good.id, "--id", waiting.Approval.ID)
	merged := w.await(good.id, pipeline.StageMerged)
	awaitMetrics(second, `drover_state_entries_total{`+repo+`,state="merged"} 1`,
		`drover_state_entries_total{`+repo+`,state="build"} 0`, `drover_cost_usd_total{`+repo+`} 0`)
	require.Zero(t, second.stop())

	byTrace := map[string][]collector.Span{}
	for _, span := range traces.Spans() {
		byTrace[span.Trace] = append(byTrace[span.Trace], span)
	}
	require.Len(t, byTrace, 2, "nothing but the two runs is traced")
	lineages := connectedLineages(t, byTrace[telemetry.TraceID(merged.Run)])
	root := "issue " + w.repo.Name
	for _, below := range []string{
		"activity Observe > forge GET", "activity Lease", "activity RunGates > gate check", "activity Build > invoke_agent scripted",
		"activity OpenPullRequest > forge POST", "activity Merge > forge PUT", "state build", "state awaiting_review", "run",
	} {
		assert.Contains(t, lineages, root+" > "+below)
	}
	assert.Equal(t, "label", traces.Named(root)[0].Attributes["drover.trigger"])
	assert.Len(t, traces.Named("state build"), 1, "a replay reported it again")
	assert.Subset(t, traces.Named("run")[0].Attributes, map[string]string{"service.name": "drover", "drover.issue": good.id, "drover.state": "merged", "drover.cost_usd": "0.75"})

	failing := byTrace[telemetry.TraceID(blocked.Run)]
	connectedLineages(t, failing)
	assert.True(t, slices.ContainsFunc(failing, func(span collector.Span) bool {
		return span.Name == "invoke_agent scripted" && span.Failed && strings.Contains(span.Error, "cannot use [REDACTED]")
	}))
	assert.NotContains(t, fmt.Sprint(traces.Spans())+first.stderr.String()+metrics, token)

	assert.Contains(t, first.stderr.String(), fmt.Sprintf("WARN an activity failed issue=%s trace_id=%s activity=Plan", bad.id, telemetry.TraceID(blocked.Run)))
	assert.NotContains(t, first.stderr.String(), "INFO temporal:")
	assert.NotContains(t, first.stderr.String(), ".go:")
	type logLine struct {
		Issue, State string
		TraceID      string `json:"trace_id"`
	}
	var lines []logLine
	for line := range strings.Lines(second.stderr.String()) {
		lines = append(lines, decode[logLine](t, line))
	}
	assert.Contains(t, lines, logLine{good.id, "merged", telemetry.TraceID(merged.Run)})
}

// connectedLineages requires one root that every span descends from, and names each span by its ancestors.
func connectedLineages(t *testing.T, spans []collector.Span) []string {
	t.Helper()
	byID := map[string]collector.Span{}
	for _, span := range spans {
		require.NotContains(t, byID, span.ID, "%s came twice", span.Name)
		byID[span.ID] = span
	}
	var lineages []string
	roots := map[string]bool{}
	for _, span := range spans {
		lineage := span.Name
		for span.Parent != "" {
			parent, found := byID[span.Parent]
			require.True(t, found, "%s has no parent", lineage)
			span, lineage = parent, parent.Name+" > "+lineage
		}
		lineages, roots[span.ID] = append(lineages, lineage), true
	}
	require.Len(t, roots, 1)
	return lineages
}

var metricsAddress = regexp.MustCompile(`listen\W+(http://[^\s"]+)`)

// awaitMetrics returns a daemon's /metrics once they hold all the lines.
func awaitMetrics(p *process, lines ...string) string {
	p.t.Helper()
	address := metricsAddress.FindStringSubmatch(p.stderr.String())
	require.NotNil(p.t, address, p.stderr.String())
	var text []byte
	missing := func() []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(string(text), "\n"+line+"\n") })
	}
	eventually(p.t, func() bool {
		request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, address[1]+"/metrics", nil)
		require.NoError(p.t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(p.t, err)
		defer func() { _ = response.Body.Close() }()
		text, err = io.ReadAll(response.Body)
		require.NoError(p.t, err)
		return len(missing()) == 0
	}, func() string { return fmt.Sprintf("%q in\n%s", missing(), text) })
	return string(text)
}

// assertDeployedQueriesFit checks every metric that the dashboard, the alerts and the manual name against real ones.
func assertDeployedQueriesFit(t *testing.T, metrics string) {
	t.Helper()
	name := regexp.MustCompile(`\b(?:drover|temporal)_[a-z_]+`)
	for _, path := range []string{"deploy/observability/dashboard.json", "deploy/observability/alerts.yaml", "docs/observability.md"} {
		text, err := os.ReadFile("../" + path)
		require.NoError(t, err)
		used := name.FindAllString(string(text), -1)
		require.NotEmpty(t, used, path)
		for _, metric := range used {
			assert.True(t, regexp.MustCompile(`(?m)^(# TYPE )?`+metric+`[{ ]`).MatchString(metrics), "%s names %s, which /metrics lacks", path, metric)
		}
	}
}
