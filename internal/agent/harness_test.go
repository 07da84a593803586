package agent_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/claude"
	"github.com/drover/drover/internal/agent/codex"
	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/kinds"
	"github.com/drover/drover/internal/testkit/model"
	"github.com/drover/drover/internal/testkit/parts"
)

const madeUpKey = "sk-ant-made-up-for-tests"

// dollarPerCall makes each of the scripted model's replies cost $1.
var dollarPerCall = agent.Prices{Input: 500, CachedInput: 1250, Output: 5000}

var issue = agent.Issue{Number: 7, Title: "Greet", Body: "Write a greeting.<!-- hidden -->"}

// cliKind is an agent that talks to a model.
type cliKind struct {
	program string
	make    func(agent.Options) (agent.Agent, error)
}

var (
	claudeCode = cliKind{"claude", claude.New}
	codexCLI   = cliKind{"codex", codex.New}
)

func eachCLI(t *testing.T, test func(*testing.T, cliKind)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []cliKind{claudeCode, codexCLI} {
		t.Run(kind.program, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// against returns the real CLI, pointed at a scripted model with a made-up key.
func (k cliKind) against(t *testing.T, url string, options agent.Options) agent.Agent {
	t.Helper()
	parts.Program(t, k.program)
	options.Name, options.BaseURL, options.KeyEnv = k.program, url, "TEST_KEY"
	options.Getenv = func(name string) string { return map[string]string{"TEST_KEY": madeUpKey}[name] }
	a, err := k.make(options)
	require.NoError(t, err)
	return a
}

func (k cliKind) scripted(t *testing.T, script model.Script) (agent.Agent, *model.Server) {
	t.Helper()
	server := model.Start(t, script)
	return k.against(t, server.URL, agent.Options{Prices: dollarPerCall}), server
}

// worker is a sandbox with a workspace and a home of its own.
type worker struct {
	agent      agent.Agent
	box        sandbox.Sandbox
	layout     sandbox.Layout
	transcript bytes.Buffer
}

func newWorker(t *testing.T, a agent.Agent) *worker {
	return newWorkerIn(t, a, sandbox.Options{Kind: sandbox.Host})
}

func newWorkerIn(t *testing.T, a agent.Agent, options sandbox.Options) *worker {
	t.Helper()
	dir := t.TempDir()
	options.DataDir = dir
	kind, err := kinds.Select(t.Context(), options)
	require.NoError(t, err)
	w := &worker{agent: a, layout: a.Needs().Fit(sandbox.Layout{
		Workspace: filepath.Join(dir, "work space"), Home: filepath.Join(dir, "home"), Exchange: filepath.Join(dir, "exchange"),
	})}
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", "-q", w.layout.Workspace).Run())
	w.box, err = kind.Open(t.Context(), w.layout)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.box.Close()) })
	return w
}

func (w *worker) run(ctx context.Context, request agent.Request) (agent.Result, error) {
	request.Transcript = &w.transcript
	return agent.Run(ctx, w.agent, w.box, w.layout, request)
}

func (w *worker) mustRun(t *testing.T, request agent.Request) agent.Result {
	t.Helper()
	result, err := w.run(t.Context(), request)
	require.NoError(t, err, "transcript:\n%s", &w.transcript)
	return result
}

func (w *worker) mustFail(t *testing.T, request agent.Request, class agent.Class) (agent.Result, *agent.Failure) {
	t.Helper()
	result, err := w.run(t.Context(), request)
	var failure *agent.Failure
	require.ErrorAs(t, err, &failure, "transcript:\n%s", &w.transcript)
	require.Equal(t, class, failure.Class, "transcript:\n%s", &w.transcript)
	return result, failure
}

func (w *worker) file(name string) string { return filepath.Join(w.layout.Workspace, name) }

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}

// requestFor returns a request with the role's real prompts.
func requestFor(t *testing.T, role agent.Role) agent.Request {
	t.Helper()
	request := agent.Request{Role: role, Repo: "acme/api", Issue: issue, Round: 2, Attempt: 1, WallClock: 3 * time.Minute}
	if role == agent.Reviewer {
		request.Reviewer = "tests"
	}
	p, err := prompt.Render(prompt.Brief{Role: role, Reviewer: request.Reviewer, Repo: request.Repo, Issue: issue})
	require.NoError(t, err)
	request.Prompt, request.ResumePrompt = p.Full, p.Resumed
	return request
}

func export(t *testing.T, result agent.Result) *bytes.Buffer {
	t.Helper()
	var saved bytes.Buffer
	require.NoError(t, result.Conversation.Export(&saved))
	return &saved
}
