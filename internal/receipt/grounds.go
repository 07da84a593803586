package receipt

import (
	"cmp"
	"slices"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
)

// Grounds is what the workflow knows of a merge.
type Grounds struct {
	IssueDigest string               `json:"issue_digest"`
	PullRequest int                  `json:"pull_request"`
	Commit      string               `json:"commit"`
	Head        string               `json:"head"`
	MergedBy    string               `json:"merged_by"`
	Landed      pipeline.Change      `json:"landed"`
	Reviewed    pipeline.Change      `json:"reviewed"`
	Gates       pipeline.GateRun     `json:"gates"`
	Late        bool                 `json:"late,omitempty"`
	Tests       []pipeline.TestCheck `json:"tests,omitempty"`
	Reviews     []pipeline.Review    `json:"reviews,omitempty"`
	Waivers     []proof.Waiver       `json:"waivers,omitempty"`
	Unfinished  []string             `json:"unfinished,omitempty"`
	Manifests   []pipeline.Ref       `json:"manifests,omitempty"`
	Approvals   []pipeline.Approval  `json:"approvals,omitempty"`
	Policy      string               `json:"policy"`
	CostUSD     float64              `json:"cost_usd"`
}

// GroundsOf takes the grounds from the state of a merged issue.
func GroundsOf(s *pipeline.State) Grounds {
	merge := s.Merge
	g := Grounds{
		IssueDigest: s.Text.Digest, PullRequest: s.Publication.PullRequest, Commit: merge.Commit, Head: merge.Head,
		MergedBy: cmp.Or(merge.By, "drover"), Landed: *merge.Landed, Reviewed: *merge.Landed, Gates: *merge.Gates, Late: merge.Late,
		Reviews: s.Inspection.Reviews, Unfinished: s.Unfinished(), Manifests: s.Inspection.Manifests,
		Policy: s.Policy.Digest, CostUSD: s.CostUSD(),
	}
	switch {
	case len(g.Reviews) > 0:
		g.Reviewed = g.Reviews[0].Change
	case s.Change != nil:
		g.Reviewed = *s.Change
	}
	if gates := s.Inspection.Gates; gates != nil {
		g.Tests = gates.Tests
	}
	for _, f := range s.Findings {
		if len(f.WaivedBy) > 0 {
			g.Waivers = append(g.Waivers, proof.Waiver{Finding: f.ID, Text: f.Text, By: f.WaivedBy})
		}
	}
	for _, a := range s.StandingApprovals() {
		a.What = ""
		g.Approvals = append(g.Approvals, a)
	}
	return g
}

func (g Grounds) predicate(issue pipeline.IssueID, gates []config.Gate) proof.Predicate {
	p := proof.Predicate{
		Issue: issue.String(), IssueDigest: "sha256:" + g.IssueDigest, PullRequest: g.PullRequest,
		Base: git.Hash(g.Landed.Base), Change: g.Reviewed.ID, ReviewedTree: git.Hash(g.Reviewed.Tree), ReviewedBase: git.Hash(g.Reviewed.Base),
		Head: git.Hash(g.Head), GatedTree: git.Hash(g.Gates.Tree), GatedAfterMerge: g.Late, Waivers: g.Waivers, Unfinished: g.Unfinished,
		MergedBy: g.MergedBy, PolicyDigest: g.Policy, CostUSD: g.CostUSD,
	}
	for _, result := range g.Gates.Results {
		gate := proof.Gate{Name: result.Name, Command: result.Command, Tree: p.GatedTree, Outcome: proof.Outcome(result.Outcome), Flaky: result.Flaky}
		if i := slices.IndexFunc(gates, func(c config.Gate) bool { return c.Name == result.Name }); i >= 0 {
			gate.Paths = gates[i].Paths
		}
		if i := slices.IndexFunc(g.Tests, func(c pipeline.TestCheck) bool { return c.Gate == result.Name }); i >= 0 {
			gate.Tests = string(g.Tests[i].Outcome)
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
