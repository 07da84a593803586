package activities

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/survey"
)

func (s *session) gatherDocuments(ctx context.Context) error {
	documents, err := site.GetJSON[[]survey.Document](ctx, s.site, s.in.Survey.Documents)
	if err != nil {
		return err
	}
	if output, err := s.site.ReadText(ctx, s.in.Survey.Context); err != nil {
		return err
	} else if output != "" {
		documents = append(documents, survey.Document{Kind: prompt.Context, Name: "$ " + s.repo.Context, Text: output})
	}
	upFront, err := s.gatherLessons(ctx)
	if err != nil {
		return err
	}
	fetched, _, err := s.fetchInputs(ctx, slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.in.Inputs, upFront)))))
	for _, document := range append(fetched, documents...) {
		if !slices.ContainsFunc(s.brief.Documents, func(d prompt.Document) bool { return d.Name == document.Name }) {
			s.brief.Documents = append(s.brief.Documents, prompt.Document(document))
		}
	}
	return err
}

// gatherLessons adds the tips, and returns the inputs to give up front. Work goes on without them if they cannot be had.
func (s *session) gatherLessons(ctx context.Context) ([]string, error) {
	if !s.repo.Lessons {
		return nil, nil
	}
	topic := s.in.Topic
	if plan := s.brief.Plan; s.role == agent.Builder && plan != nil {
		// There is no change yet, so the plan says where the work will be.
		base, err := survey.ReadTree(ctx, s.clone, s.change.Base)
		if err != nil {
			return nil, err
		}
		topic.Paths = base.Mentioned(strings.Join(slices.Concat(plan.Steps, plan.Tests), "\n"))
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	learned, err := s.client.Tips(ctx, s.Issue.Repo, topic)
	if err != nil {
		s.bench.Note("going on without the repository's lessons: %v", err)
	}
	for _, tip := range learned.Tips {
		s.brief.Tips = append(s.brief.Tips, prompt.Tip{ID: tip.ID, Text: tip.Text})
	}
	return learned.UpFront, nil
}

// inputName gives what an architect asked for a name that holds in later rounds and issues, which a finding's id does not.
func (s *session) inputName(asked string) string {
	for _, f := range s.in.Findings {
		if strings.EqualFold(f.ID, asked) && f.Detail != "" {
			asked = f.Source.String()
		}
	}
	return survey.InputName(asked)
}

// fetchInputs reads named inputs, and lists those that are nowhere to be found.
func (s *session) fetchInputs(ctx context.Context, names []string) (documents []survey.Document, notFound []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	// The base comes first, since no agent has touched it. A reviewer takes nothing of the change for a spec.
	hashes := []git.Hash{s.change.Base}
	if s.role != agent.Reviewer {
		hashes = append(hashes, s.change.Tree)
	}
	trees := make([]*survey.Tree, len(hashes))
	for i, hash := range hashes {
		if trees[i], err = survey.ReadTree(ctx, s.clone, hash); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range names {
		found, err := s.fetchInput(ctx, trees, name)
		if err != nil {
			return nil, nil, err
		}
		if documents = append(documents, found...); len(found) == 0 {
			notFound = append(notFound, name)
		}
	}
	return documents, notFound, nil
}

func (s *session) fetchInput(ctx context.Context, trees []*survey.Tree, name string) ([]survey.Document, error) {
	for _, tree := range trees {
		found, err := tree.Input(ctx, name, func(gate string) (string, error) { return s.wholeGateLog(ctx, gate) })
		if len(found) > 0 || err != nil {
			return found, err
		}
	}
	for _, f := range s.in.Findings {
		if f.Source.String() == name && f.Detail != "" {
			log, err := s.detail(ctx, f)
			return []survey.Document{{Kind: prompt.Input, Name: name, Text: log}}, err
		}
	}
	return nil, nil
}

// wholeGateLog is the gate's log on the change, or else on the base. One too long to hold keeps both ends.
func (s *session) wholeGateLog(ctx context.Context, gate string) (string, error) {
	result, ok := resultOf(s.in.Gates, gate)
	if !ok {
		result, _ = resultOf(s.in.Survey.Gates, gate)
	}
	if result.Log == "" {
		return "", nil
	}
	const startBytes = 1 << 20
	log := s.site.Store.OpenLog(ctx, artifact.Key(result.Log))
	start, startErr := io.ReadAll(io.LimitReader(log, startBytes))
	end, endErr := forge.ReadLog(log)
	if end.Truncated {
		end.Text = "\n[… the middle of the log is left out; run the gate to see it …]\n" + end.Text
	}
	return string(start) + end.Text, errors.Join(startErr, endErr, log.Close())
}

// detail is the log or other long text behind a finding.
func (s *session) detail(ctx context.Context, f pipeline.Finding) (string, error) {
	if f.Source.Kind == pipeline.SourceGate || f.Source.Kind == pipeline.SourceTests {
		return s.readLog(ctx, f.Detail)
	}
	return s.site.ReadText(ctx, f.Detail)
}
