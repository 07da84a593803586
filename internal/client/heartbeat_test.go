package client

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestHeartbeatsMayFailUntilTemporalWouldGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := WithHeartbeatGrace(t.Context(), time.Minute)
		beatAfter := func(pause time.Duration, code codes.Code) error {
			time.Sleep(pause)
			return bearWithHeartbeats(ctx, workflowservice.WorkflowService_RecordActivityTaskHeartbeat_FullMethodName, nil, nil, nil,
				func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
					return status.Error(code, "")
				})
		}
		assert.NoError(t, beatAfter(50*time.Second, codes.OK))
		assert.NoError(t, beatAfter(50*time.Second, codes.Unavailable))
		assert.Error(t, beatAfter(0, codes.NotFound), "the activity is no longer this worker's")
		assert.Error(t, beatAfter(11*time.Second, codes.DeadlineExceeded))
	})
}
