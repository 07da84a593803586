package client

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type graceKey struct{}

// grace is how long an activity's heartbeats may fail, and when one last got through.
type grace struct {
	limit time.Duration
	heard atomic.Pointer[time.Time]
}

// WithHeartbeatGrace lets the heartbeats that are sent under a context fail for so long. The SDK would
// cancel an activity at the first that takes longer than the gap between two, which is seconds.
func WithHeartbeatGrace(ctx context.Context, limit time.Duration) context.Context {
	g := &grace{limit: limit}
	g.heard.Store(new(time.Now()))
	return context.WithValue(ctx, graceKey{}, g)
}

// HeartbeatGrace is the dial option that WithHeartbeatGrace needs.
func HeartbeatGrace() grpc.DialOption { return grpc.WithChainUnaryInterceptor(bearWithHeartbeats) }

func bearWithHeartbeats(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	g, ok := ctx.Value(graceKey{}).(*grace)
	if !ok || method != workflowservice.WorkflowService_RecordActivityTaskHeartbeat_FullMethodName {
		return err
	}
	switch status.Code(err) {
	case codes.OK:
		g.heard.Store(new(time.Now()))
	case codes.DeadlineExceeded, codes.Canceled, codes.Unavailable, codes.ResourceExhausted:
		// Past the limit Temporal gives the step to another worker, so this one must stop.
		if time.Since(*g.heard.Load()) < g.limit {
			return nil
		}
	}
	return err
}
