package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/datadir"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/poll"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/telemetry"
	"github.com/drover/drover/workers"
)

// sessionOptions say what a command wants of this process.
type sessionOptions struct {
	command string
	// queues are those whose activities to run. With none, the command only looks.
	queues []protocol.Queue
	// only is the one issue to work on, and only if nothing else will. private names a task file's queues.
	only    pipeline.IssueID
	private string
}

// daemon reports whether the process is there to serve every issue.
func (o sessionOptions) daemon() bool { return len(o.queues) > 0 && o.only == (pipeline.IssueID{}) }

// session is a command's hold on the data directory, Temporal and any workers of its own.
type session struct {
	options sessionOptions
	site    *site.Site
	client  *client.Client
	pollers *poll.Pollers
	// logger is Temporal's. Only a daemon prints it: other commands show the same in an issue's status.
	logger    *slog.Logger
	telemetry *telemetry.Telemetry
	// namespace is the one in use, which a profile may have chosen.
	namespace string

	// host tells of the embedded server, whichever process ran it at the start. For an external one, it has only the addresses.
	host    datadir.HostInfo
	hosting *hosting

	// mu keeps a takeover from starting workers twice.
	mu      sync.Mutex
	workers *workers.Group

	background sync.WaitGroup
	cancel     context.CancelFunc
}

func openSession(ctx context.Context, cfg *config.Config, options sessionOptions) (*session, error) {
	workers.LimitCache()
	s := &session{options: options, namespace: cfg.Temporal.Namespace}
	var err error
	if s.site, err = site.Open(ctx, cfg); err != nil {
		return nil, err
	}
	if err := s.startTelemetry(ctx); err != nil {
		return nil, errors.Join(usageError{err}, s.site.Close())
	}
	s.client = &client.Client{}
	s.pollers = &poll.Pollers{Site: s.site, Client: s.client}
	ctx, s.cancel = context.WithCancel(ctx)
	if usesExternalTemporal(cfg) {
		err = s.openExternal(ctx)
	} else {
		err = s.openEmbedded(ctx)
	}
	if err == nil && options.daemon() && slices.Contains(options.queues, protocol.ControlQueue) {
		err = s.telemetry.Collect(workers.Gauges{Site: s.site, Client: s.client, Namespace: s.namespace})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// clientOptions adds what every connection to Temporal needs.
func (s *session) clientOptions(options temporalclient.Options) temporalclient.Options {
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, client.HeartbeatGrace())
	return s.telemetry.Instrument(options)
}

// startWorkers starts this process's workers, unless others will do all that the command needs.
func (s *session) startWorkers(ctx context.Context, othersRunWorkflows, othersRunActivities bool) (err error) {
	o := s.options
	switch {
	case s.workers != nil:
		return nil
	case len(o.queues) == 0 && othersRunWorkflows:
		return nil
	case o.only != (pipeline.IssueID{}) && o.private == "" && othersRunActivities:
		return nil
	}
	s.workers, err = workers.Start(ctx, workers.Options{
		Site: s.site, Client: s.client, Pollers: s.pollers, Queues: o.queues, Private: o.private, Only: o.only,
	})
	if err == nil && o.only != (pipeline.IssueID{}) && o.private == "" {
		s.background.Go(func() { _ = s.pollers.Run(ctx, o.only.Repo, o.only.Number) })
	}
	return err
}

// where names the Temporal that the session talks to, for messages.
func (s *session) where() string {
	if usesExternalTemporal(s.site.Config()) {
		return "this Temporal namespace"
	}
	return s.site.Dir.Root()
}

// close drains the workers before it lets go of Temporal.
func (s *session) close() {
	s.cancel()
	s.background.Wait()
	if s.workers != nil {
		s.workers.Stop()
	}
	if s.client.Temporal != nil {
		s.client.Temporal.Close()
	}
	if s.hosting != nil {
		s.hosting.stop()
	}
	if err := s.telemetry.Stop(); err != nil {
		slog.Warn("the last spans were not sent", "error", err)
	}
	if err := s.site.Close(); err != nil {
		slog.Warn("closing the artifact store", "error", err)
	}
}
