package e2e

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/datadir"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

// temporalAccess lets a test watch an issue without starting a process for each look.
type temporalAccess struct {
	// external is the address of a Temporal that the data directory does not host.
	external string
	dialled  string
	client   *client.Client
}

// host tells of the process that runs the embedded Temporal, waiting for there to be one.
func (d *drover) host() datadir.HostInfo {
	d.t.Helper()
	dir, err := datadir.Open(d.dataDir())
	require.NoError(d.t, err)
	var host datadir.HostInfo
	eventually(d.t, func() bool {
		host, err = dir.CurrentHost()
		return err == nil
	}, func() string { return err.Error() })
	return host
}

// temporal returns a client of whichever process hosts Temporal now.
func (d *drover) temporal() *client.Client {
	d.t.Helper()
	address := d.external
	if address == "" {
		address = d.host().TemporalAddress
	}
	if address != d.dialled {
		c, err := temporalclient.NewLazyClient(temporalclient.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		require.NoError(d.t, err)
		d.t.Cleanup(c.Close)
		d.dialled, d.client = address, &client.Client{Temporal: c}
	}
	return d.client
}

func (d *drover) id(issue string) pipeline.IssueID {
	d.t.Helper()
	id, err := protocol.ParseIssueID(issue)
	require.NoError(d.t, err)
	return id
}

// awaitStatus waits until an issue's status meets a condition. It gives up at once if the issue ends without doing so.
func (d *drover) awaitStatus(issue string, condition func(pipeline.Status) bool) pipeline.Status {
	d.t.Helper()
	var status pipeline.Status
	var err error
	eventually(d.t, func() bool {
		ctx, cancel := context.WithTimeout(d.t.Context(), 20*time.Second)
		defer cancel()
		status, err = d.temporal().Status(ctx, d.id(issue))
		return err == nil && (condition(status) || status.State.Ended())
	}, func() string {
		if err != nil {
			return err.Error()
		}
		return "\n" + render.Status(status)
	})
	require.True(d.t, condition(status), "the issue has ended:\n%s", render.Status(status))
	return status
}

// await waits for one of the states. It gives up at once if the issue stops or ends in another.
func (d *drover) await(issue string, states ...pipeline.Stage) pipeline.Status {
	d.t.Helper()
	status := d.awaitStatus(issue, func(s pipeline.Status) bool {
		return slices.Contains(states, s.State) || s.State.Stopped() || s.State.Ended()
	})
	require.Contains(d.t, states, status.State, render.Status(status))
	if status.State.Ended() {
		require.NoError(d.t, d.temporal().AwaitClose(d.t.Context(), d.id(issue)))
	}
	return status
}

func (d *drover) status(issue string) pipeline.Status {
	d.t.Helper()
	return d.awaitStatus(issue, func(pipeline.Status) bool { return true })
}
