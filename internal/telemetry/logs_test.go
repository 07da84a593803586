package telemetry

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/redact"
)

func TestLogs(t *testing.T) {
	ctx := context.WithValue(t.Context(), scopeKey{}, scope{run: run{issue, "run"}})
	for format, want := range map[string]string{
		"":     ` WARN it broke issue=acme/api#42 trace_id=` + TraceID("run") + ` key=[REDACTED]` + "\n",
		"JSON": `"msg":"it broke","issue":"acme/api#42","trace_id":"` + TraceID("run") + `","key":"[REDACTED]"}` + "\n",
	} {
		t.Setenv(formatEnv, format)
		t.Setenv(levelEnv, "")
		var out bytes.Buffer
		require.NoError(t, SetUpLogs(&out, redact.New(secret).String))

		slog.WarnContext(ctx, "it broke", "issue", issue.String(), "key", secret)
		sdk := slog.New(quieted{slog.Default().Handler()}).With("Namespace", "default")
		sdk.Info("Started Worker")
		sdk.Error("Activity error.")
		sdk.Warn("Failed to poll for task.")

		assert.Contains(t, out.String(), want)
		assert.Contains(t, out.String(), "temporal: Failed to poll for task.")
		assert.Equal(t, 2, strings.Count(out.String(), "\n"), out.String())
	}
	t.Setenv(levelEnv, "loud")
	assert.ErrorContains(t, SetUpLogs(nil, nil), "debug, info, warn or error")
}
