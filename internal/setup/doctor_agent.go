package setup

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/workbench"
)

// agent checks an agent's program and its login, by means that cost nothing.
func (e *repoExam) agent(ctx context.Context, configured config.Agent, on *ground) {
	name := "agent " + configured.Name
	login := name + " login"
	made, err := e.project.NewAgent(configured.Name)
	if err != nil {
		e.fail(login, err, "mend its entry under agents")
		e.skip("needs its login", name)
		return
	}
	needs := made.Needs()
	if configured.Kind == config.AgentCommand {
		if e.project.Sandbox.Image == "" && !onPath(needs.Program) {
			e.add(name, Failed, needs.Program+" is no program on this machine", "install it, or mend the agent's command")
		} else {
			e.skip("any run of a command agent may cost money", name)
		}
		return
	}
	works := false
	if on == nil {
		e.skip("needs the sandbox and the base", name)
	} else {
		version, err := on.ask(ctx, configured, needs, "--version")
		works = e.expect(name, err, version, "install it, or mend the agent's command")
	}
	switch {
	case configured.Auth == config.AuthKey:
		e.key(ctx, login, configured, needs.Model)
	case configured.Auth == config.AuthToken:
		e.skip(configured.KeyEnv+" is set; only a paid run would show that it is good", login)
	case !works:
		e.skip("needs its program", login)
	case configured.Kind == config.AgentClaude:
		_, err := on.ask(ctx, configured, needs, "auth", "status", "--text")
		e.expect(login, err, "signed in", "run `claude auth login`")
	default:
		_, err := on.ask(ctx, configured, needs, "login", "status")
		e.expect(login, err, "signed in", "run `codex login`")
	}
}

// ask runs the agent's program in its sandbox, with arguments that start no conversation.
func (g *ground) ask(ctx context.Context, configured config.Agent, needs agent.Needs, args ...string) (string, error) {
	bench, err := workbench.Open(ctx, g.clone, g.base, workbench.Options{Owner: "doctor", Cache: sandbox.CacheAgent, Needs: needs, Log: io.Discard})
	if err != nil {
		return "", err
	}
	defer bench.Close()
	spec := sandbox.Spec{
		Argv: slices.Concat([]string{needs.Program}, configured.Command[min(1, len(configured.Command)):], args),
		Env:  []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_SAFE_MODE=1"},
	}
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		if value := os.Getenv(name); value != "" && needs.RealHome {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	result, err := sandbox.Supervise(ctx, bench.Box, spec, sandbox.Watch{WallClock: 2 * time.Minute})
	said := workbench.Excerpt(result.Tail, 300)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("`%s` exited with status %d: %s", strings.Join(spec.Argv, " "), result.ExitCode, said)
	}
	return said[strings.LastIndex(said, "\n")+1:], err
}

// key asks for the list of models, which both vendors give free of charge.
func (e *repoExam) key(ctx context.Context, name string, configured config.Agent, model *sandbox.Model) {
	address, header := strings.TrimRight(model.BaseURL, "/"), http.Header{}
	if configured.Kind == config.AgentClaude {
		address += "/v1"
		header.Set("anthropic-version", "2023-06-01")
		header.Set(model.Header, model.Credential)
	} else {
		header.Set(model.Header, "Bearer "+model.Credential)
	}
	response, err := get(ctx, address+"/models", header)
	switch {
	case err != nil:
		e.fail(name, err, "check the network and the agent's base_url")
	case response.status == http.StatusOK:
		e.add(name, Passed, "the key in "+configured.KeyEnv+" is accepted; its credit was not checked", "")
	case response.status == http.StatusUnauthorized:
		e.add(name, Failed, model.BaseURL+" refuses the key", "put a valid key in "+configured.KeyEnv)
	default:
		e.skip(fmt.Sprintf("%s is set, but the list of models answered %d, which says nothing of the key", configured.KeyEnv, response.status), name)
	}
}
