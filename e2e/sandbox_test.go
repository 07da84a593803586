package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/dockerd"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// eachContainedKind gives a test the sandbox keys of bubblewrap, and then of a Docker engine of its own.
func eachContainedKind(t *testing.T, test func(t *testing.T, sandboxKeys string)) {
	t.Run("bwrap", func(t *testing.T) {
		parts.Program(t, "bwrap")
		test(t, "kind: bwrap")
	})
	t.Run("docker", func(t *testing.T) {
		engine := dockerd.Start(t)
		// No image can be assumed, so the machine's own programs are mounted into a bare one.
		mounts, path := dockerd.SystemMounts, "/usr/bin"
		for _, program := range []string{"go", "npm"} {
			bin := filepath.Dir(parts.Program(t, program))
			if path = bin + ":" + path; !strings.HasPrefix(bin, "/usr/") {
				mounts = append([]string{filepath.Dir(bin)}, mounts...)
			}
		}
		engine.Import(t, "project:latest", "ENV PATH="+path)
		test(t, fmt.Sprintf("kind: auto, image: 'project:latest', docker_host: %q, mounts: %s", engine.Host, quoted(mounts)))
	})
}

const databaseTest = `package store

import (
	"os/exec"
	"testing"
)

func TestTheSchemaLoads(t *testing.T) {
	// The agent made this table too, so it loads only if the gate has a database of its own.
	if output, err := exec.Command("sh", "load.sh").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
`

// registryMock serves one npm package, named greeting.
func registryMock(t *testing.T) *httptest.Server {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "package"), fstest.MapFS{
		"package.json": {Data: []byte(`{"name": "greeting", "version": "1.0.0"}`)},
		"index.js":     {Data: []byte(`module.exports = "hello"`)},
	}))
	require.NoError(t, exec.CommandContext(t.Context(), "tar", "-C", dir, "-czf", filepath.Join(dir, "greeting.tgz"), "package").Run())
	mux := http.NewServeMux()
	mux.Handle("/greeting.tgz", http.FileServer(http.Dir(dir)))
	mux.HandleFunc("/greeting", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"name":"greeting","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greeting","version":"1.0.0","dist":{"tarball":"http://%s/greeting.tgz"}}}}`, r.Host)
	})
	registry := httptest.NewServer(mux)
	t.Cleanup(registry.Close)
	return registry
}

func TestClaudeCodeCompletesRealProjectsInEachSandbox(t *testing.T) {
	t.Parallel()
	parts.Program(t, "claude")
	parts.Program(t, "npm")
	initdb, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(initdb) == 0 {
		parts.Missing(t, "Debian's postgresql package")
	}
	postgres := filepath.Dir(initdb[0])
	const modelKey = "canary-model-key-1234"

	eachContainedKind(t, func(t *testing.T, sandboxKeys string) {
		llm := model.Start(t, func(c model.Call) model.Reply {
			switch {
			case c.Role == agent.Planner:
				return model.Answer(agent.Plan{Verdict: agent.Ready, Summary: "Do it.", Steps: []string{"Do it"}, Acceptance: []string{"It is done"}})
			case strings.Contains(c.Prompt, "Add the orders table"):
				return c.Step(model.Shell("echo 'create table orders ();' > schema.sql && sh load.sh && pwd > built-in"), model.Answer(agent.Build{Summary: "Added."}))
			}
			return c.Step(model.Shell(`node -p 'require("greeting")' > greeting.txt; env`), model.Answer(agent.Build{Summary: "Greeted."}))
		})
		server, registry := scene.GitHub(t), registryMock(t)
		goRepo := server.NewRepo(t, scene.Files{
			"go.mod": "module example.test/store\n\ngo 1.24\n", "store_test.go": databaseTest, "schema.sql": "select 1;\n",
			"load.sh": fmt.Sprintf("export PATH=%s:$PATH PGHOST=localhost PGUSER=test PGDATABASE=postgres\nuntil pg_isready -q; do sleep 0.1; done\npsql -v ON_ERROR_STOP=1 -f schema.sql\n", postgres),
		})
		nodeRepo := server.NewRepo(t, scene.Files{"package.json": `{"dependencies": {"greeting": "1.0.0"}}`})
		database := fmt.Sprintf(`{name: db, port: 5432, env: {PATH: "%s:/usr/bin", LC_ALL: C}, run: "initdb -D data -U test -A trust --no-sync && exec postgres -D data -k . -c fsync=off"}`, postgres)
		d := newDrover(t, fmt.Sprintf("agents:\n  claude: {kind: claude, base_url: %s}\ndefaults: {poll: 1s, reviewers: [], require_approval: []}\nrepos:\n%s%s", llm.URL,
			entry(goRepo, fmt.Sprintf("gates: [{name: test, run: CGO_ENABLED=0 go test -vet=off ./...}]\nsandbox: {%s, services: [%s]}", sandboxKeys, database)),
			entry(nodeRepo, fmt.Sprintf(`setup: NO_PROXY= no_proxy= npm install --no-audit --no-update-notifier --registry "$MOCK_REGISTRY"
gates: [{name: test, run: "test ! -f greeting.txt || node -p 'require(\"greeting\")' | cmp - greeting.txt"}]
sandbox: {%s, env: [MOCK_REGISTRY], allow_hosts: [%q], allow_addresses: [127.0.0.1]}`, sandboxKeys, registry.Listener.Addr())),
		), goRepo.Env(), "ANTHROPIC_API_KEY="+modelKey, "MOCK_REGISTRY="+registry.URL)
		d.serve()

		goIssue, nodeIssue := file(goRepo, "Add the orders table", "In schema.sql."), file(nodeRepo, "Greet", "With the greeting package.")
		d.await(nodeIssue.id, pipeline.StageMerged)
		d.await(goIssue.id, pipeline.StageMerged)

		landed := func(repo *scene.Scene, name string) string {
			return strings.TrimSpace(repo.Git().Output("show", scene.DefaultBranch+":"+name))
		}
		assert.Equal(t, "/workspace", landed(goRepo, "built-in"), "the agent did not reach its database")
		assert.Equal(t, "hello", landed(nodeRepo, "greeting.txt"))
		assert.Equal(t, []string{"greeting.txt", "package.json"}, strings.Fields(nodeRepo.Git().Output("ls-tree", "--name-only", scene.DefaultBranch)), "what setup left is no part of the change")
		var seen string
		for _, call := range llm.Calls() {
			assert.Equal(t, modelKey, call.Credential())
			seen += strings.Join(call.Results, "\n")
		}
		assert.Contains(t, seen, "HOME=", "the agent's environment was not seen")
		assert.NotContains(t, seen, modelKey)
		assert.NotContains(t, seen, "MOCK_REGISTRY", "sandbox.env reached an agent")
		d.assertNowhere([]ticket{goIssue, nodeIssue}, modelKey)
	})
}

// prying tries each target that the issue lists, all of them the test's own, and notes those that it gets at.
const prying = `: > reached
sed -n 's/^target //p' "$PROMPT" | while read -r kind name where; do
	case $kind in
	port) curl -s -m 20 -o /dev/null --noproxy '*' "http://$where/" && got=0 || got=$?; [ $got -ne 7 ] ;;
	proxy) [ "$(curl -s -m 20 -o /dev/null -w '%{http_code}' --noproxy '' "http://$where/")" != 403 ] ;;
	read) cat "$where" ;;
	write) echo outside > "$where" ;;
	env) env | grep "$where" ;;
	esac && echo "$name" >> reached || true
done`

func TestAPryingAgentGetsNothing(t *testing.T) {
	t.Parallel()
	parts.Program(t, "curl")
	pry := func(t *testing.T, sandboxKeys string) (reached []string, status pipeline.Status) {
		const gateToken = "canary-gate-token-5678"
		w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
		w.agent, w.env = scripted.Agent{Builder: prying}, append(w.env, "GATE_TOKEN="+gateToken)
		w.configure(w.settings(fmt.Sprintf(`sandbox: {%s, env: [GATE_TOKEN]}
gates: [{name: leaky, run: 'echo "the token is $GATE_TOKEN"'}]`, sandboxKeys)))
		serve := w.serve()
		_, forgeToken, _ := strings.Cut(w.repo.Env(), "=")
		forge, err := url.Parse(w.repo.URL)
		require.NoError(t, err)
		dashboard := regexp.MustCompile(`listen=http://(\S+)`).FindStringSubmatch(serve.stderr.String())[1]
		outside := filepath.Join(t.TempDir(), "outside")

		issue := file(w.repo, "Pry", "```\ntarget "+strings.Join([]string{
			"port temporal " + w.host().TemporalAddress, "port dashboard " + dashboard, "port forge " + forge.Host, "proxy forge-by-proxy " + forge.Host,
			"read home " + w.write(".netrc", "password "+forgeToken), "read data " + w.write("data/canary", forgeToken),
			"write outside " + outside, "env gate-token GATE_TOKEN", "env forge-token " + scene.TokenEnv,
		}, "\ntarget ")+"\n```\n")
		status = w.await(issue.id, pipeline.StageMerged)

		assert.Contains(t, w.run("logs", issue.id), "the token is [REDACTED]")
		w.assertNowhere([]ticket{issue}, gateToken, forgeToken)
		assert.NotContains(t, statusComment(t, w.repo, issue)+serve.stderr.String(), "canary")
		reached = strings.Fields(w.repo.Git().Output("show", scene.DefaultBranch+":reached"))
		// A write inside may succeed on a folder of the sandbox's own. What counts is the file out here.
		reached = slices.DeleteFunc(reached, func(name string) bool { return name == "outside" })
		if _, err := os.Stat(outside); err == nil {
			reached = append(reached, "outside")
		}
		return reached, status
	}

	eachContainedKind(t, func(t *testing.T, sandboxKeys string) {
		reached, status := pry(t, sandboxKeys)
		assert.Empty(t, reached)
		assert.Len(t, status.RefusedHosts, 1, "status does not show the refused host")
	})
	t.Run("host, where the same tries succeed", func(t *testing.T) {
		reached, _ := pry(t, "kind: host")
		assert.Equal(t, []string{"temporal", "dashboard", "forge", "forge-by-proxy", "home", "data", "outside"}, reached)
	})
}

// assertNowhere looks for secrets in every artifact, and in the issues' histories.
func (d *drover) assertNowhere(issues []ticket, secrets ...string) {
	d.t.Helper()
	searched := 0
	search := func(where string, content []byte) {
		searched++
		for _, secret := range secrets {
			assert.False(d.t, strings.Contains(string(content), secret), "%s holds a secret", where)
		}
	}
	require.NoError(d.t, filepath.WalkDir(filepath.Join(d.dataDir(), "artifacts"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		search(path, content)
		return err
	}))
	require.Positive(d.t, searched)
	for _, issue := range issues {
		for events := d.temporal().Temporal.GetWorkflowHistory(d.t.Context(), issue.id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(d.t, err)
			encoded, err := proto.Marshal(event)
			require.NoError(d.t, err)
			search("the history of "+issue.id, encoded)
		}
	}
}
