package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/workers"
)

// usesExternalTemporal ignores a default profile that merely exists, since that may be for other work.
func usesExternalTemporal(cfg *config.Config) bool {
	return cmp.Or(cfg.Temporal.Address, os.Getenv("TEMPORAL_ADDRESS"), os.Getenv("TEMPORAL_PROFILE")) != ""
}

func (s *session) openExternal(ctx context.Context) error {
	cfg := s.site.Config()
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return usagef("reading the TEMPORAL_* variables and profile: %w", err)
	}
	options.HostPort = cmp.Or(cfg.Temporal.Address, options.HostPort, temporalclient.DefaultHostPort)
	if cfg.Temporal.Namespace != temporalclient.DefaultNamespace || options.Namespace == "" {
		options.Namespace = cfg.Temporal.Namespace
	}
	s.namespace = options.Namespace
	s.host.TemporalAddress, s.host.UIURL = options.HostPort, cfg.Temporal.UIURL
	if s.client.Temporal, err = temporalclient.DialContext(ctx, s.clientOptions(options)); err != nil {
		return unreachable(options, err)
	}
	served, err := s.served(ctx)
	if err != nil {
		return unreachable(options, err)
	}
	if len(s.options.queues) > 0 {
		if err := s.client.RegisterSearchAttributes(ctx, s.namespace); err != nil {
			return err
		}
	}
	if s.options.command == "worker" && cfg.Artifacts == "" {
		slog.Warn("workers with another data_dir cannot take up this one's work; set artifacts to an s3:// URL that all share")
	}
	return s.startWorkers(ctx, served, served)
}

// unreachable keeps the cause and the cure apart too, for the doctor.
func unreachable(options temporalclient.Options, err error) error {
	next := "check the address, and TEMPORAL_TLS, TEMPORAL_TLS_SERVER_CA_CERT_PATH and TEMPORAL_TLS_CLIENT_CERT_PATH or the profile"
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		next = "set temporal.namespace, or run `temporal operator namespace create --namespace " + options.Namespace + " --retention 30d`"
	} else if client.Forbidden(err) {
		next = "check TEMPORAL_API_KEY or the client certificate, and its rights in the namespace " + options.Namespace
	}
	failure := &pipeline.Failure{Cause: fmt.Sprintf("reaching Temporal at %s: %s", options.HostPort, strings.TrimSuffix(err.Error(), ".")), Cure: next}
	return fmt.Errorf("%w; %s", failure, next)
}

// served reports whether a daemon is polling the control queue.
func (s *session) served(ctx context.Context) (bool, error) {
	// Temporal lists a worker for minutes after it has gone, but a live one polls at least once a minute.
	const recently = 70 * time.Second
	queue, err := s.client.Temporal.DescribeTaskQueue(ctx, string(protocol.ControlQueue), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return false, err
	}
	for _, poller := range queue.GetPollers() {
		if !strings.HasPrefix(poller.GetIdentity(), workers.LookerIdentity) && time.Since(poller.GetLastAccessTime().AsTime()) < recently {
			return true, nil
		}
	}
	return false, nil
}
