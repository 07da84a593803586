package telemetry

import (
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	temporalclient "go.temporal.io/sdk/client"
	temporalotel "go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/drover/drover/internal/pipeline"
)

// metrics are what this process has done. Their names are a public interface.
type metrics struct {
	registry *prometheus.Registry
	sdk      temporalclient.MetricsHandler

	entries, cost, trips, timeouts             *prometheus.CounterVec
	tokens, agentRuns, gateRuns, forgeRequests *prometheus.CounterVec
	stateTime, queueWait                       *prometheus.HistogramVec
	quotaRemaining, quotaLimit                 *prometheus.GaugeVec
}

func newMetrics(version string) (*metrics, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	const minute, hour = 60, 3600
	gauge("drover_build_info", "Always 1, with the version as a label.", "version").WithLabelValues(version).Set(1)
	m := &metrics{
		registry:       registry,
		entries:        counter("drover_state_entries_total", "Times that an issue entered a state.", "repo", "state"),
		cost:           counter("drover_cost_usd_total", "US dollars spent on agents, failed attempts included.", "repo"),
		trips:          counter("drover_breaker_trips_total", "Times that errors blocked an issue.", "repo"),
		timeouts:       counter("drover_timeouts_total", "Attempts ended by inactivity, the wall clock or a silent worker.", "repo"),
		tokens:         counter("drover_agent_tokens_total", "Tokens used. None is counted under two types.", "repo", "agent", "role", "type"),
		agentRuns:      counter("drover_agent_runs_total", "Runs of agents.", "repo", "agent", "role", "outcome"),
		gateRuns:       counter("drover_gate_runs_total", "Runs of gates. A remembered result is no run.", "repo", "gate", "outcome"),
		forgeRequests:  counter("drover_forge_requests_total", "Calls to the forge's API, by HTTP status.", "repo", "code"),
		quotaRemaining: gauge("drover_forge_quota_remaining", "API calls left, as the forge last said.", "repo", "resource"),
		quotaLimit:     gauge("drover_forge_quota_limit", "API calls allowed in a period, as the forge last said.", "repo", "resource"),
		stateTime: histogram("drover_state_duration_seconds", "Time that an issue spent in a state, counted on leaving it.",
			[]float64{1, 5, 15, minute, 3 * minute, 10 * minute, 30 * minute, hour, 3 * hour, 12 * hour, 48 * hour, 168 * hour}, "repo", "state"),
		queueWait: histogram("drover_queue_wait_seconds", "Time that an activity waited for a worker.",
			[]float64{0.05, 0.25, 1, 5, 15, minute, 5 * minute, 15 * minute, hour, 4 * hour}, "queue"),
	}
	var err error
	m.sdk, err = sdkMetrics(registry)
	return m, err
}

// sdkMetrics has Temporal's SDK report under its usual temporal_ names.
func sdkMetrics(registry prometheus.Registerer) (temporalclient.MetricsHandler, error) {
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	if err != nil {
		return nil, fmt.Errorf("setting up metrics: %w", err)
	}
	// The default buckets are meant for milliseconds.
	inSeconds := sdkmetric.NewView(sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindHistogram},
		sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: []float64{0.01, 0.1, 1, 10, 100, 1000}}})
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter), sdkmetric.WithView(inSeconds)).Meter("temporal-sdk-go")
	return temporalotel.NewMetricsHandler(temporalotel.MetricsHandlerOptions{Meter: meter, OnError: otel.Handle, UseMonotonicCounters: true}), nil
}

// expect starts a repository's counters at zero, since Prometheus sees no increase in a series' first value.
func (m *metrics) expect(repo string) {
	for _, counter := range []*prometheus.CounterVec{m.cost, m.trips, m.timeouts} {
		counter.WithLabelValues(repo)
	}
	for _, stage := range pipeline.Stages() {
		m.entries.WithLabelValues(repo, string(stage))
	}
}

// Collect adds metrics that are read at each scrape.
func (m *metrics) Collect(collector prometheus.Collector) error {
	return m.registry.Register(collector)
}

// Handler serves /metrics. What cannot be read is left out of it, and logged.
func (t *Telemetry) Handler() http.Handler {
	const scrapesAtOnce = 8
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(t.logger.Handler(), slog.LevelWarn), MaxRequestsInFlight: scrapesAtOnce,
	})
}
