package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// gather fills the brief from the input's references.
func (s *session) gather(ctx context.Context) error {
	s.brief = prompt.Brief{
		Role: s.role, Reviewer: s.in.Reviewer, Repo: s.Issue.Repo, RoundsLeft: s.in.RoundsLeft,
		Setup: s.repo.Setup, Protected: s.repo.Protected,
	}
	for _, reviewer := range s.repo.Reviewers {
		s.brief.Reviewers = append(s.brief.Reviewers, prompt.Reviewer{Name: reviewer.Name, Focus: reviewer.Focus})
	}
	s.gatherGuidance()
	return errors.Join(s.gatherIssue(ctx), s.gatherGates(ctx), s.gatherDocuments(ctx), s.gatherFindings(ctx), s.gatherDiffs(ctx), s.gatherHistory(ctx))
}

func (s *session) gatherIssue(ctx context.Context) error {
	text, err := site.GetJSON[observe.Text](ctx, s.site, s.in.Text)
	if err != nil {
		return err
	}
	s.brief.Issue = agent.Issue{Number: s.Issue.Number, Title: text.Title, Body: text.Body}
	for _, remark := range text.Remarks {
		s.brief.Comments = append(s.brief.Comments, prompt.Remark(remark))
	}
	if s.in.Plan == "" {
		return nil
	}
	plan, err := site.GetJSON[agent.Plan](ctx, s.site, s.in.Plan)
	s.brief.Plan = &plan
	return err
}

func (s *session) gatherGuidance() {
	b := &s.brief
	for _, note := range s.in.Notes {
		if note.Architect {
			b.Guidance = append(b.Guidance, note.Text)
		} else {
			b.Notes = append(b.Notes, prompt.Remark{By: note.By, Text: note.Text})
		}
	}
	for _, notice := range s.in.Notices {
		b.Notices = append(b.Notices, prompt.Notice{Kind: prompt.NoticeKind(notice.Kind), Detail: notice.Detail})
	}
	if s.in.Checkpoint != nil {
		b.Notices = append(b.Notices, prompt.Notice{Kind: prompt.FromCheckpoint})
	}
	if len(s.in.RefusedHosts) > 0 {
		b.Notices = append(b.Notices, prompt.Notice{Kind: prompt.HostsRefused, Detail: pipeline.List(s.in.RefusedHosts)})
	}
}

// pastDiffs is how many rounds before the last one the architect sees the diff of.
const pastDiffs = 3

func (s *session) gatherHistory(ctx context.Context) (err error) {
	if s.in.Stuck == nil {
		return nil
	}
	s.brief.Stuck = s.in.Stuck.String()
	for i, round := range s.in.Rounds {
		past := prompt.Round{Number: round.Number, Tree: pipeline.Short(round.Tree), Summary: round.Summary}
		later := len(s.in.Rounds) - 1 - i
		if later <= pastDiffs && round.Tree != s.in.Change.Tree {
			if past.Diff, err = s.site.ReadText(ctx, round.Diff); err != nil {
				return err
			}
		}
		if later > 0 {
			for _, f := range s.in.Rounds[i+1].Repaired {
				past.Findings = append(past.Findings, prompt.Finding{ID: f.ID, Source: f.Source.String(), Path: f.Path, Text: f.Text})
			}
		}
		s.brief.History = append(s.brief.History, past)
	}
	return nil
}

func resultOf(run *pipeline.GateRun, gate string) (pipeline.GateResult, bool) {
	if run != nil {
		if i := slices.IndexFunc(run.Results, func(r pipeline.GateResult) bool { return r.Name == gate }); i >= 0 {
			return run.Results[i], true
		}
	}
	return pipeline.GateResult{}, false
}

func (s *session) gatherGates(ctx context.Context) (err error) {
	for _, gate := range s.repo.Gates {
		described := prompt.Gate{Name: gate.Name, Run: gate.Run, Dir: gate.Dir, Paths: gate.Paths}
		switch onBase, _ := resultOf(s.in.Survey.Gates, gate.Name); onBase.Outcome {
		case pipeline.GatePassed:
			described.OnBase = "passes"
		case pipeline.GateFailed:
			described.OnBase = "fails"
			if described.Log, err = s.readLog(ctx, onBase.Log); err != nil {
				return err
			}
		}
		s.brief.Gates = append(s.brief.Gates, described)
	}
	if s.in.Gates != nil {
		for _, check := range s.in.Gates.Tests {
			s.brief.TestChecks = append(s.brief.TestChecks, fmt.Sprintf("Gate %s: %s", check.Gate, check.Text))
		}
	}
	return nil
}

// readLog returns the end of a log, where the failure is.
func (s *session) readLog(ctx context.Context, ref pipeline.Ref) (string, error) {
	if ref == "" {
		return "", nil
	}
	log := s.site.Store.OpenLog(ctx, artifact.Key(ref))
	end, err := forge.ReadLog(log)
	if end.Truncated {
		end.Text = fmt.Sprintf("[only the last %d bytes of the log; run the gate to see its start]\n%s", forge.MaxLogBytes, end.Text)
	}
	return end.Text, errors.Join(err, log.Close())
}

func (s *session) gatherFindings(ctx context.Context) (err error) {
	for _, f := range s.in.Findings {
		shown := prompt.Finding{ID: f.ID, Source: f.Source.String(), Path: f.Path, Line: f.Line, Text: f.Text, FalseClaim: f.FalseClaim}
		if shown.Detail, err = s.detail(ctx, f); err != nil {
			return err
		}
		if f.Answer != nil {
			shown.Answer = &agent.FindingAnswer{Finding: f.ID, Answer: agent.Reply(f.Answer.Kind), Note: f.Answer.Note}
			for _, citation := range f.Answer.Evidence {
				shown.Answer.Evidence = append(shown.Answer.Evidence, agent.Evidence{Path: citation.Path, Quote: citation.Quote, SHA: citation.Blob})
			}
		}
		if s.role == agent.Reviewer && f.Source.Kind == pipeline.SourceTests {
			s.brief.Waivable = append(s.brief.Waivable, shown)
		} else {
			s.brief.Findings = append(s.brief.Findings, shown)
		}
	}
	return nil
}

func (s *session) gatherDiffs(ctx context.Context) (err error) {
	if s.brief.Diff, err = s.site.ReadText(ctx, s.in.Change.Diff); err != nil || s.in.Since == nil {
		return err
	}
	seen, err := s.clone.Load(ctx, *s.in.Since)
	if err != nil {
		return err
	}
	if seen.Base != s.change.Base {
		// What the base brought in meanwhile is not the change's doing.
		var merged git.Merged
		if merged, err = s.clone.MergeChange(ctx, seen, s.change.Base); err != nil {
			return err
		}
		seen.Tree = merged.Tree
	}
	s.brief.DiffSince, err = s.clone.DiffText(ctx, seen.Tree, s.change.Tree)
	return err
}
