// Package setup gets an operator going: it proposes a configuration from a checkout, and checks one against the world.
package setup

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/kinds"
	"github.com/drover/drover/internal/survey"
)

// Choices are what the operator has settled. What is empty is found out.
type Choices struct{ Forge, Sandbox string }

// Proposal is a configuration for one checkout.
type Proposal struct {
	Forge config.Forge `json:"forge"`
	URL   string       `json:"url"`
	// Base is empty if the checkout does not know the forge's default branch.
	Base string `json:"base"`
	// CI is the path of a CI definition, if there is one.
	CI    string      `json:"ci"`
	Agent string      `json:"agent"`
	Auth  config.Auth `json:"auth"`

	Sandbox config.SandboxKind `json:"sandbox"`
	Toolchain
	// Next lists what is left for the operator to do.
	Next []string `json:"next"`
}

// Propose reads the checkout that holds a folder. It changes nothing, and runs none of its code.
func Propose(ctx context.Context, dir string, choices Choices) (Proposal, error) {
	repo, err := openCheckout(ctx, dir)
	if err != nil {
		return Proposal{}, err
	}
	p := Proposal{Agent: string(config.AgentClaude), Auth: config.AuthKey}
	if err := p.locate(ctx, repo, config.Forge(strings.ToLower(choices.Forge))); err != nil {
		return p, err
	}
	if i := slices.IndexFunc(repo.files, survey.DefinesCI); i >= 0 {
		p.CI = repo.files[i]
	}
	if p.Toolchain = detectToolchain(os.DirFS(repo.root), repo.files); len(p.Gates) == 0 {
		p.Next = append(p.Next, "add your test command under gates; none was found, so only reviewers would judge a change")
	}
	switch {
	case !onPath("claude") && onPath("codex"):
		p.Agent = string(config.AgentCodex)
	case !onPath("claude"):
		p.Next = append(p.Next, "install Claude Code or Codex, or name another program under agents")
	case os.Getenv("ANTHROPIC_API_KEY") == "" && os.Getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
		p.Auth = config.AuthToken
	}
	if p.Sandbox = config.SandboxKind(strings.ToLower(choices.Sandbox)); p.Sandbox == "" {
		p.findSandbox(ctx)
	}
	if p.Sandbox != config.SandboxDocker {
		p.Image = ""
	}
	return p, nil
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// findSandbox prefers bubblewrap, which has the operator's own toolchain. It never picks the host.
func (p *Proposal) findSandbox(ctx context.Context) {
	err := tryBubblewrap(ctx)
	switch {
	case err == nil:
		p.Sandbox = config.SandboxKind(sandbox.Bubblewrap)
	case dockerAnswers(ctx):
		p.Sandbox = config.SandboxDocker
		p.Next = append(p.Next, "see that the image "+p.Image+" has all that the gates need, or name another in sandbox.image")
	default:
		p.Sandbox = config.SandboxAuto
		p.Next = append(p.Next, fmt.Sprintf("no sandbox works here yet: %v. Or start Docker, or accept no containment with `drover init --force --sandbox host`", err))
	}
}

func tryBubblewrap(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "drover-")
	if err != nil {
		return err
	}
	_, err = kinds.Select(ctx, sandbox.Options{Kind: sandbox.Bubblewrap, DataDir: scratch})
	return errors.Join(err, os.RemoveAll(scratch))
}

// dockerAnswers does not open the sandbox, which would pull an image that the operator has yet to agree to.
func dockerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return runtime.GOOS == "linux" && exec.CommandContext(ctx, "docker", "version").Run() == nil
}

// Remind ends the next steps, once the proposal has been loaded.
func (p *Proposal) Remind(cfg *config.Config) {
	repo := cfg.Repos[0]
	for _, secret := range [][2]string{
		{repo.TokenEnv, "a token that may write contents, issues and pull requests"},
		{cfg.Agents[repo.Agent].KeyEnv, "the agent's credential"},
	} {
		if secret[0] != "" && os.Getenv(secret[0]) == "" {
			p.Next = append(p.Next, fmt.Sprintf("set %s to %s", secret[0], secret[1]))
		}
	}
	p.Next = append(p.Next, "run `drover doctor`")
}

//go:embed drover.yaml.tmpl
var configText string

// Go's escapes are all YAML's too.
var configTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"quote": func(value any) string { return strconv.Quote(fmt.Sprint(value)) },
	"list": func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	},
	"upper": func(forge config.Forge) string { return strings.ToUpper(string(forge)) },
}).Parse(configText))

// YAML is the proposal as a commented drover.yaml.
func (p Proposal) YAML() ([]byte, error) {
	var text bytes.Buffer
	err := configTemplate.Execute(&text, p)
	return text.Bytes(), err
}
