package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/setup"
	"github.com/drover/drover/internal/testkit/cluster"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

const hostedNamespace = "acme.hosted"

func workBehindTLS(t *testing.T, server cluster.Temporal) {
	cli, front := parts.Program(t, "temporal"), cluster.StartFront(t, server)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
	shared := w.settings("") + fmt.Sprintf("artifacts: file://%s\n", t.TempDir())
	address, ca, key := "TEMPORAL_ADDRESS="+front.Address, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+front.CA, "TEMPORAL_API_KEY="+front.APIKey
	namespace := "TEMPORAL_NAMESPACE=" + hostedNamespace

	for name, wrong := range map[string]struct {
		env  []string
		says string
	}{
		"no TLS":            {[]string{address, namespace}, "TEMPORAL_TLS"},
		"unknown authority": {[]string{address, namespace, key}, "certificate signed by unknown authority"},
		"no credential":     {[]string{address, namespace, ca}, "check TEMPORAL_API_KEY or the client certificate"},
		"wrong key":         {[]string{address, namespace, ca, "TEMPORAL_API_KEY=last-years-key"}, "check TEMPORAL_API_KEY"},
		"wrong namespace":   {[]string{address, ca, key, "TEMPORAL_NAMESPACE=acme"}, "temporal operator namespace create --namespace acme"},
		"no such profile":   {[]string{"TEMPORAL_PROFILE=absent"}, "absent"},
	} {
		refused := newDrover(t, shared, wrong.env...).try("worker")
		assert.NotZero(t, refused.exit, name)
		assert.Contains(t, refused.stderr, wrong.says, name)
		assert.NotContains(t, refused.stderr, front.APIKey, name)
	}

	assertVerdict(t, doctorsReport(newDrover(t, shared, address, ca, key, "TEMPORAL_NAMESPACE=acme"))["temporal"], setup.Failed, "namespace create")

	line, cutLine := relay(t, front.Address)
	byKey := newDrover(t, shared+fmt.Sprintf(`temporal: {address: %q, namespace: %s, ui_url: "https://temporal.example.test/"}
listen: 0.0.0.0:0
dashboard_token_env: DASHBOARD_TOKEN
`, line, hostedNamespace), w.repo.Env(), ca, key, "DASHBOARD_TOKEN="+dashboardToken)
	// The repository has no label yet, so the doctor as a whole fails.
	checks := doctorsReport(byKey)
	assertVerdict(t, checks["temporal"], setup.Passed, "answers")
	assertVerdict(t, checks["dashboard"], setup.Passed, "DASHBOARD_TOKEN")
	refused := byKey.try("serve")
	require.Equal(t, 1, refused.exit)
	_, command, printed := strings.Cut(refused.stderr, "\n  temporal ")
	require.True(t, printed, refused.stderr)
	administrator := exec.CommandContext(t.Context(), cli, append(strings.Fields(command), "--address", server.Address)...)
	administrator.Env = []string{"HOME=" + t.TempDir()}
	said, err := administrator.CombinedOutput()
	require.NoError(t, err, "%s", said)

	profiles := w.write("temporal.toml", fmt.Sprintf(
		"[profile.team]\naddress = %q\nnamespace = %q\n[profile.team.tls]\nserver_ca_cert_path = %q\nclient_cert_path = %q\nclient_key_path = %q\n",
		front.Address, hostedNamespace, front.CA, front.ClientCert, front.ClientKey))
	byProfile := newDrover(t, shared, w.repo.Env(), "TEMPORAL_CONFIG_FILE="+profiles, "TEMPORAL_PROFILE=team")
	byCertificate := newDrover(t, shared, address, namespace, ca, "TEMPORAL_TLS_CLIENT_CERT_PATH="+front.ClientCert, "TEMPORAL_TLS_CLIENT_KEY_PATH="+front.ClientKey)
	serving := byKey.start("serve", "--queues", "control")
	serving.awaitOutput(" ready ")
	issue := file(w.repo, "Through the front", "")
	unserved := regexp.MustCompile(`drover_queue_backlog_age_seconds\{queue="drover-(agents|gates)"\} [1-9]`)
	eventually(t, func() bool { return unserved.MatchString(awaitMetrics(serving)) }, func() string { return awaitMetrics(serving) })

	// A worker takes up what has waited, and a person looks at it from a third machine.
	byProfile.start("worker", "--queues", "agents,gates").awaitOutput(" ready ")
	serving.awaitOutput(" state=merged ")
	assert.Equal(t, pipeline.StageMerged, decode[pipeline.Status](t, byCertificate.run("status", issue.id, "--json")).State)

	dashboard, page := readyURL(serving), protocol.IssuePath("issues", byKey.id(issue.id))
	code, _ := askDashboard(t, dashboard+page, "", "Host", "drover.example.test")
	assert.Equal(t, http.StatusUnauthorized, code)
	_, html := askDashboard(t, dashboard+page, "", "Host", "drover.example.test", "Authorization", "Bearer "+dashboardToken)
	assert.Contains(t, html, `href="https://temporal.example.test/namespaces/`+hostedNamespace+"/workflows/"+url.PathEscape(issue.id)+`"`)

	code, _ = askDashboard(t, dashboard+"/healthz", "")
	assert.Equal(t, http.StatusOK, code)
	cutLine()
	eventually(t, func() bool {
		code, _ = askDashboard(t, dashboard+"/healthz", "")
		return code == http.StatusServiceUnavailable
	}, func() string { return fmt.Sprint("/healthz to fail without Temporal, and it answers ", code) })
}

// relay passes connections on to an address, until it is cut.
func relay(t *testing.T, to string) (address string, cut func()) {
	ctx, cut := context.WithCancel(context.Background())
	t.Cleanup(cut)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	pass := func(from, to net.Conn) {
		context.AfterFunc(ctx, func() { _ = from.Close() })
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(ctx, "tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return listener.Addr().String(), cut
}
