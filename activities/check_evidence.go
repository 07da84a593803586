package activities

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/site"
)

// CheckInput is the input of CheckEvidence.
type CheckInput struct {
	Job
	Change pipeline.Change  `json:"change"`
	Claims *pipeline.Claims `json:"claims,omitempty"`
}

// NewCheckInput takes the input from a state.
func NewCheckInput(job Job, s *pipeline.State) CheckInput {
	return CheckInput{Job: job, Change: *s.Change, Claims: s.Inspection.Claims}
}

// checkEvidence does every check that needs neither a model nor the repository's code.
func (t *task) checkEvidence(ctx context.Context, in CheckInput) (checked pipeline.Checked, err error) {
	if err := t.permitted(); err != nil {
		return checked, err
	}
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return checked, err
	}
	defer clone.Close()
	change, err := clone.Load(ctx, in.Change)
	if err != nil {
		return checked, err
	}
	if in.Claims != nil && in.Claims.Answers != "" {
		if checked.Answers, checked.Manifest, err = t.checkAnswers(ctx, clone, change, *in.Claims); err != nil {
			return checked, err
		}
	}
	files, err := clone.Changed(ctx, change.Base, change.Tree)
	if err != nil {
		return checked, err
	}
	if checked.Findings, err = t.scan(ctx, clone, change, files); err != nil {
		return checked, err
	}
	protected, err := proof.Touched(files, t.repo.Protected)
	if err != nil {
		return checked, err
	}
	checked.Protected = clipEach(protected)
	for _, reviewer := range t.repo.Reviewers {
		applies, err := proof.Concerns(files, reviewer.Paths)
		if err != nil {
			return checked, err
		}
		if applies {
			checked.Reviewers = append(checked.Reviewers, reviewer.Name)
		}
	}
	for _, candidate := range t.repo.Gates {
		applies, err := proof.Concerns(files, candidate.Paths)
		if err != nil {
			return checked, err
		}
		if applies {
			checked.Commands = append(checked.Commands, candidate.Run)
		}
	}
	if t.repo.Setup != "" && len(checked.Commands) > 0 {
		checked.Commands = slices.Insert(checked.Commands, 0, t.repo.Setup)
	}
	return checked, nil
}

func (t *task) checkAnswers(ctx context.Context, clone *site.Clone, change git.Change, claims pipeline.Claims) ([]pipeline.CheckedAnswer, pipeline.Ref, error) {
	said, err := site.GetJSON[[]agent.FindingAnswer](ctx, t.site, claims.Answers)
	if err != nil {
		return nil, "", err
	}
	var answers []proof.Answer
	for _, a := range said {
		answers = append(answers, proof.Answer{Finding: a.Finding, Answer: proof.AnswerKind(a.Answer), Evidence: evidenceOf(a.Evidence)})
	}
	report, err := proof.CheckAnswers(ctx, clone, git.Hash(claims.Before), change.Tree, answers)
	if err != nil {
		return nil, "", err
	}
	var checked []pipeline.CheckedAnswer
	for _, a := range said {
		checked = append(checked, pipeline.CheckedAnswer{
			Finding: a.Finding, FalseClaim: falseClaims(report.False, a.Finding),
			Answer: pipeline.Answer{Kind: string(a.Answer), Note: pipeline.Clip(a.Note, 1000), Evidence: citations(report.Manifest, a.Finding)},
		})
	}
	if len(report.Manifest) == 0 {
		return checked, "", nil
	}
	manifest, err := t.shelf.PutJSON(ctx, report.Manifest)
	return checked, manifest, err
}

// scan finds what may never be pushed.
func (t *task) scan(ctx context.Context, clone *site.Clone, change git.Change, files []git.FileChange) ([]pipeline.Finding, error) {
	const mostOfAKind = 20
	scan := pipeline.Source{Kind: pipeline.SourceScan}
	if len(files) == 0 {
		return []pipeline.Finding{{Source: scan, Key: "empty", Text: "Every edit has been undone, so the change no longer does anything."}}, nil
	}
	leaks, err := proof.ScanSecrets(ctx, clone, change.Base, change.Tree, t.site.Secrets())
	if err != nil {
		return nil, err
	}
	var findings []pipeline.Finding
	for _, leak := range leaks[:min(len(leaks), mostOfAKind)] {
		findings = append(findings, pipeline.Finding{
			Source: scan, Key: leak.Rule + " " + leak.Path, Path: leak.Path, Line: leak.Line,
			Text: fmt.Sprintf("The change adds what looks like a secret (%s), and drover never pushes one. Remove it; a test can build its sample at run time.", leak.Rule),
		})
	}
	marked, err := clone.ConflictMarkers(ctx, change.Base, change.Tree)
	for _, path := range marked[:min(len(marked), mostOfAKind)] {
		findings = append(findings, pipeline.Finding{
			Source: pipeline.Source{Kind: pipeline.SourceConflict}, Key: path, Path: path, Text: "The file still holds conflict markers. Resolve the conflict, and remove them.",
		})
	}
	return findings, err
}

func evidenceOf(said []agent.Evidence) []proof.Evidence {
	var evidence []proof.Evidence
	for _, e := range said {
		evidence = append(evidence, proof.Evidence(e))
	}
	return evidence
}

// citations picks, for workflow history, the first of a finding's checked quotes. The manifest has them whole.
func citations(manifest []proof.ManifestEntry, finding string) []pipeline.Citation {
	const most = 5
	var found []pipeline.Citation
	for _, entry := range manifest {
		if entry.Finding == finding && len(found) < most {
			found = append(found, pipeline.Citation{Path: entry.Path, Quote: pipeline.Clip(entry.Quote, 300), Blob: string(entry.Blob)})
		}
	}
	return found
}

func falseClaims(claims []proof.FalseClaim, finding string) string {
	var sentences []string
	for _, claim := range claims {
		if claim.Finding == finding {
			sentences = append(sentences, claim.Text)
		}
	}
	return pipeline.Clip(strings.Join(sentences, " "), 1000)
}
