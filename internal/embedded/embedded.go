// Package embedded runs a Temporal server and its Web UI inside this process,
// on SQLite and loopback ports. It is slow to link: import it only from the
// command and from end-to-end tests.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// Options configure the server. DatabasePath and Listen are required.
type Options struct {
	// DatabasePath is the SQLite file, created if missing. The caller makes
	// sure that only one server uses it at a time.
	DatabasePath string
	// Listen is a loopback host:port. Port 0 picks a free one.
	Listen string
	// UIListen is the same for the Web UI. Empty runs none.
	UIListen string
	// Namespace is created if missing. Empty means "default".
	Namespace string
	// Retention is how long closed workflows are kept. Zero means 90 days.
	Retention time.Duration
	// SearchAttributes are added to the namespace if missing.
	SearchAttributes map[string]enumspb.IndexedValueType
	// Logger hears of the server's errors. Nil discards them.
	Logger *slog.Logger
}

// Server is a running Temporal server.
type Server struct {
	// Address is the host:port for Temporal clients.
	Address string
	// UIURL is the Web UI's root, with no trailing slash, or empty if there is none.
	UIURL string

	temporal temporal.Server
	ui       *http.Server
	log      *logger
	stopping context.Context
	endPolls context.CancelFunc
	stop     func() error
}

const readyTimeout = time.Minute

// Start returns once the server takes calls, with the namespace and its search
// attributes usable. ctx bounds the start alone; the server runs until Stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	opts.Namespace = cmp.Or(opts.Namespace, "default")
	opts.Retention = cmp.Or(opts.Retention, 90*24*time.Hour)
	s := &Server{log: &logger{out: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))}}
	s.stopping, s.endPolls = context.WithCancel(context.Background())
	s.stop = sync.OnceValue(s.shutDown)
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the embedded Temporal server: %w", err), s.Stop())
	}
	s.log.serving.Store(true)
	return s, nil
}

// Stop ends the server and the Web UI. Stop workers first. Later calls do nothing.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) start(ctx context.Context, opts Options) error {
	addresses, err := reserveAddresses(ctx, opts.Listen)
	if err != nil {
		return err
	}
	s.Address = addresses.frontend().String()
	if opts.UIListen != "" {
		if err := s.serveUI(ctx, opts); err != nil {
			return err
		}
	}
	database, err := prepareDatabase(ctx, opts)
	if err != nil {
		return fmt.Errorf("preparing %s: %w", opts.DatabasePath, err)
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(database, addresses)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(addresses.staticHosts()),
		temporal.WithDynamicConfigClient(dynamicConfig()),
		temporal.WithLogger(s.log),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
		temporal.WithChainedFrontendGrpcInterceptors(s.endPollOnStop),
	)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	s.temporal = server
	return awaitReady(ctx, s.Address, opts.Namespace)
}

func (s *Server) shutDown() error {
	s.log.serving.Store(false)
	s.endPolls()
	var errs []error
	if s.ui != nil {
		errs = append(errs, s.ui.Close())
	}
	if s.temporal != nil {
		errs = append(errs, s.temporal.Stop())
	}
	return errors.Join(errs...)
}

// endPollOnStop ends long polls when the server stops. Otherwise any client
// that is still connected makes each service wait out its drain time.
func (s *Server) endPollOnStop(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if !strings.Contains(info.FullMethod, "/Poll") && !strings.HasSuffix(info.FullMethod, "/GetWorkflowExecutionHistory") {
		return handle(ctx, request)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	response, err := handle(ctx, request)
	if err != nil && s.stopping.Err() != nil {
		// Clients retry this code, so a guest carries on with the next host.
		return nil, status.Error(codes.Unavailable, "the server is stopping")
	}
	return response, err
}

// awaitReady asks for a workflow that doesn't exist: "not found" can only come
// from a history service that owns its shard.
func awaitReady(ctx context.Context, address, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	request := &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: namespace,
		Execution: &commonpb.WorkflowExecution{WorkflowId: "readiness probe"},
	}
	for {
		_, err := workflowservice.NewWorkflowServiceClient(conn).DescribeWorkflowExecution(ctx, request, grpc.WaitForReady(true))
		if err == nil || status.Code(err) == codes.NotFound {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for it to be ready: %w (last answer: %w)", ctx.Err(), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
