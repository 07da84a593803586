package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/setup"
	"github.com/drover/drover/internal/testkit/gitrepo"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
)

// doctorsReport runs `drover doctor` where some check must fail, and returns its checks by name.
func doctorsReport(d *drover, args ...string) map[string]setup.Check {
	d.t.Helper()
	ran := d.try(append([]string{"doctor", "--json"}, args...)...)
	require.Equal(d.t, 1, ran.exit, ran.stdout+ran.stderr)
	checks := map[string]setup.Check{}
	for _, check := range decode[struct{ Checks []setup.Check }](d.t, ran.stdout).Checks {
		checks[check.Name] = check
		if check.Verdict == setup.Failed || check.Verdict == setup.Warned {
			assert.NotEmpty(d.t, check.Cure, check.Name)
		}
	}
	return checks
}

func assertVerdict(t *testing.T, check setup.Check, verdict setup.Verdict, text string) {
	t.Helper()
	assert.Equal(t, verdict, check.Verdict, "%+v", check)
	assert.Contains(t, check.Found+"\n"+check.Cure, text)
}

// standingIn returns a drover that has no config yet, in a checkout. Its Docker socket leads nowhere.
func standingIn(t *testing.T, dir string) *drover {
	home := t.TempDir()
	return &drover{t: t, dir: dir, env: append(toolchainEnv(t), "HOME="+home, "DOCKER_HOST=unix://"+home+"/none.sock")}
}

func TestInitReadsAGiteaCheckout(t *testing.T) {
	t.Parallel()
	repo := scene.Gitea(t).NewRepo(t, scene.Files{"go.mod": "module example.test/shop\n", ".gitea/workflows/ci.yml": "on: push\n"})
	clone := gitrepo.At(t, t.TempDir())
	clone.Git("clone", strings.Replace(repo.URL, "://", "://"+scene.Bot+":"+repo.Token(scene.Bot)+"@", 1)+".git", ".")
	d := standingIn(t, clone.Dir)

	said := d.run("init", "--sandbox", "host")
	assert.Contains(t, said, "set GITEA_TOKEN")
	assert.Contains(t, said, ".gitea/workflows/ci.yml")
	assert.NotContains(t, clone.Read("drover.yaml")+said, repo.Token(scene.Bot))
	cfg, err := config.Load(clone.Path("drover.yaml"))
	require.NoError(t, err)
	written := cfg.Repos[0]
	assert.Equal(t, []string{repo.Name, repo.URL, "gitea", scene.DefaultBranch, "go test ./..."},
		[]string{written.Name, written.URL, string(written.Forge), written.Base, written.Gates[1].Run})

	// With no model key, the doctor has nothing to ask a vendor.
	d.env = append(d.env, "GITEA_TOKEN="+repo.Token(scene.Bot))
	checks := doctorsReport(d, "--skip-gates")
	assertVerdict(t, checks["token"], setup.Passed, scene.Bot)
	assertVerdict(t, checks["trust"], setup.Failed, "trusted_users")
	assertVerdict(t, checks["label"], setup.Failed, repo.URL+"/labels")
	assertVerdict(t, checks["gates"], setup.Unchecked, "as asked")
	file(repo, "An issue with the label", "")
	assertVerdict(t, doctorsReport(d, "--skip-gates")["label"], setup.Passed, "drover")
}

func TestInitFindsASandboxAndKeepsAFile(t *testing.T) {
	t.Parallel()
	parts.Program(t, "bwrap")
	parts.Program(t, "make")
	repo := gitrepo.New(t, gitrepo.Files{"Makefile": "test:\n\ttest -f sub/file\n", "sub/file": ""})
	d := standingIn(t, repo.Path("sub"))
	proposal := decode[setup.Proposal](t, d.run("init", "--json"))
	assert.Equal(t, config.ForgeLocal, proposal.Forge)
	assert.EqualValues(t, "bwrap", proposal.Sandbox)
	checks := doctorsReport(d)
	assertVerdict(t, checks["sandbox"], setup.Passed, "bwrap")
	assertVerdict(t, checks["gate test"], setup.Passed, "make test")
	assertVerdict(t, checks["agent "+proposal.Agent+" login"], setup.Failed, "_API_KEY is not set")

	d.write("drover.yaml", "# mine\n")
	refused := d.try("init", "--sandbox", "host")
	assert.Equal(t, 2, refused.exit)
	assert.Contains(t, refused.stderr, "--force")
	assert.Contains(t, d.try("init", "--force", "--sandbox", "jail").stderr, "nothing was written")
	assert.Equal(t, "# mine\n", repo.Read("sub/drover.yaml"))
	d.run("init", "--force", "--sandbox", "host")
	assert.Contains(t, repo.Read("sub/drover.yaml"), "contains nothing")

	outside := standingIn(t, t.TempDir()).try("init")
	assert.Equal(t, 2, outside.exit)
	assert.Contains(t, outside.stderr, "no git checkout")
}

func TestDoctorGivesEachFailureItsCure(t *testing.T) {
	t.Parallel()
	const goodKey = "made-up-model-key"
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "GET /v1/models", r.Method+" "+r.URL.Path, "anything else may cost money")
		if r.Header.Get("x-api-key") != goodKey && r.Header.Get("Authorization") != "Bearer "+goodKey {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(vendor.Close)
	calls := filepath.Join(t.TempDir(), "calls")
	program := quoted([]string{"sh", "-c", `echo "$*" >>'` + calls + `'; [ "$1" = --version ] && echo 9.9.9`, "agent"})
	repo := scene.GitHub(t).NewRepo(t, scene.Files{"README.md": "A sample.\n"})
	agents := fmt.Sprintf(`agents:
  claude: {command: %[1]s, base_url: %[2]s}
  codex: {command: %[1]s, base_url: %[2]s/v1}
  signed-out: {kind: claude, command: %[1]s, auth: login}
  mine: {command: %[1]s}
  absent: {command: [no-such-agent]}
defaults: {sandbox: {kind: host}}
repos:
`, program, vendor.URL)
	d := newDrover(t, agents+entry(repo, `
roles: {planner: signed-out, applier: absent, architect: codex, builder: mine}
gates: [{name: red, run: 'echo 2 tests failed; exit 1'}, {name: lost, run: no-such-linter}, {name: later, run: 'true'}]`),
		scene.TokenEnv+"="+repo.Token(scene.Outsider), "ANTHROPIC_API_KEY=made-up-stale-key", "OPENAI_API_KEY="+goodKey)

	checks := doctorsReport(d)
	assertVerdict(t, checks["token"], setup.Failed, "write access")
	assertVerdict(t, checks["label"], setup.Failed, "create it")
	assertVerdict(t, checks["protection"], setup.Warned, "up to date")
	assertVerdict(t, checks["sandbox"], setup.Warned, "contains nothing")
	assertVerdict(t, checks["agent claude"], setup.Passed, "9.9.9")
	assertVerdict(t, checks["agent claude login"], setup.Failed, "ANTHROPIC_API_KEY")
	assertVerdict(t, checks["agent codex login"], setup.Passed, "accepted")
	assertVerdict(t, checks["agent signed-out login"], setup.Failed, "claude auth login")
	assertVerdict(t, checks["agent mine"], setup.Unchecked, "may cost money")
	assertVerdict(t, checks["agent absent"], setup.Failed, "no-such-agent")
	assertVerdict(t, checks["gate red"], setup.Failed, "2 tests failed")
	assertVerdict(t, checks["gate lost"], setup.Failed, "no-such-linter")
	assertVerdict(t, checks["gate later"], setup.Unchecked, "earlier gate")
	made, err := os.ReadFile(calls)
	require.NoError(t, err)
	assert.Equal(t, "--version\n--version\n--version\nauth status --text\n", string(made))

	d.configure(agents + entry(repo, "gates: [{name: test, run: test -f README.md}]"))
	d.env = append(d.env, scene.TokenEnv+"=")
	checks = doctorsReport(d)
	assertVerdict(t, checks["repository"], setup.Failed, scene.TokenEnv+" is not set")
	assertVerdict(t, checks["label"], setup.Unchecked, "needs the repository")
	assertVerdict(t, checks["gates"], setup.Unchecked, "needs the sandbox and the base")

	d.env = append(d.env, repo.Env(), "ANTHROPIC_API_KEY="+goodKey)
	file(repo, "An issue with the label", "")
	repo.Protect(forge.Protection{RequiredChecks: []string{"build"}, RequiredApprovals: 1})
	said := d.run("doctor")
	assert.Contains(t, said, "requires 1 approving review, checks (build)")
	assert.Contains(t, said, " 0 failed")
}

func TestTheSchemaCommandPrintsTheSchema(t *testing.T) {
	t.Parallel()
	schema, err := config.Schema()
	require.NoError(t, err)
	assert.JSONEq(t, string(schema), standingIn(t, t.TempDir()).run("schema"))
}
