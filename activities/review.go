package activities

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
)

// maxReviewFindings bounds one review. Blockers come first, and any beyond it are raised again in the next round.
const maxReviewFindings = 25

// review runs one reviewer on a copy that is thrown away, so nothing that it edits can land.
func (t *task) review(ctx context.Context, in AgentInput) (Done[pipeline.Reviewed], error) {
	return paid(ctx, t, in, agent.Reviewer, concludeReview)
}

func concludeReview(ctx context.Context, s *session, answer []byte) (pipeline.Reviewed, error) {
	review, err := agent.Decode[agent.Review](answer)
	if err != nil {
		return pipeline.Reviewed{}, err
	}
	reviewed := pipeline.Reviewed{Reviewer: s.in.Reviewer, Agent: s.in.Agent, Change: s.in.Change.ID}
	for _, f := range s.in.Findings {
		if slices.Contains(review.Resolved, f.ID) {
			reviewed.Resolved = append(reviewed.Resolved, f.ID)
		}
	}
	for _, severity := range []agent.Severity{agent.Blocker, agent.Minor} {
		for _, f := range review.Findings {
			if f.Severity != severity || len(reviewed.Findings) == maxReviewFindings {
				continue
			}
			finding, err := s.cited(ctx, f)
			if err != nil {
				return reviewed, err
			}
			reviewed.Findings = append(reviewed.Findings, finding)
		}
	}
	return reviewed, nil
}

// cited checks a finding's place and quote. A false one is struck and named, but the objection stands: a slip must not become an approval.
func (s *session) cited(ctx context.Context, f agent.ReviewFinding) (pipeline.Finding, error) {
	finding := pipeline.Finding{ID: pipeline.Clip(f.ID, 20), Text: pipeline.Clip(f.Text, 2000), Minor: f.Severity == agent.Minor}
	place, err := proof.CheckCitation(ctx, s.clone, s.change.Base, s.change.Tree, proof.Citation{Path: f.Path, Line: f.Line})
	if err != nil {
		return finding, err
	}
	if place.False == "" && f.Quote != "" && place.Path != "" {
		// What the change deleted is a fair thing to quote.
		for _, tree := range []git.Hash{s.change.Base, s.change.Tree} {
			report, err := proof.CheckEvidence(ctx, s.clone, tree, []proof.Evidence{{Path: place.Path, Quote: f.Quote}})
			if err != nil {
				return finding, err
			}
			if place.False = falseClaims(report.False, ""); place.False == "" {
				break
			}
		}
	}
	if place.False != "" {
		finding.Text += "\n(drover checked the reviewer's citation, and it does not hold: " + place.False + ")"
	} else {
		finding.Path, finding.Line = place.Path, place.Line
	}
	return finding, nil
}
