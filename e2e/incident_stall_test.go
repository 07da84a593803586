package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestAnAgentWorksOnWhileTemporalStalls(t *testing.T) {
	t.Parallel()
	done := filepath.Join(t.TempDir(), "done")
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: fmt.Sprintf("until test -e '%s'; do sleep 0.2; done; echo built >work.txt", done)}, "")
	host := w.start("serve", "--queues", "control,gates")
	host.awaitOutput(" ready ")
	w.start("worker", "--queues", "agents")
	issue := file(w.repo, "Take your time", "")
	eventually(t, func() bool { return w.calls(issue, agent.Builder) > 0 }, func() string { return w.run("status", issue.id) })

	host.signal(syscall.SIGSTOP)
	time.Sleep(6 * time.Second)
	host.signal(syscall.SIGCONT)
	require.NoError(t, os.WriteFile(done, nil, 0o600))

	w.await(issue.id, pipeline.StageMerged)
	assert.Equal(t, 1, w.calls(issue, agent.Builder))
}
