package proof

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/internal/git"
)

// The types that mark a document as an in-toto statement about a merge by drover.
const (
	StatementType = "https://in-toto.io/Statement/v1"
	PredicateType = "https://github.com/drover/drover/receipt/v1"
)

// Receipt is an in-toto statement of why a merge was allowed.
type Receipt struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// Subject is what landed.
type Subject struct {
	Name   string `json:"name"`
	Digest Landed `json:"digest"`
}

// Landed is a commit of the base branch and its tree, under in-toto's names for them.
type Landed struct {
	Commit git.Hash `json:"gitCommit"`
	Tree   git.Hash `json:"gitTree"`
}

// Predicate is what was checked before a merge, and by whom.
type Predicate struct {
	Issue string `json:"issue"`
	// IssueDigest is the Digest of the issue's text as it was frozen.
	IssueDigest string `json:"issue_digest"`
	PullRequest int    `json:"pull_request"`
	// Base is the commit of the base branch that the change landed on.
	Base git.Hash `json:"base"`
	// Change is the id that reviews and approvals are bound to.
	Change       string   `json:"change"`
	ReviewedTree git.Hash `json:"reviewed_tree"`
	ReviewedBase git.Hash `json:"reviewed_base"`
	// Head is the pull request's last commit.
	Head      git.Hash `json:"head"`
	GatedTree git.Hash `json:"gated_tree"`
	// GatedAfterMerge says that the tree which landed had not been foreseen.
	GatedAfterMerge bool     `json:"gated_after_merge,omitempty"`
	Gates           []Gate   `json:"gates,omitempty"`
	Reviews         []Review `json:"reviews,omitempty"`
	Waivers         []Waiver `json:"waivers,omitempty"`
	// Unfinished lists what inspection still lacked when a person merged.
	Unfinished []string        `json:"unfinished,omitempty"`
	Evidence   []ManifestEntry `json:"evidence,omitempty"`
	Approvals  []Approval      `json:"approvals,omitempty"`
	MergedBy   string          `json:"merged_by"`
	// PolicyDigest identifies the repository's settings at the time.
	PolicyDigest string  `json:"policy_digest"`
	CostUSD      float64 `json:"cost_usd"`
}

// Outcome is how a gate ended.
type Outcome string

// The outcomes of a gate.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped" // the change touches none of the gate's paths
)

// Gate is one gate's result on one tree.
type Gate struct {
	Name    string   `json:"name"`
	Command string   `json:"command"`
	Paths   []string `json:"paths,omitempty"` // needed to verify a skip
	Tree    git.Hash `json:"tree"`
	Outcome Outcome  `json:"outcome"`
	Flaky   bool     `json:"flaky,omitempty"`
	// Tests is what the change's tests did on the base.
	Tests string `json:"tests,omitempty"`
}

// Waiver is a finding about tests that reviewers accepted.
type Waiver struct {
	Finding string   `json:"finding"`
	Text    string   `json:"text"`
	By      []string `json:"by"`
}

// Approve is the verdict of a review that allows a merge.
const Approve = "approve"

// Review is one reviewer's last verdict.
type Review struct {
	Reviewer string `json:"reviewer"`
	Agent    string `json:"agent"`
	Change   string `json:"change"`
	Verdict  string `json:"verdict"`
}

// Approval is a person's grant of one effect. It must be for the change that
// landed, unless its effect is "plan" or "pull_request", which happen once.
type Approval struct {
	ID     string    `json:"id"`
	Effect string    `json:"effect"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Change string    `json:"change,omitempty"`
}

// NewReceipt makes the receipt of a merge. Evidence from earlier rounds is
// checked again, and what the reviewed tree still bears out is kept, with the
// blobs that it has there.
func NewReceipt(ctx context.Context, trees Trees, landed Landed, predicate Predicate) (Receipt, error) {
	var standing Report
	for _, entry := range predicate.Evidence {
		if err := standing.check(ctx, trees, predicate.ReviewedTree, entry.Finding, []Evidence{{Path: entry.Path, Quote: entry.Quote}}); err != nil {
			return Receipt{}, err
		}
	}
	predicate.Evidence = slices.Compact(standing.Manifest)
	return Receipt{
		Type:          StatementType,
		Subject:       []Subject{{Name: predicate.Issue, Digest: landed}},
		PredicateType: PredicateType,
		Predicate:     predicate,
	}, nil
}

// Canonical returns the receipt's one encoding: compact JSON, in field order, with times in UTC.
func (r Receipt) Canonical() ([]byte, error) {
	r.Predicate.Approvals = slices.Clone(r.Predicate.Approvals)
	for i, approval := range r.Predicate.Approvals {
		r.Predicate.Approvals[i].At = approval.At.UTC()
	}
	data, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encoding a receipt: %w", err)
	}
	// Invalid UTF-8 is encoded one way at first and another once read back.
	var reread Receipt
	if err := json.Unmarshal(data, &reread); err != nil {
		return nil, fmt.Errorf("encoding a receipt: %w", err)
	}
	return json.Marshal(reread)
}

// Digest returns "sha256:" and the hash of data. A receipt's is that of its canonical bytes.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// ParseReceipt refuses fields that it does not know, since no digest would cover them.
func ParseReceipt(data []byte) (Receipt, error) {
	var receipt Receipt
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&receipt); err != nil {
		return Receipt{}, fmt.Errorf("reading a receipt: %w", err)
	}
	if !json.Valid(data) {
		return Receipt{}, errors.New("reading a receipt: something follows the statement")
	}
	return receipt, nil
}
