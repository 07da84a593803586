// Package telemetry gives drover its traces, metrics and logs.
//
// A run's trace id is computed from the run's id, so that the trace holds
// together across workers, restarts, continue-as-new and reset. Work that
// belongs to no run, such as polling, is counted and never traced.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// flushTimeout keeps a collector that is down from holding up an exit.
const flushTimeout = 5 * time.Second

// Options describe the process.
type Options struct {
	Version string
	// Repos are the repositories known at the start.
	Repos []string
	// Redact masks the secrets in a text.
	Redact func(string) string
	// Logger receives what workflows, activities and Temporal's SDK have to say.
	Logger *slog.Logger
}

// Telemetry is one process's instruments. It is safe for concurrent use.
type Telemetry struct {
	*metrics
	// provider is not the global one, through which the artifact store's library would trace every chunk of every log.
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
	redact   func(string) string
	logger   *slog.Logger
}

// Start reads the OTEL_* variables. It exports spans only if they ask for that.
func Start(ctx context.Context, options Options) (*Telemetry, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { options.Logger.Warn("telemetry was lost", "error", err) }))
	exporter, err := exporterFromEnv(ctx)
	if err != nil {
		return nil, err
	}
	// The embedded Temporal server reads this too, and would export its own internals or refuse to start.
	if err := os.Unsetenv(exporterEnv); err != nil {
		return nil, err
	}
	process, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("drover"), semconv.ServiceVersion(options.Version)),
		resource.WithHost(), resource.WithProcessPID(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w; write key=value pairs between commas", err)
	}
	t := &Telemetry{redact: options.Redact, logger: options.Logger}
	if t.metrics, err = newMetrics(options.Version); err != nil {
		return nil, err
	}
	for _, repo := range options.Repos {
		t.expect(repo)
	}
	export := sdktrace.WithSampler(sdktrace.NeverSample())
	if exporter != nil {
		export = sdktrace.WithBatcher(exporter)
	}
	t.provider = sdktrace.NewTracerProvider(sdktrace.WithResource(process), sdktrace.WithIDGenerator(runIDs{}), export)
	t.tracer = t.provider.Tracer("github.com/drover/drover")
	return t, nil
}

const exporterEnv = "OTEL_TRACES_EXPORTER"

// exporterFromEnv returns nil if no export is wanted. The exporters read the rest of their variables themselves.
func exporterFromEnv(ctx context.Context) (sdktrace.SpanExporter, error) {
	kind := setting(exporterEnv)
	endpoint := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT"))
	switch {
	case setting("OTEL_SDK_DISABLED") == "true", kind == "none", kind == "" && endpoint == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("%s is %q; set it to otlp or none", exporterEnv, kind)
	case endpoint != "" && !strings.Contains(endpoint, "://"):
		// The exporters would take the host for a scheme, and lose every span.
		return nil, errors.New("the OTLP endpoint is not a URL; start OTEL_EXPORTER_OTLP_ENDPOINT with http:// or https://")
	}
	switch protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol is %q; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or grpc", protocol)
	}
}

// setting reads a variable whose letter case means nothing.
func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// Instrument makes a Temporal client, and every worker on it, report here.
func (t *Telemetry) Instrument(options temporalclient.Options) temporalclient.Options {
	options.Logger = log.NewStructuredLogger(slog.New(quieted{t.logger.Handler()}))
	options.MetricsHandler = t.sdk
	options.Interceptors = append(options.Interceptors, &interceptors{t: t})
	return options
}

// Stop sends the spans that are still held.
func (t *Telemetry) Stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return t.provider.Shutdown(ctx)
}
