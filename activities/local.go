package activities

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// LeaseInput asks a grantor for a lease, or gives one back.
type LeaseInput struct {
	Grantor client.Keeper         `json:"grantor"`
	Request protocol.LeaseRequest `json:"request"`
}

// ReportInput is an issue's word to its repository.
type ReportInput struct {
	Repo   string          `json:"repo"`
	Report protocol.Report `json:"report"`
}

// Holders lists leases.
type Holders struct {
	Entries []lease.Entry `json:"entries,omitempty"`
	// UntoldUSD is what the agents of closed holders had spent, and those had no chance to report.
	UntoldUSD float64 `json:"untold_usd,omitempty"`
}

// RegisterLocal adds the activities by which workflows talk to each other. They
// need nothing but Temporal, so every worker that runs workflows has them.
func RegisterLocal(registry worker.ActivityRegistry, c *client.Client) {
	registry.RegisterActivityWithOptions(func(ctx context.Context, in LeaseInput) (pipeline.LeaseAnswered, error) {
		return c.Lease(ctx, in.Grantor, in.Request)
	}, activity.RegisterOptions{Name: Lease})
	registry.RegisterActivityWithOptions(func(ctx context.Context, in ReportInput) error {
		return c.Report(ctx, in.Repo, in.Report)
	}, activity.RegisterOptions{Name: Report})
	registry.RegisterActivityWithOptions(func(ctx context.Context, held Holders) (Holders, error) {
		return closedHolders(ctx, c, held)
	}, activity.RegisterOptions{Name: ClosedHolders})
	registry.RegisterActivityWithOptions(c.Learn, activity.RegisterOptions{Name: Learn})
}

func closedHolders(ctx context.Context, c *client.Client, held Holders) (Holders, error) {
	var closed Holders
	for _, entry := range held.Entries {
		over, heartbeats, err := c.Closed(ctx, entry)
		if err != nil {
			return Holders{}, err
		}
		if over {
			closed.Entries = append(closed.Entries, entry)
		}
		for _, heartbeat := range heartbeats {
			var progress Progress
			if err := converter.GetDefaultDataConverter().FromPayloads(heartbeat, &progress); err == nil {
				closed.UntoldUSD += progress.CostUSD
			}
		}
	}
	return closed, nil
}
