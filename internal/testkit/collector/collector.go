// Package collector is an OTLP trace collector for tests, over HTTP and gRPC on loopback.
package collector

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Span is one that was received. Ids are in hex.
type Span struct {
	Trace, ID, Parent, Name string
	Failed                  bool
	Error                   string
	// Attributes are the span's and its resource's, as text.
	Attributes map[string]string
}

// Collector keeps what it is sent.
type Collector struct {
	collectorpb.UnimplementedTraceServiceServer
	// URL is the value for OTEL_EXPORTER_OTLP_ENDPOINT, with either protocol.
	URL string

	mu    sync.Mutex
	spans []Span
}

// Start serves until the test ends.
func Start(t testing.TB) *Collector {
	c, mux, rpc := &Collector{}, http.NewServeMux(), grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(rpc, c)
	mux.Handle("POST /opentelemetry.proto.collector.trace.v1.TraceService/", rpc)
	mux.HandleFunc("POST /v1/traces", func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportTraceServiceRequest
		// A sender that is killed leaves half a body.
		if body, err := io.ReadAll(r.Body); err == nil && assert.NoError(t, proto.Unmarshal(body, &request)) {
			_, _ = c.Export(r.Context(), &request)
		}
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Export implements the OTLP trace service.
func (c *Collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, process := range request.GetResourceSpans() {
		for _, scope := range process.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, Span{
					Trace: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()), Parent: hex.EncodeToString(span.GetParentSpanId()),
					Name: span.GetName(), Failed: span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR, Error: span.GetStatus().GetMessage(),
					Attributes: asText(slices.Concat(process.GetResource().GetAttributes(), span.GetAttributes())),
				})
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func asText(attributes []*commonpb.KeyValue) map[string]string {
	texts := map[string]string{}
	for _, attribute := range attributes {
		switch value := attribute.GetValue().GetValue().(type) {
		case *commonpb.AnyValue_StringValue:
			texts[attribute.GetKey()] = value.StringValue
		case *commonpb.AnyValue_IntValue:
			texts[attribute.GetKey()] = fmt.Sprint(value.IntValue)
		case *commonpb.AnyValue_DoubleValue:
			texts[attribute.GetKey()] = fmt.Sprint(value.DoubleValue)
		default:
			texts[attribute.GetKey()] = attribute.GetValue().String()
		}
	}
	return texts
}

// Spans returns all that have come.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Named returns those with a name.
func (c *Collector) Named(name string) []Span {
	return slices.DeleteFunc(c.Spans(), func(span Span) bool { return span.Name != name })
}
