package client

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/workflowservice/v1"
)

// CanSearchBy reports whether the namespace knows a search attribute.
func (c *Client) CanSearchBy(ctx context.Context, attribute string) bool {
	_, err := c.Temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: attribute + " IS NOT NULL", PageSize: 1})
	return err == nil
}

// AwaitSearchable waits for attributes that were just added to reach the server's caches.
func (c *Client) AwaitSearchable(ctx context.Context, attributes []string) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		for _, attribute := range attributes {
			if !c.CanSearchBy(ctx, attribute) {
				return struct{}{}, fmt.Errorf("the search attribute %s was added, but Temporal does not know it yet; start again in a minute", attribute)
			}
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(2*time.Minute))
	return err
}
