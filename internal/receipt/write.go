// Package receipt keeps, for good, the statement of why each merge was allowed.
package receipt

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/site"
)

// Grounds is what the workflow knows of a merge.
type Grounds struct {
	IssueDigest string              `json:"issue_digest"`
	Commit      string              `json:"commit"`
	Head        string              `json:"head"`
	MergedBy    string              `json:"merged_by"`
	Landed      pipeline.Change     `json:"landed"`
	Reviewed    pipeline.Change     `json:"reviewed"`
	Gates       pipeline.GateRun    `json:"gates"`
	Reviews     []pipeline.Review   `json:"reviews,omitempty"`
	Manifests   []pipeline.Ref      `json:"manifests,omitempty"`
	Approvals   []pipeline.Approval `json:"approvals,omitempty"`
	Policy      string              `json:"policy"`
	CostUSD     float64             `json:"cost_usd"`
}

// GroundsOf takes the grounds from the state of a merged issue.
func GroundsOf(s *pipeline.State) Grounds {
	merge := s.Merge
	g := Grounds{
		IssueDigest: s.Text.Digest, Commit: merge.Commit, Head: merge.Head, MergedBy: cmp.Or(merge.By, "drover"),
		Landed: *merge.Landed, Reviewed: *merge.Landed, Gates: *merge.Gates, Reviews: s.Inspection.Reviews,
		Manifests: s.Inspection.Manifests, Policy: s.Policy.Digest, CostUSD: s.CostUSD(),
	}
	switch {
	case len(g.Reviews) > 0:
		g.Reviewed = g.Reviews[0].Change
	case s.Change != nil:
		g.Reviewed = *s.Change
	}
	for _, a := range s.Approvals {
		if a.Change == g.Reviewed.ID || a.Effect == pipeline.EffectPlan || a.Effect == pipeline.EffectPullRequest {
			a.What = ""
			g.Approvals = append(g.Approvals, a)
		}
	}
	return g
}

// Key is where a receipt is kept. The reviewed change's bundle is kept beside it, for verifying.
func Key(issue pipeline.IssueID, digest, extension string) artifact.Key {
	return site.IssueFolder(site.ReceiptsFolder, issue).Join(strings.TrimPrefix(digest, "sha256:") + extension)
}

// Write stores the receipt. The same grounds give the same one, so it is safe to repeat.
func Write(ctx context.Context, project *site.Project, issue pipeline.IssueID, g Grounds) (pipeline.Concluded, error) {
	var none pipeline.Concluded
	clone, err := project.Clone(ctx)
	if err != nil {
		return none, err
	}
	defer clone.Close()
	reviewed, err := clone.Load(ctx, g.Reviewed)
	if err != nil {
		return none, err
	}
	predicate := g.predicate(issue, project.Gates)
	for _, ref := range g.Manifests {
		entries, err := site.GetJSON[[]proof.ManifestEntry](ctx, project.Site, ref)
		if err != nil {
			return none, err
		}
		predicate.Evidence = append(predicate.Evidence, entries...)
	}
	statement, err := proof.NewReceipt(ctx, clone, proof.Landed{Commit: git.Hash(g.Commit), Tree: git.Hash(g.Landed.Tree)}, predicate)
	if err != nil {
		return none, err
	}
	data, err := statement.Canonical()
	if err != nil {
		return none, err
	}
	digest := proof.Digest(data)
	bundle, writer := io.Pipe()
	defer func() { _ = bundle.Close() }()
	go func() { writer.CloseWithError(clone.WriteBundle(ctx, reviewed, writer)) }()
	if err := project.Site.Store.Put(ctx, Key(issue, digest, ".bundle"), bundle); err != nil {
		return none, err
	}
	key := Key(issue, digest, ".json")
	return pipeline.Concluded{Receipt: pipeline.Ref(key), Digest: digest}, project.Site.Store.PutBytes(ctx, key, data)
}

func (g Grounds) predicate(issue pipeline.IssueID, gates []config.Gate) proof.Predicate {
	p := proof.Predicate{
		Issue: issue.String(), IssueDigest: "sha256:" + g.IssueDigest, Base: git.Hash(g.Landed.Base), Change: g.Reviewed.ID,
		ReviewedTree: git.Hash(g.Reviewed.Tree), ReviewedBase: git.Hash(g.Reviewed.Base), Head: git.Hash(g.Head),
		GatedTree: git.Hash(g.Gates.Tree), MergedBy: g.MergedBy, PolicyDigest: g.Policy, CostUSD: g.CostUSD,
	}
	for _, result := range g.Gates.Results {
		gate := proof.Gate{Name: result.Name, Command: result.Command, Tree: p.GatedTree, Outcome: proof.Outcome(result.Outcome)}
		if i := slices.IndexFunc(gates, func(c config.Gate) bool { return c.Name == result.Name }); i >= 0 {
			gate.Paths = gates[i].Paths
		}
		p.Gates = append(p.Gates, gate)
	}
	for _, review := range g.Reviews {
		verdict := "request_changes"
		if review.Approved {
			verdict = proof.Approve
		}
		p.Reviews = append(p.Reviews, proof.Review{Reviewer: review.Reviewer, Agent: review.Agent, Change: review.Change.ID, Verdict: verdict})
	}
	for _, a := range g.Approvals {
		p.Approvals = append(p.Approvals, proof.Approval{ID: a.ID, Effect: string(a.Effect), By: a.By, At: a.At, Change: a.Change})
	}
	return p
}
