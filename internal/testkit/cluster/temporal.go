package cluster

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Temporal is a server on PostgreSQL.
type Temporal struct{ Address string }

// StartTemporal builds and starts a server with a dynamic config file. Its namespaces have no search attributes.
func StartTemporal(t *testing.T, dynamicConfig string, namespaces ...string) Temporal {
	t.Helper()
	postgres := startPostgres(t, "temporal", "temporal_visibility")
	program := filepath.Join(t.TempDir(), "temporal-server")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "github.com/drover/drover/internal/testkit/cluster/server")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	run(t, build)

	command := exec.CommandContext(t.Context(), program)
	command.Env = []string{
		"DB=postgres12", "POSTGRES_SEEDS=127.0.0.1", "DB_PORT=" + postgres, "POSTGRES_USER=" + postgresUser, "SQL_MAX_CONNS=10",
		"BIND_ON_IP=127.0.0.1", "DYNAMIC_CONFIG_FILE_PATH=" + dynamicConfig, "LOG_LEVEL=error",
	}
	listeners := []string{
		"FRONTEND_GRPC", "FRONTEND_HTTP", "FRONTEND_MEMBERSHIP", "HISTORY_GRPC", "HISTORY_MEMBERSHIP",
		"MATCHING_GRPC", "MATCHING_MEMBERSHIP", "WORKER_GRPC", "WORKER_MEMBERSHIP",
	}
	ports := freePorts(t, len(listeners))
	for i, listener := range listeners {
		command.Env = append(command.Env, listener+"_PORT="+ports[i])
	}
	server, await := Temporal{Address: "127.0.0.1:" + ports[0]}, daemon(t, command)

	c, err := temporalclient.NewLazyClient(temporalclient.Options{HostPort: server.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	defer c.Close()
	for _, namespace := range namespaces {
		await(func() error {
			_, err := c.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
				Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
			})
			return err
		})
		await(func() error {
			_, err := c.WorkflowService().ListWorkflowExecutions(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Namespace: namespace})
			return err
		})
	}
	return server
}
