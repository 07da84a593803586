package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/git"
)

// History is the part of a git.Repo that Verify needs.
type History interface {
	Trees
	TreeOf(ctx context.Context, commit git.Hash) (git.Hash, error)
	IsAncestor(ctx context.Context, ancestor, descendant git.Hash) (bool, error)
	Merge(ctx context.Context, ours, theirs git.Hash) (git.Merged, error)
	MergeChange(ctx context.Context, change git.Change, base git.Hash) (git.Merged, error)
}

// Anchors are what a receipt is held against. They must not come from the receipt.
type Anchors struct {
	Issue string
	// Commit is the pull request's merge commit, by the forge's word.
	Commit git.Hash
	// Digest was published at the merge. It alone vouches for what git can't
	// recompute, such as names and cost, and that nothing was left out.
	Digest string
	// BaseHead is where the base branch is now.
	BaseHead git.Hash
}

// Check is one thing that was verified.
type Check struct {
	Name   string `json:"name"`
	Claim  string `json:"claim"`
	Passed bool   `json:"passed"`
	Reason string `json:"reason,omitempty"` // why it failed
}

// Verification is every check of one receipt.
type Verification []Check

// Passed reports whether there were checks and all of them passed.
func (v Verification) Passed() bool {
	return len(v) > 0 && !slices.ContainsFunc(v, func(check Check) bool { return !check.Passed })
}

// Verify recomputes a receipt from git. The repository must hold the base
// branch, the pull request's head and the reviewed tree (from the change's
// bundle); a check that can't be made fails.
func Verify(ctx context.Context, repo History, receipt Receipt, anchors Anchors) Verification {
	v := verifier{Predicate: receipt.Predicate, repo: repo, receipt: receipt, anchors: anchors}
	if len(receipt.Subject) > 0 {
		v.landed = receipt.Subject[0].Digest
	}
	var checks Verification
	for _, step := range []struct {
		name, claim string
		run         func(context.Context) error
	}{
		{"statement", "the receipt is the one whose digest was published", v.statement},
		{"landed", "the commit that the forge merged is on the base branch", v.onBaseBranch},
		{"tree", "its tree is the gated tree", v.gatedTree},
		{"gates", "every gate passed on that tree, or was skipped by its paths", v.gates},
		{"change", "that tree is the reviewed change, merged cleanly with the base it landed on", v.reviewedChange},
		{"head", "the pull request's head gives the same tree", v.head},
		{"reviews", "every review approved that change", v.reviews},
		{"inspection", "no check, review or finding was outstanding", v.inspection},
		{"approvals", "every approval was given for that change", v.approvals},
		{"evidence", "the evidence is in the reviewed tree", v.evidence},
	} {
		check := Check{Name: step.name, Claim: step.claim, Passed: true}
		if err := step.run(ctx); err != nil {
			check.Passed, check.Reason = false, err.Error()
		}
		checks = append(checks, check)
	}
	return checks
}

type verifier struct {
	Predicate
	repo    History
	receipt Receipt
	anchors Anchors
	landed  Landed
}

func (v verifier) statement(context.Context) error {
	if v.receipt.Type != StatementType || v.receipt.PredicateType != PredicateType || len(v.receipt.Subject) != 1 {
		return errors.New("it is not a drover receipt with one subject")
	}
	data, err := v.receipt.Canonical()
	switch {
	case err != nil:
		return err
	case v.anchors.Digest == "":
		return errors.New("the pull request carries no digest")
	case Digest(data) != v.anchors.Digest:
		return fmt.Errorf("its digest is %s", Digest(data))
	case v.Issue != v.anchors.Issue:
		return fmt.Errorf("it is the receipt of %q", v.Issue)
	}
	return nil
}

func (v verifier) onBaseBranch(ctx context.Context) error {
	if v.landed.Commit != v.anchors.Commit {
		return fmt.Errorf("the receipt is about another commit, %s", v.landed.Commit.Short())
	}
	return v.descends(ctx, v.anchors.BaseHead, v.landed.Commit)
}

func (v verifier) descends(ctx context.Context, commit, from git.Hash) error {
	held, err := v.repo.IsAncestor(ctx, from, commit)
	if err == nil && !held {
		return fmt.Errorf("%s is not in the history of %s", from.Short(), commit.Short())
	}
	return err
}

func (v verifier) gatedTree(ctx context.Context) error {
	tree, err := v.repo.TreeOf(ctx, v.landed.Commit)
	if err == nil && (tree != v.landed.Tree || tree != v.GatedTree) {
		return fmt.Errorf("the commit's tree is %s; the receipt says that %s landed and %s was gated", tree.Short(), v.landed.Tree.Short(), v.GatedTree.Short())
	}
	return err
}

func (v verifier) gates(ctx context.Context) error {
	var errs []error
	for _, gate := range v.Gates {
		switch {
		case gate.Outcome == Skipped:
			errs = append(errs, v.rightlySkipped(ctx, gate))
		case gate.Outcome != Passed:
			errs = append(errs, fmt.Errorf("gate %q has the outcome %q", gate.Name, gate.Outcome))
		case gate.Tree != v.landed.Tree:
			errs = append(errs, fmt.Errorf("gate %q ran on another tree, %s", gate.Name, gate.Tree.Short()))
		}
	}
	return errors.Join(errs...)
}

func (v verifier) rightlySkipped(ctx context.Context, gate Gate) error {
	if len(gate.Paths) == 0 {
		return fmt.Errorf("gate %q was skipped, but has no paths", gate.Name)
	}
	changes, err := v.repo.Changed(ctx, v.Base, v.landed.Tree)
	if err != nil {
		return err
	}
	touched, err := Touched(changes, gate.Paths)
	if len(touched) > 0 {
		return fmt.Errorf("gate %q was skipped, though %q changed", gate.Name, touched[0])
	}
	return err
}

func (v verifier) reviewedChange(ctx context.Context) error {
	// Merging a change into a base that already holds it would hide all else that came with it.
	if v.Base == v.landed.Commit {
		return errors.New("the receipt gives the landed commit as its own base")
	}
	if err := errors.Join(v.descends(ctx, v.landed.Commit, v.Base), v.descends(ctx, v.Base, v.ReviewedBase)); err != nil {
		return err
	}
	return v.isLanded(v.repo.MergeChange(ctx, git.Change{Base: v.ReviewedBase, Tree: v.ReviewedTree}, v.Base))
}

func (v verifier) head(ctx context.Context) error {
	return v.isLanded(v.repo.Merge(ctx, v.Head, v.Base))
}

func (v verifier) isLanded(merged git.Merged, err error) error {
	switch {
	case err != nil:
		return err
	case len(merged.Conflicts) > 0:
		return fmt.Errorf("merging conflicts in %q", merged.Conflicts[0])
	case merged.Tree != v.landed.Tree:
		return fmt.Errorf("merging gives the tree %s, not %s", merged.Tree.Short(), v.landed.Tree.Short())
	}
	return nil
}

func (v verifier) reviews(context.Context) error {
	var errs []error
	for _, review := range v.Reviews {
		if review.Change != v.Change || review.Verdict != Approve {
			errs = append(errs, fmt.Errorf("reviewer %q said %q of change %q", review.Reviewer, review.Verdict, review.Change))
		}
	}
	return errors.Join(errs...)
}

func (v verifier) inspection(context.Context) error {
	if len(v.Unfinished) > 0 {
		return fmt.Errorf("%s merged it without waiting for %s", v.MergedBy, strings.Join(v.Unfinished, ", "))
	}
	return nil
}

func (v verifier) approvals(context.Context) error {
	var errs []error
	for _, approval := range v.Approvals {
		once := approval.Effect == "plan" || approval.Effect == "pull_request"
		if !once && approval.Change != v.Change {
			errs = append(errs, fmt.Errorf("approval %q of %s was for change %q", approval.ID, approval.Effect, approval.Change))
		}
	}
	return errors.Join(errs...)
}

func (v verifier) evidence(ctx context.Context) error {
	for _, entry := range v.Evidence {
		report, err := CheckEvidence(ctx, v.repo, v.ReviewedTree, []Evidence{{Path: entry.Path, Quote: entry.Quote}})
		switch {
		case err != nil:
			return err
		case len(report.False) > 0:
			return errors.New(report.False[0].Text)
		case report.Manifest[0].Blob != entry.Blob:
			return fmt.Errorf("the blob of %q is %s, not %s", entry.Path, report.Manifest[0].Blob.Short(), entry.Blob.Short())
		}
	}
	return nil
}
