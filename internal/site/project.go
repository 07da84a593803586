package site

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/claude"
	"github.com/drover/drover/internal/agent/codex"
	"github.com/drover/drover/internal/agent/command"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/kinds"
)

// Project is one repository under one reading of the configuration.
type Project struct {
	config.Repo
	Site   *Site
	config *config.Config
}

// Digest identifies the settings that approvals are bound to.
func (p *Project) Digest() string { return p.config.Digest(p.Repo)[:24] }

// Policy is what the workflow may know of the settings.
func (p *Project) Policy(base string, deliver bool) pipeline.Policy {
	named := func(role config.Role) string { return p.config.AgentFor(p.Repo, role).Name }
	limits := p.Limits
	policy := pipeline.Policy{
		Digest: p.Digest(), Base: base, Deliver: deliver,
		Agents: pipeline.Agents{
			Planner: named(config.RolePlanner), Builder: named(config.RoleBuilder),
			Applier: named(config.RoleApplier), Architect: named(config.RoleArchitect),
		},
		Fallbacks:     map[string]string{},
		StopOnRedBase: p.OnRedBase == config.RedBaseStop, Draft: p.Draft, Lessons: p.Lessons,
		Budget: p.Budget, DailyUSD: p.config.Budgets[p.Budget].DailyUSD,
		Limits: pipeline.Limits{
			ReviewRounds: limits.ReviewRounds, SameError: limits.SameError, TotalErrors: limits.TotalErrors,
			CIFixes: limits.CIFixes, Conflicts: limits.Conflicts, MaxActive: limits.MaxActive, IssueUSD: limits.IssueUSD,
			WallClock: limits.WallClock, GateClock: limits.WallClock, Heartbeat: limits.Heartbeat,
			Backoff: limits.Backoff, CIWait: limits.CIWait, ApprovalTTL: limits.ApprovalTTL,
		},
	}
	for _, gate := range p.Gates {
		policy.Limits.GateClock += limits.WallClock + max(limits.WallClock, gate.Timeout) // setup, then the gate
	}
	for _, reviewer := range p.Reviewers {
		policy.Reviewers = append(policy.Reviewers, pipeline.Reviewer{Name: reviewer.Name, Agent: p.config.ReviewerAgent(p.Repo, reviewer).Name})
	}
	for _, a := range p.config.AgentsOf(p.Repo) {
		if a.Fallback != "" {
			policy.Fallbacks[a.Name] = a.Fallback
		}
	}
	for _, effect := range p.RequireApproval {
		policy.RequireApproval = append(policy.RequireApproval, pipeline.Effect(effect))
	}
	return policy
}

// NewAgent returns the configured agent of that name.
func (p *Project) NewAgent(name string) (agent.Agent, error) {
	a, ok := p.config.Agents[name]
	if !ok {
		return nil, blocker(fmt.Sprintf("this worker has no agent named %s", name), "add it under agents in the worker's drover.yaml")
	}
	options := agent.Options{
		Name: a.Name, Command: a.Command, Model: a.Model, BaseURL: a.BaseURL, KeyEnv: a.KeyEnv, Auth: agent.Auth(a.Auth),
		Prices: agent.Prices(a.Prices),
	}
	switch a.Kind {
	case config.AgentClaude:
		return claude.New(options)
	case config.AgentCodex:
		return codex.New(options)
	default:
		return command.New(options)
	}
}

// SandboxKind returns the repository's kind of sandbox, having checked once that it works here.
func (p *Project) SandboxKind(ctx context.Context) (sandbox.Kind, error) {
	box := p.Sandbox
	options := sandbox.Options{
		Kind: sandbox.KindName(box.Kind), DataDir: p.Site.Dir.Root(), Image: box.Image, DockerHost: box.DockerHost,
		AllowHosts: box.AllowHosts, AllowAddresses: box.AllowAddresses, Mounts: box.Mounts,
		Memory: int64(box.Memory), CPUs: box.CPUs, Pids: int64(box.PIDs),
	}
	for _, service := range box.Services {
		var env []string
		for _, name := range slices.Sorted(maps.Keys(service.Env)) {
			env = append(env, name+"="+service.Env[name])
		}
		options.Services = append(options.Services, sandbox.Service{Name: service.Name, Run: service.Run, Port: service.Port, Image: service.Image, Env: env})
	}
	return cached(&p.Site.sandboxes, pipeline.Digest(options), func() (sandbox.Kind, error) { return kinds.Select(ctx, options) })
}

// GateEnv returns the variables of sandbox.env, for setup and gates. An agent never gets them.
func (p *Project) GateEnv() ([]string, error) {
	var env []string
	for _, name := range p.Sandbox.Env {
		value, ok := os.LookupEnv(name)
		if !ok {
			return nil, blocker(fmt.Sprintf("sandbox.env names %s, which is not set", name), "set it where the worker runs, and restart the worker")
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}
