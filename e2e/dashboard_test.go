package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

const (
	dashboardToken  = "made-up-dashboard-token"
	dashboardMarkup = `<img src=x> & </pre><script>1</script><marquee>"hi"</marquee>`
)

// browserTour is the input of testdata/dashboard.cjs.
type browserTour struct {
	Playwright string `json:"playwright"`
	Chromium   string `json:"chromium"`
	// Screenshots is a folder for pictures of each page, if any are wanted.
	Screenshots string `json:"screenshots"`
	// Latches is the folder in which the scripted agent waits for files.
	Latches     string `json:"latches"`
	URL         string `json:"url"`
	Token       string `json:"token"`
	Markup      string `json:"markup"`
	Guidance    string `json:"guidance"`
	Approved    string `json:"approved"`
	PullRequest string `json:"pullRequest"`
	Unblocked   string `json:"unblocked"`
	Steered     string `json:"steered"`
}

var readyAddress = regexp.MustCompile(` ready .*listen="?(http://[^\s"]+)`)

// readyURL is where a daemon said that it listens.
func readyURL(p *process) string {
	p.t.Helper()
	match := readyAddress.FindStringSubmatch(p.stderr.String())
	require.NotNil(p.t, match, p.stderr.String())
	return match[1]
}

func TestTheDashboardInABrowser(t *testing.T) {
	t.Parallel()
	node := parts.Program(t, "node")
	tour := browserTour{
		Playwright: parts.NodeModule(t, "playwright-core"), Chromium: parts.Program(t, "chromium"), Screenshots: os.Getenv("DROVER_TEST_SCREENSHOTS"),
		Latches: t.TempDir(), Token: dashboardToken, Markup: dashboardMarkup, Guidance: "Keep the old name as an alias.",
	}
	waitFor := func(latch string) string {
		return fmt.Sprintf("until [ -e '%s/%s' ]; do sleep 1; done", tour.Latches, latch)
	}
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{
		CostUSD: 0.25,
		Planner: fmt.Sprintf(`if prompt_has "Rename the flag"; then echo first thought; %s; echo second thought; %s; fi`, waitFor("second-thought"), waitFor("plan")),
		Builder: fmt.Sprintf(`if prompt_has "Upgrade the parser" && [ ! -e '%s/mended' ]; then echo "the licence server is down" >&2; exit 1; fi
echo "Resolves issue $ISSUE." >"issue-$ISSUE.txt"
if [ "$ISSUE" = 1 ]; then echo '%s' | tee page.html; fi`, tour.Latches, dashboardMarkup),
		Reviewer: fmt.Sprintf(`if [ "$ISSUE" = 1 ] && [ "$ROUND" = 1 ]; then object 'Explain %s' page.html; fi`, dashboardMarkup),
		Applier:  `echo "Mended as asked." >>page.html; fixed page.html "Mended as asked."`,
	}, "")
	w.env = append(w.env, "DASHBOARD_TOKEN="+dashboardToken)
	w.configure(w.settings("require_approval: [merge]\nlimits: {same_error: 1}\ngates: [{name: test, run: 'true'}]") +
		"dashboard_token_env: DASHBOARD_TOKEN\ntemporal: {listen: '127.0.0.1:0', ui_listen: '127.0.0.1:0'}\n")
	tour.Approved, tour.Unblocked, tour.Steered = file(w.repo, dashboardMarkup, "").id, file(w.repo, "Upgrade the parser", "").id, file(w.repo, "Rename the flag", "").id
	tour.URL = readyURL(w.serve())
	tour.PullRequest = w.await(tour.Approved, pipeline.StageAwaitingReview).PullRequestURL
	w.await(tour.Unblocked, pipeline.StageBlocked)

	said, err := exec.CommandContext(t.Context(), node, "testdata/dashboard.cjs", quoted(tour)).CombinedOutput()
	require.NoError(t, err, string(said))

	for issue, kind := range map[string]pipeline.DecisionKind{tour.Approved: pipeline.Approve, tour.Unblocked: pipeline.Unblock, tour.Steered: pipeline.Steer} {
		decisions := w.status(issue).Decisions
		require.Len(t, decisions, 1)
		assert.Equal(t, kind, decisions[0].Kind)
		assert.Equal(t, "Ada (dashboard)", decisions[0].By)
	}
	assert.Contains(t, w.run("logs", tour.Steered, "--prompt"), tour.Guidance)
}

// askDashboard sends a GET or, with a form, a POST. The headers are names and values.
func askDashboard(t *testing.T, address, form string, headers ...string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if form != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestTheDashboardWithoutAScript(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "require_approval: [gates]\ngates: [{name: test, run: 'true'}]")
	issue := file(w.repo, "Add a file", "")
	root := readyURL(w.serve())
	request := w.await(issue.id, pipeline.StageAwaitingApproval).Approval
	place := fmt.Sprintf("/%s/%d", w.repo.Name, issue.number)
	expect := func(status int, text, path, form string, headers ...string) {
		t.Helper()
		code, body := askDashboard(t, root+path, form, headers...)
		assert.Equal(t, status, code, path)
		assert.Contains(t, body, text)
	}

	expect(http.StatusOK, "ok", "/healthz", "", "Host", "drover.example.test")
	expect(http.StatusOK, "drover_", "/metrics", "")
	expect(http.StatusOK, "+Resolves issue 1.", "/diffs"+place, "")
	expect(http.StatusNotFound, "no such log", "/logs"+place+"?log=other", "")
	expect(http.StatusNotFound, "no run of "+w.repo.Name+"#99", "/issues/"+w.repo.Name+"/99", "")
	expect(http.StatusForbidden, "only to localhost", "/", "", "Host", "drover.example.test")
	expect(http.StatusForbidden, "other origins", "/issues"+place, "decision=approve:"+request.ID, "Origin", "https://example.test")
	expect(http.StatusConflict, "is not open", "/issues"+place, "decision=approve:00000000")
	expect(http.StatusConflict, ">my long note</textarea>", "/issues"+place, "decision=unblock&note=my+long+note")
	expect(http.StatusOK, "Rejected.", "/issues"+place, "decision=reject:"+request.ID)

	w.await(issue.id, pipeline.StageReviewRequired)
	expect(http.StatusConflict, "in dollars", "/issues"+place, "decision=retry&budget=lots")
	expect(http.StatusOK, "new rounds", "/issues"+place, "decision=retry&budget=$12.50")
	expect(http.StatusOK, "Cancelled.", "/issues"+place, "decision=cancel")
	decisions := w.await(issue.id, pipeline.StageCancelled).Decisions
	require.Len(t, decisions, 5, "the request from another origin must not have arrived")
	assert.InDelta(t, 12.5, decisions[3].BudgetUSD, 0)
	expect(http.StatusConflict, "has ended", "/issues"+place, "decision=steer&note=late")
}

func TestServeRefusesToOpenTheDashboardToANetwork(t *testing.T) {
	t.Parallel()
	for settings, cure := range map[string]string{
		"listen: 0.0.0.0:0\n":                              "set dashboard_token_env",
		"listen: ':0'\ndashboard_token_env: UNSET_TOKEN\n": "UNSET_TOKEN must hold",
	} {
		refused := newDrover(t, settings).try("serve")
		assert.Equal(t, 2, refused.exit)
		assert.Contains(t, refused.stderr, cure)
	}
}
