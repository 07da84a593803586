package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/telemetry"
	"github.com/drover/drover/internal/workbench"
)

// session is one attempt by one agent.
type session struct {
	*task
	in    AgentInput
	role  agent.Role
	agent agent.Agent
	clone *site.Clone
	// change is what the step was given, whatever checkpoint the workspace starts from.
	change git.Change
	bench  *workbench.Bench
	log    *site.Log
	brief  prompt.Brief
	result agent.Result
	saver  saver
}

// paid runs an agent, and has conclude turn its answer into the step's result. That is stored
// before it is returned, and looked for first, so a death just after finishing costs nothing.
func paid[E pipeline.Event](ctx context.Context, t *task, in AgentInput, role agent.Role, conclude func(context.Context, *session, []byte) (E, error)) (Done[E], error) {
	key := t.shelf.Key.Join("steps", in.Key+".json")
	done, err := artifact.GetJSON[Done[E]](ctx, t.site.Store, key)
	if err == nil {
		done.Charge.Reused = true
	}
	if !errors.Is(err, artifact.ErrNotFound) {
		return done, err
	}
	if err := t.permitted(); err != nil {
		return done, err
	}
	if in.BudgetUSD <= 0 { // an agent reads zero as no limit
		return done, &pipeline.Failure{Class: pipeline.OverBudget, Cause: "no money was reserved"}
	}

	s := &session{task: t, in: in, role: role}
	defer s.close()
	working, cancel := untilDrained(ctx)
	defer cancel()
	if err := s.open(working); err != nil {
		return done, errors.Join(context.Cause(working), err)
	}
	err = s.run(working)
	// What has been paid for is saved even though the worker is stopping, or the issue is cancelled.
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	if err == nil {
		done.Result, err = conclude(saving, s, []byte(t.site.Redactor().String(string(agent.Text(s.result.Answer)))))
	}
	if err == nil {
		done.Charge = &pipeline.Charge{Step: in.Key, Attempt: in.Attempt, Agent: in.Agent, USD: s.result.CostUSD}
		err = artifact.PutJSON(saving, t.site.Store, key, done)
	}
	if err != nil {
		s.checkpoint(saving, s.result.Conversation)
		return done, s.explain(err)
	}
	return done, nil
}

const saveTimeout = 5 * time.Minute

func (s *session) open(ctx context.Context) (err error) {
	if s.agent, err = s.repo.NewAgent(s.in.Agent); err != nil {
		return err
	}
	if s.clone, err = s.repo.Clone(ctx); err != nil {
		return err
	}
	if s.change, err = s.clone.Load(ctx, s.in.Change); err != nil {
		return err
	}
	start, err := s.startingPoint(ctx)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%s round %d attempt %d", strings.TrimSpace(string(s.role)+" "+s.in.Reviewer), s.in.Round, s.in.Attempt)
	if s.log, err = s.shelf.NewLog(ctx, title); err != nil {
		return err
	}
	options := workbench.Options{Owner: s.Issue.String() + " " + title, Cache: sandbox.CacheAgent, Needs: s.agent.Needs(), Log: s.log, OnProgress: s.pulse.moved}
	if s.bench, err = workbench.Open(ctx, s.clone, start, options); err != nil {
		return err
	}
	return s.setUp(ctx, start.Tree == git.Hash(s.in.Survey.Base.Tree))
}

func (s *session) setUp(ctx context.Context, pristine bool) error {
	result, err := s.bench.SetUp(ctx)
	switch {
	case err != nil:
		return err
	case result.ExitCode != 0 && pristine:
		return s.bench.SetupFailure(result) // on a changed tree, mending it is the agent's job
	case s.repo.Setup != "" && s.role.Edits():
		return s.bench.Workspace.MarkSetup(ctx)
	}
	return nil
}

func (s *session) close() {
	if s.bench != nil {
		s.bench.Close()
	}
	if s.log != nil {
		if err := s.log.Close(); err != nil {
			slog.Warn("a transcript was not stored whole", "issue", s.Issue.String(), "error", err)
		}
	}
	if s.clone != nil {
		s.clone.Close()
	}
}

func (s *session) run(ctx context.Context) error {
	rendered, err := s.prompt(ctx)
	if err != nil {
		return err
	}
	request := agent.Request{
		Role: s.role, Reviewer: s.in.Reviewer, Repo: s.Issue.Repo, Issue: s.brief.Issue, Round: s.in.Round, Attempt: s.in.Attempt,
		Prompt: rendered.Full, ResumePrompt: rendered.Resumed, BudgetUSD: s.in.BudgetUSD,
		Inactivity: s.repo.Limits.Inactivity, WallClock: s.repo.Limits.WallClock, Transcript: s.log, TickEvery: 500 * time.Millisecond,
		Tick: func(soFar agent.Result, lastProgress time.Time) {
			s.pulse.update(func(p *Progress) { p.CostUSD, p.LastProgress = soFar.CostUSD, lastProgress })
			s.checkpointIfDue(ctx, soFar.Conversation)
		},
	}
	for _, f := range s.in.Findings {
		request.Findings = append(request.Findings, agent.Finding{ID: f.ID, Source: f.Source.String(), Path: f.Path, Line: f.Line, Text: f.Text, State: string(f.State)})
	}
	expected := rendered.Full
	conversation, err := s.conversation(ctx)
	if err != nil {
		return err
	}
	if conversation != nil {
		defer func() { _ = conversation.Close() }()
		request.Conversation, expected = conversation, rendered.Resumed
	}
	if err := s.keepPrompt(ctx, expected); err != nil {
		return err
	}

	s.saver.last = time.Now()
	end := telemetry.Agent(ctx, s.site.Config().Agents[s.in.Agent], request)
	s.result, err = agent.Run(ctx, s.agent, s.bench.Box, s.bench.Layout, request)
	end(s.result, err)
	s.pulse.update(func(p *Progress) { p.CostUSD = s.result.CostUSD })
	if s.result.Prompt != "" && s.result.Prompt != expected {
		if err := s.keepPrompt(context.WithoutCancel(ctx), s.result.Prompt); err != nil {
			s.bench.Note("the prompt that was really given could not be stored: %v", err)
		}
	}
	return err
}

// prompt renders the brief, and puts what was cut from it where the agent can read it.
func (s *session) prompt(ctx context.Context) (prompt.Prompt, error) {
	if err := s.gather(ctx); err != nil {
		return prompt.Prompt{}, err
	}
	const folder = "whole"
	s.brief.FilesDir = path.Join(s.bench.Box.Paths().Exchange, folder)
	rendered, err := prompt.Render(s.brief)
	for _, file := range rendered.Files {
		err = errors.Join(err, agent.Folder(s.bench.Layout.Exchange).Write(path.Join(folder, file.Name), []byte(file.Text)))
	}
	return rendered, err
}

func (s *session) keepPrompt(ctx context.Context, text string) error {
	return s.site.Store.PutBytes(ctx, s.log.Prompt, []byte(s.site.Redactor().String(text)))
}

// conversation opens the one to resume. If it is another agent's, or is gone, the agent starts afresh with the full prompt.
func (s *session) conversation(ctx context.Context) (io.ReadCloser, error) {
	saved := s.in.Conversation
	if s.in.Checkpoint != nil && s.in.Checkpoint.Conversation.Ref != "" {
		saved = s.in.Checkpoint.Conversation
	}
	if saved.Agent != s.in.Agent || saved.Ref == "" {
		return nil, nil
	}
	conversation, err := s.site.Store.Get(ctx, artifact.Key(saved.Ref))
	if errors.Is(err, artifact.ErrNotFound) {
		return nil, nil
	}
	return conversation, err
}

// explain adds to a failure what only the session knows.
func (s *session) explain(err error) error {
	failure := classify(err)
	failure.RefusedHosts = s.bench.RefusedHosts()
	if _, own := errors.AsType[*agent.Failure](err); own && failure.Class == pipeline.Wait {
		failure.Agent = s.in.Agent
	}
	s.bench.Note("the attempt failed (%s): %s", failure.Class, failure.Cause)
	return &failure
}
