package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/workers"
)

// usesExternalTemporal ignores a default profile that merely exists, since that may be for other work.
func usesExternalTemporal(cfg *config.Config) bool {
	return cmp.Or(cfg.Temporal.Address, os.Getenv("TEMPORAL_ADDRESS"), os.Getenv("TEMPORAL_PROFILE")) != ""
}

func (s *session) clientOptions(options temporalclient.Options) temporalclient.Options {
	options.Logger = log.NewStructuredLogger(s.logger)
	return options
}

func (s *session) openExternal(ctx context.Context) error {
	cfg := s.site.Config().Temporal
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return usagef("reading the TEMPORAL_* variables and profile: %w", err)
	}
	options.HostPort = cmp.Or(cfg.Address, options.HostPort)
	if cfg.Namespace != temporalclient.DefaultNamespace || options.Namespace == "" {
		options.Namespace = cfg.Namespace
	}
	if s.client.Temporal, err = temporalclient.DialContext(ctx, s.clientOptions(options)); err != nil {
		return fmt.Errorf("reaching Temporal at %s: %w; check temporal.address", options.HostPort, err)
	}
	if len(s.options.queues) > 0 {
		if err := s.registerSearchAttributes(ctx, options.Namespace); err != nil {
			return err
		}
	}
	served, err := s.served(ctx)
	if err != nil {
		return err
	}
	return s.startWorkers(ctx, served, served)
}

// served reports whether a daemon is polling the control queue.
func (s *session) served(ctx context.Context) (bool, error) {
	// Temporal lists a worker for minutes after it has gone, but a live one polls at least once a minute.
	const recently = 70 * time.Second
	queue, err := s.client.Temporal.DescribeTaskQueue(ctx, string(protocol.ControlQueue), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return false, fmt.Errorf("asking Temporal for its workers: %w", err)
	}
	for _, poller := range queue.GetPollers() {
		if !strings.HasPrefix(poller.GetIdentity(), workers.LookerIdentity) && time.Since(poller.GetLastAccessTime().AsTime()) < recently {
			return true, nil
		}
	}
	return false, nil
}

// registerSearchAttributes adds those that the namespace lacks, or says how a person can.
func (s *session) registerSearchAttributes(ctx context.Context, namespace string) error {
	missing := protocol.SearchAttributes()
	// A query tells whether one exists even where the operator API is closed, as on Temporal Cloud.
	maps.DeleteFunc(missing, func(name string, _ enumspb.IndexedValueType) bool { return s.client.CanSearchBy(ctx, name) })
	if len(missing) == 0 {
		return nil
	}
	_, err := s.client.Temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing})
	if _, raced := errors.AsType[*serviceerror.AlreadyExists](err); err == nil || raced {
		return s.client.AwaitSearchable(ctx, slices.Collect(maps.Keys(missing)))
	}
	command := "temporal operator search-attribute create --namespace " + namespace
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		command += fmt.Sprintf(" --name %s --type %s", name, missing[name])
	}
	return fmt.Errorf("registering drover's search attributes: %w; have an administrator run:\n  %s", err, command)
}
