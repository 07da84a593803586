package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestTheTemporalCLIAloneDrivesAnIssue(t *testing.T) {
	t.Parallel()
	program := parts.Program(t, "temporal")
	once := filepath.Join(t.TempDir(), "failed")
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: `[ -f ` + once + ` ] || { touch ` + once + `; echo out of widgets; exit 1; }; date > made`}, "")
	w.configure(w.settings("non_retryable: [widgets]") + "temporal: {listen: '127.0.0.1:0', ui_listen: '127.0.0.1:0'}\n")
	serve := w.serve()
	temporal := func(args ...string) string {
		command := exec.CommandContext(t.Context(), program, append([]string{"workflow"}, args...)...)
		command.Env = []string{"HOME=" + w.dir, "TEMPORAL_ADDRESS=" + w.host().TemporalAddress}
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	number := w.repo.OpenIssue(scene.Maintainer, "Started by hand", "It has no label.")
	id := fmt.Sprintf("%s#%d", w.repo.Name, number)

	temporal("start", "--type", "Issue", "--task-queue", "drover-control", "-w", id, "--input", fmt.Sprintf(`{"repo":%q,"number":%d}`, w.repo.Name, number))
	w.await(id, pipeline.StageBlocked)
	require.Zero(t, serve.stop())
	w.serve()

	assert.Contains(t, temporal("query", "-w", id, "--type", "status"), `"state":"blocked"`)
	listed := ""
	eventually(t, func() bool {
		listed = temporal("list", "--query", `DroverState="blocked" AND DroverSignature STARTS_WITH "build/non_retryable" AND DroverCostUSD < 1`)
		return strings.Contains(listed, id)
	}, func() string { return listed })
	metadata := temporal("metadata", "-w", id)
	assert.Contains(t, metadata, "out of widgets", "the current details lack the reason")
	assert.Contains(t, metadata, "drover unblock", "the current details lack the next step")

	temporal("signal", "-w", id, "--name", "unblock")
	w.await(id, pipeline.StageMerged)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.host().UIURL+"/api/v1/namespaces/default/workflows", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), id, "the Web UI does not list the run")
}
