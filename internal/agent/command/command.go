// Package command makes an agent of any program: it gets a prompt and a request file, and writes an answer file.
package command

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/sandbox"
)

const (
	requestFile = "request.json"
	resultFile  = "result.json"
)

type program struct {
	options agent.Options
	needs   agent.Needs
}

// New returns a command agent. Its error is a Fatal *agent.Failure.
func New(options agent.Options) (agent.Agent, error) {
	if len(options.Command) == 0 {
		return nil, &agent.Failure{
			Class: agent.Fatal,
			Cause: fmt.Sprintf("agent %s has no command", options.Name),
			Cure:  "give it one, as a list of the program and its arguments",
		}
	}
	needs := agent.Needs{Program: options.Command[0], RealHome: options.Auth == agent.AuthLogin}
	if options.KeyEnv != "" {
		var err error
		if needs.Secret, err = options.Credential("", "remove the agent's key_env"); err != nil {
			return nil, err
		}
	}
	if options.BaseURL != "" {
		needs.Model = &sandbox.Model{BaseURL: options.BaseURL, Header: sandbox.HeaderBearer, Credential: needs.Secret}
		if options.KeyEnv == "ANTHROPIC_API_KEY" {
			needs.Model.Header = sandbox.HeaderAPIKey
		}
	}
	return &program{options: options, needs: needs}, nil
}

func (p *program) Needs() agent.Needs { return p.needs }

func (p *program) Store() *agent.Store { return nil }

// request is the file that DROVER_REQUEST names.
type request struct {
	Role      agent.Role      `json:"role"`
	Reviewer  string          `json:"reviewer"`
	Repo      string          `json:"repo"`
	Issue     agent.Issue     `json:"issue"`
	Round     int             `json:"round"`
	Attempt   int             `json:"attempt"`
	Findings  []agent.Finding `json:"findings"`
	Schema    json.RawMessage `json:"schema"`
	BudgetUSD float64         `json:"budget_usd,omitempty"`
}

func (p *program) Prepare(launch agent.Launch) (agent.Session, error) {
	r := launch.Request
	schema, err := r.Role.Schema()
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(request{
		Role: r.Role, Reviewer: r.Reviewer, Repo: r.Repo, Round: r.Round, Attempt: r.Attempt, Schema: schema, BudgetUSD: r.BudgetUSD,
		Issue:    agent.Issue{Number: r.Issue.Number, Title: prompt.Visible(r.Issue.Title), Body: prompt.Visible(r.Issue.Body)},
		Findings: append([]agent.Finding{}, r.Findings...), // a list, never null
	})
	if err != nil {
		return nil, err
	}
	exchange := agent.Folder(launch.Outside.Exchange)
	if err := exchange.Write(requestFile, content); err != nil {
		return nil, fmt.Errorf("writing the agent's request: %w", err)
	}
	if err := exchange.Remove(resultFile); err != nil {
		return nil, fmt.Errorf("removing an earlier answer: %w", err)
	}
	return &session{
		spec:   sandbox.Spec{Argv: p.options.Command, Env: p.env(launch)},
		launch: launch,
		tally:  agent.Tally{Model: p.options.Model},
	}, nil
}

func (p *program) env(launch agent.Launch) []string {
	r := launch.Request
	var ids []string
	for _, finding := range r.Findings {
		ids = append(ids, finding.ID)
	}
	env := []string{
		"DROVER_REQUEST=" + path.Join(launch.Inside.Exchange, requestFile),
		"DROVER_RESULT=" + path.Join(launch.Inside.Exchange, resultFile),
		"DROVER_ROLE=" + string(r.Role),
		"DROVER_REVIEWER=" + r.Reviewer,
		"DROVER_ISSUE=" + strconv.Itoa(r.Issue.Number),
		"DROVER_ROUND=" + strconv.Itoa(r.Round),
		"DROVER_ATTEMPT=" + strconv.Itoa(r.Attempt),
		"DROVER_FINDINGS=" + strings.Join(ids, " "),
		"DROVER_MODEL=" + p.options.Model,
		"DROVER_MODEL_URL=" + launch.Model.BaseURL,
	}
	secret := p.needs.Secret
	if p.needs.Model != nil {
		secret = launch.Model.Credential
		// The vendors' own libraries pair X_API_KEY with X_BASE_URL.
		if vendor, ok := strings.CutSuffix(p.options.KeyEnv, "_API_KEY"); ok {
			env = append(env, vendor+"_BASE_URL="+launch.Model.BaseURL)
		}
	}
	if p.options.KeyEnv != "" {
		env = append(env, p.options.KeyEnv+"="+secret)
	}
	return env
}
