package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/datadir"
	"github.com/drover/drover/internal/embedded"
	"github.com/drover/drover/internal/protocol"
)

// hosting is this process's running of the embedded server.
type hosting struct {
	lock   *datadir.Host
	server *embedded.Server
}

func (h *hosting) stop() {
	if err := errors.Join(h.lock.Withdraw(), h.server.Stop(), h.lock.Release()); err != nil {
		slog.Warn("stopping the embedded Temporal", "error", err)
	}
}

// openEmbedded joins the process that runs Temporal on the data directory, or becomes it.
func (s *session) openEmbedded(ctx context.Context) error {
	lock, host, err := s.site.Dir.HostOrJoin(ctx)
	switch {
	case err != nil:
		return err
	case lock != nil:
		if err := s.startServer(ctx, lock, s.site.Config().Temporal.Listen); err != nil {
			return err
		}
	case host.AllWorkers && s.serves():
		return alreadyServed(s.site.Config(), host)
	default:
		s.host = host
	}
	// Lazily, since a host that is just leaving must not fail the command.
	s.namespace = s.host.Namespace
	options := s.clientOptions(temporalclient.Options{HostPort: s.host.TemporalAddress, Namespace: s.host.Namespace})
	options.ConnectionOptions.GrpcCompression = &temporalclient.GrpcCompressionNone{} // on loopback it only costs time
	if s.client.Temporal, err = temporalclient.NewLazyClient(options); err != nil {
		return err
	}
	if lock != nil {
		return s.startWorkers(ctx, false, false)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.background.Go(func() { s.takeOver(ctx) })
	return s.startWorkers(ctx, true, host.AllWorkers)
}

// currentHost tells of the process that runs Temporal on the data directory, if there is one. It creates no directory.
func currentHost(cfg *config.Config) (datadir.HostInfo, bool) {
	if _, err := os.Stat(cfg.DataDir); err != nil {
		return datadir.HostInfo{}, false
	}
	dir, err := datadir.Open(cfg.DataDir)
	if err != nil {
		return datadir.HostInfo{}, false
	}
	host, err := dir.CurrentHost()
	return host, err == nil
}

func alreadyServed(cfg *config.Config, host datadir.HostInfo) error {
	return fmt.Errorf("`drover %s` (pid %d) is already serving %s; stop it, or set another data_dir", host.Command, host.PID, cfg.DataDir)
}

// serves reports whether this process is the one that others may leave all work to.
func (s *session) serves() bool {
	return s.options.daemon() && s.options.command != "worker" && len(s.options.queues) == len(protocol.Queues())
}

// takeOver runs the server at the same address once its host has gone, so that this process's work goes on.
func (s *session) takeOver(ctx context.Context) {
	lock, err := s.site.Dir.WaitHost(ctx)
	if err == nil {
		err = s.startServer(ctx, lock, s.host.TemporalAddress)
	}
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		err = s.startWorkers(ctx, false, false)
	}
	if err != nil && ctx.Err() == nil {
		slog.Error("the process that ran Temporal has gone, and this one could not take over; run the command again", "error", err)
	}
}

func (s *session) startServer(ctx context.Context, lock *datadir.Host, listen string) error {
	cfg := s.site.Config().Temporal
	options := embedded.Options{
		DatabasePath: s.site.Dir.TemporalDB(), Listen: listen, Namespace: cfg.Namespace, Retention: cfg.Retention,
		SearchAttributes: protocol.SearchAttributes(), Logger: s.logger,
	}
	if len(s.options.queues) > 0 {
		options.UIListen = cfg.UIListen
	}
	server, err := embedded.Start(ctx, options)
	if errors.Is(err, embedded.ErrPortBusy) && !s.serves() && s.client.Temporal == nil {
		// Other drover processes find the port through the data directory, so any will do.
		options.Listen, options.UIListen = "127.0.0.1:0", ""
		server, err = embedded.Start(ctx, options)
	}
	if err != nil {
		return errors.Join(err, lock.Release())
	}
	s.hosting = &hosting{lock: lock, server: server}
	host := datadir.HostInfo{Command: s.options.command, TemporalAddress: server.Address, Namespace: cfg.Namespace, UIURL: server.UIURL, AllWorkers: s.serves()}
	if s.client.Temporal == nil {
		s.host = host
	}
	return lock.Publish(host)
}
