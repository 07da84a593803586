package receipt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

// Report is the outcome of verifying a merge. Its JSON is a public interface.
type Report struct {
	Issue    string `json:"issue"`
	Verified bool   `json:"verified"`
	// PullRequest, Commit and Digest are as the forge has them.
	PullRequest int                `json:"pull_request"`
	Commit      string             `json:"commit"`
	Digest      string             `json:"digest"`
	Checks      proof.Verification `json:"checks"`
	Receipt     proof.Receipt      `json:"receipt"`
}

// Verify holds the receipt of an issue's latest merge against the forge and git.
// A mismatch is in the report. The error is for a receipt or a forge that cannot be read.
func Verify(ctx context.Context, project *site.Project, issue pipeline.IssueID) (Report, error) {
	stored, err := latest(ctx, project.Site.Store, issue)
	if err != nil {
		return Report{}, err
	}
	api, err := project.API()
	if err != nil {
		return Report{}, err
	}
	// The receipt only says where to look. The forge's answer must bear it out.
	pull, err := api.PullRequest(ctx, stored[0].Predicate.PullRequest)
	if err != nil {
		return Report{}, fmt.Errorf("reading the pull request that the receipt names: %w", err)
	}
	digest := render.ReceiptIn(pull.Body)
	// A run that was reset may have left two receipts of one merge.
	chosen := stored[0]
	for _, candidate := range stored {
		if candidate.name == stem(issue, digest) {
			chosen = candidate
		}
	}
	checks, err := chosen.verify(ctx, project, pull, proof.Anchors{Issue: issue.String(), Digest: digest, Commit: git.Hash(pull.MergeCommit)})
	return Report{
		Issue: issue.String(), Verified: checks.Passed(), PullRequest: pull.Number, Commit: pull.MergeCommit, Digest: digest,
		Checks: checks, Receipt: chosen.Receipt,
	}, err
}

// kept is a receipt in the store. Its name lacks an extension.
type kept struct {
	proof.Receipt
	name artifact.Key
}

// latest returns the receipts of the issue's last pull request, of which there is at least one.
func latest(ctx context.Context, store *artifact.Store, issue pipeline.IssueID) ([]kept, error) {
	infos, err := store.List(ctx, site.IssueFolder(site.ReceiptsFolder, issue)+"/")
	if err != nil {
		return nil, err
	}
	var found []kept
	for _, info := range infos {
		name, ok := strings.CutSuffix(string(info.Key), statementExtension)
		if !ok {
			continue
		}
		data, err := store.GetBytes(ctx, info.Key)
		if err != nil {
			return nil, err
		}
		statement, err := proof.ParseReceipt(data)
		if err != nil {
			return nil, fmt.Errorf("%s in the artifact store has been damaged or altered: %w", info.Key, err)
		}
		switch this := (kept{statement, artifact.Key(name)}); {
		case len(found) == 0 || statement.Predicate.PullRequest > found[0].Predicate.PullRequest:
			found = []kept{this}
		case statement.Predicate.PullRequest == found[0].Predicate.PullRequest:
			found = append(found, this)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the artifact store has no receipt of %s: it has not been merged, or `artifacts` names another store", issue)
	}
	return found, nil
}

func (k kept) verify(ctx context.Context, project *site.Project, pull forge.PullRequest, anchors proof.Anchors) (proof.Verification, error) {
	clone, err := project.Clone(ctx)
	if err != nil {
		return nil, err
	}
	defer clone.Close()
	if anchors.BaseHead, err = clone.Mirror.Fetch(ctx, pull.Base); err != nil {
		return nil, err
	}
	// What a rewritten base or a lost bundle has taken away fails the checks that need it.
	err = clone.Unbundle(ctx, pipeline.Ref(k.name+bundleExtension))
	if err != nil && !errors.Is(err, git.ErrNoCommit) && !errors.Is(err, artifact.ErrNotFound) {
		return nil, fmt.Errorf("%s in the artifact store: %w", k.name+bundleExtension, err)
	}
	return proof.Verify(ctx, clone, k.Receipt, anchors), nil
}
