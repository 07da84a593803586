package proof

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/git"
)

// merge is a change that was reviewed on one base and squashed onto a newer one.
type merge struct {
	fixture
	head, landed, tip git.Hash
	data              []byte
}

func newMerge(t *testing.T) merge {
	m := merge{fixture: newFixture(t, files{"calc.go": "return a - b\n", "web/app.js": "1"})}
	fix := files{"calc.go": "return a + b\n"}
	m.head = m.commit(m.base, fix)
	moved := m.commit(m.base, files{"web/app.js": "2"})
	m.landed = m.commit(moved, fix)
	m.tip = m.commit(m.landed, files{"later": "1"})
	tree := m.rev(m.landed, "^{tree}")
	receipt, err := NewReceipt(t.Context(), m.repo, Landed{m.landed, tree}, Predicate{
		Issue: "acme/api#42", IssueDigest: Digest([]byte("Add is wrong")), Change: "c2",
		Base: moved, ReviewedBase: m.base, ReviewedTree: m.rev(m.head, "^{tree}"), Head: m.head, GatedTree: tree,
		Gates: []Gate{
			{Name: "test", Command: "go test ./... \xff", Tree: tree, Outcome: Passed},
			{Name: "web", Command: "npm test", Paths: []string{"web/**"}, Tree: tree, Outcome: Skipped},
		},
		Reviews: []Review{{Reviewer: "correctness", Agent: "claude", Change: "c2", Verdict: Approve}},
		Evidence: []ManifestEntry{
			{Finding: "f1", Path: "calc.go", Blob: m.rev(m.base, ":calc.go"), Quote: "return a - b"},
			{Finding: "f2", Path: "calc.go", Blob: m.rev(m.base, ":calc.go"), Quote: "return a"},
		},
		Approvals: []Approval{
			{ID: "a2", Effect: "merge", By: "ada", At: time.Unix(1e9, 0).In(time.FixedZone("", 3600)), Change: "c2"},
			{ID: "a1", Effect: "plan", By: "ada", At: time.Unix(9e8, 0)},
		},
		MergedBy: "drover", PolicyDigest: Digest([]byte("policy")), CostUSD: 1.25,
	})
	require.NoError(t, err)
	m.data, err = receipt.Canonical()
	require.NoError(t, err)
	return m
}

func (m merge) receipt() Receipt {
	receipt, err := ParseReceipt(m.data)
	require.NoError(m.t, err)
	return receipt
}

func (m merge) failures(receipt Receipt) (names []string) {
	verification := Verify(m.t.Context(), m.repo, receipt, Anchors{Issue: "acme/api#42", Commit: m.landed, Digest: Digest(m.data), BaseHead: m.tip})
	for _, check := range verification {
		if !check.Passed {
			assert.NotEmpty(m.t, check.Reason)
			names = append(names, check.Name)
		}
	}
	assert.Equal(m.t, len(names) == 0, verification.Passed())
	return names
}

func TestAnHonestReceiptVerifies(t *testing.T) {
	t.Parallel()
	m := newMerge(t)
	assert.Empty(t, m.failures(m.receipt()))
	assert.Equal(t, []ManifestEntry{{Finding: "f2", Path: "calc.go", Blob: m.rev(m.head, ":calc.go"), Quote: "return a"}},
		m.receipt().Predicate.Evidence, "evidence is rebound to the reviewed tree, or dropped")
	assert.Contains(t, string(m.data), `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"acme/api#42","digest":{"gitCommit":"`+string(m.landed))
	assert.Contains(t, string(m.data), `"at":"2001-09-09T01:46:40Z"`)

	for _, bad := range []string{"", string(m.data) + "{}", strings.Replace(string(m.data), "{", `{"note":1,`, 1)} {
		_, err := ParseReceipt([]byte(bad))
		assert.Error(t, err)
	}
}

func TestEveryTamperedFieldFails(t *testing.T) {
	t.Parallel()
	m := newMerge(t)
	stray := m.commit(m.base, files{"calc.go": "return 0\n"})
	strayTree := m.rev(stray, "^{tree}")
	type edit = func(*Receipt, *Predicate)
	// By the check that must fail even if the digest were forged too.
	for check, edits := range map[string][]edit{
		"landed": {
			func(r *Receipt, _ *Predicate) { r.Subject[0].Digest.Commit = m.head },
			func(r *Receipt, _ *Predicate) { r.Subject[0].Digest.Commit = m.tip },
			func(r *Receipt, _ *Predicate) { r.Subject = nil },
		},
		"tree": {
			func(r *Receipt, _ *Predicate) { r.Subject[0].Digest.Commit = m.tip },
			func(r *Receipt, _ *Predicate) { r.Subject[0].Digest.Tree = strayTree },
			func(_ *Receipt, p *Predicate) { p.GatedTree = p.ReviewedTree },
		},
		"gates": {
			func(_ *Receipt, p *Predicate) { p.Gates[0].Tree = p.ReviewedTree },
			func(_ *Receipt, p *Predicate) { p.Gates[0].Outcome = Failed },
			func(_ *Receipt, p *Predicate) { p.Gates[0].Outcome = Skipped },
			func(_ *Receipt, p *Predicate) { p.Gates[1].Paths = []string{"*.go"} },
		},
		"change": {
			func(_ *Receipt, p *Predicate) { p.Base = m.base },
			func(_ *Receipt, p *Predicate) { p.Base = m.landed },
			func(_ *Receipt, p *Predicate) { p.ReviewedTree = strayTree },
			func(_ *Receipt, p *Predicate) { p.ReviewedTree = git.Hash(strings.Repeat("a", 40)) },
			func(_ *Receipt, p *Predicate) { p.ReviewedBase = p.Base },
			func(_ *Receipt, p *Predicate) { p.ReviewedBase = stray },
		},
		"head": {
			func(_ *Receipt, p *Predicate) { p.Head = stray },
			func(_ *Receipt, p *Predicate) { p.Head = "--help" },
		},
		"reviews": {
			func(_ *Receipt, p *Predicate) { p.Change = "c1" },
			func(_ *Receipt, p *Predicate) { p.Reviews[0].Change = "c1" },
			func(_ *Receipt, p *Predicate) { p.Reviews[0].Verdict = "request_changes" },
		},
		"inspection": {
			func(_ *Receipt, p *Predicate) { p.Unfinished = []string{"reviewer tests"} },
		},
		"approvals": {
			func(_ *Receipt, p *Predicate) { p.Approvals[0].Change = "c1" },
			func(_ *Receipt, p *Predicate) { p.Approvals[1].Effect = "merge" },
		},
		"evidence": {
			func(_ *Receipt, p *Predicate) { p.Evidence[0].Blob = m.rev(m.base, ":calc.go") },
			func(_ *Receipt, p *Predicate) { p.Evidence[0].Path = "other.go" },
			func(_ *Receipt, p *Predicate) { p.Evidence[0].Quote = "never written" },
		},
		"statement": {
			func(r *Receipt, _ *Predicate) { r.Type += "0" },
			func(r *Receipt, _ *Predicate) { r.PredicateType += "0" },
			func(r *Receipt, _ *Predicate) { r.Subject[0].Name += "0" },
			func(_ *Receipt, p *Predicate) { p.Issue += "0" },
			func(_ *Receipt, p *Predicate) { p.IssueDigest = Digest(nil) },
			func(_ *Receipt, p *Predicate) { p.PolicyDigest = Digest(nil) },
			func(_ *Receipt, p *Predicate) { p.MergedBy = "ada" },
			func(_ *Receipt, p *Predicate) { p.CostUSD = 0 },
			func(_ *Receipt, p *Predicate) { p.Gates = nil },
			func(_ *Receipt, p *Predicate) { p.Gates[0].Name = "lint" },
			func(_ *Receipt, p *Predicate) { p.Gates[0].Command = "true" },
			func(_ *Receipt, p *Predicate) { p.Reviews[0].Reviewer = "tests" },
			func(_ *Receipt, p *Predicate) { p.Reviews[0].Agent = "codex" },
			func(_ *Receipt, p *Predicate) { p.Evidence[0].Finding = "f9" },
			func(_ *Receipt, p *Predicate) { p.Approvals[0].ID = "a9" },
			func(_ *Receipt, p *Predicate) { p.Approvals[0].By = "eve" },
			func(_ *Receipt, p *Predicate) { p.Approvals[0].At = time.Unix(1, 0) },
		},
	} {
		for i, tamper := range edits {
			receipt := m.receipt()
			tamper(&receipt, &receipt.Predicate)
			assert.Subset(t, m.failures(receipt), slices.Compact([]string{"statement", check}), "%s, edit %d", check, i)
		}
	}
}
