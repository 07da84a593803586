package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"

	"github.com/drover/drover/internal/protocol"
)

// cacheLag is how long a server's caches may take to learn of a new search attribute.
const cacheLag = 12 * time.Second

// Forbidden reports whether Temporal refused a call for who made it.
func Forbidden(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if code := serviceerror.ToStatus(err).Code(); code == codes.Unauthenticated || code == codes.PermissionDenied {
			return true
		}
	}
	return false
}

// RegisterSearchAttributes adds those that the namespace lacks and waits until they work, or says how a person can add them.
func (c *Client) RegisterSearchAttributes(ctx context.Context, namespace string) error {
	missing := protocol.SearchAttributes()
	started, added := time.Now(), false
	// Workers that start together get in each other's way, so a failure is tried again.
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		maps.DeleteFunc(missing, func(name string, _ enumspb.IndexedValueType) bool { return c.canSearchBy(ctx, name) })
		if len(missing) == 0 {
			return none, nil
		}
		if !added {
			_, err = c.Temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing})
			added = err == nil
		}
		closed := Forbidden(err) || serviceerror.ToStatus(err).Code() == codes.Unimplemented
		switch {
		case added:
			return none, errors.New("they were added, but cannot be searched by")
		case closed && time.Since(started) > cacheLag: // until then, an administrator may just have added them
			return none, backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(90*time.Second))
	if err == nil {
		return nil
	}
	command := "temporal operator search-attribute create --namespace " + namespace
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		command += fmt.Sprintf(" --name %s --type %s", name, missing[name])
	}
	return fmt.Errorf("registering drover's search attributes: %w; add them on the namespace's page in Temporal Cloud, or have an administrator run:\n  %s", err, command)
}

// canSearchBy tells whether an attribute exists even where the operator API is closed, as on Temporal Cloud.
func (c *Client) canSearchBy(ctx context.Context, attribute string) bool {
	_, err := c.Temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: attribute + " IS NOT NULL", PageSize: 1})
	return err == nil
}
