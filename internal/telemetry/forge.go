package telemetry

import (
	"cmp"
	"net/http"
	"strconv"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Transport counts a repository's forge calls, notes its quota, and traces the calls that are made for a run.
func (t *Telemetry) Transport(repo string) http.RoundTripper { return &forgeTransport{t, repo} }

type forgeTransport struct {
	*Telemetry
	repo string
}

func (f *forgeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var span trace.Span = noop.Span{}
	if s, ok := scopeOf(request.Context()); ok {
		_, span = s.span(request.Context(), "forge "+request.Method, trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(semconv.HTTPRequestMethodKey.String(request.Method), semconv.ServerAddress(request.URL.Hostname())))
		// Not the whole URL, since the query of a CI log's address is its credential.
		s.setText(span, semconv.URLPathKey, request.URL.Path)
	}
	defer span.End()

	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		f.fail(span, "unreachable", err.Error())
		f.forgeRequests.WithLabelValues(f.repo, "unreachable").Inc()
		return nil, err
	}
	code := strconv.Itoa(response.StatusCode)
	span.SetAttributes(semconv.HTTPResponseStatusCode(response.StatusCode))
	if response.StatusCode >= http.StatusBadRequest {
		f.fail(span, code, "")
	}
	f.forgeRequests.WithLabelValues(f.repo, code).Inc()
	f.noteQuota(response.Header)
	return response, nil
}

func (f *forgeTransport) noteQuota(header http.Header) {
	remaining, remainingErr := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	limit, limitErr := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	if remainingErr != nil || limitErr != nil {
		return
	}
	resource := cmp.Or(header.Get("X-RateLimit-Resource"), "core")
	// A name that is not UTF-8 is refused, and is no quota of a real forge.
	if gauge, err := f.quotaRemaining.GetMetricWithLabelValues(f.repo, resource); err == nil {
		gauge.Set(float64(remaining))
		f.quotaLimit.WithLabelValues(f.repo, resource).Set(float64(limit))
	}
}
