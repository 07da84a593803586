package client

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/pipeline"
)

// OpenSince reports whether a run of the issue is open, or has been since a given time.
// It asks the workflow's own record, because visibility lags behind a continue-as-new.
func (c *Client) OpenSince(ctx context.Context, issue pipeline.IssueID, since time.Time) (bool, error) {
	described, err := c.Temporal.DescribeWorkflowExecution(ctx, issue.String(), "")
	if err = explain(issue.String(), err); errors.Is(err, ErrNoWorkflow) {
		return false, nil
	}
	closed := described.GetWorkflowExecutionInfo().GetCloseTime()
	return closed == nil || closed.AsTime().After(since), err
}
