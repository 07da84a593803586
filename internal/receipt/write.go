// Package receipt keeps, for good, the statement of why each merge was allowed, and verifies it.
package receipt

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/site"
)

// Beside each statement is a bundle of what the base branch need not hold: the reviewed tree and the pull request's head.
const (
	statementExtension = ".json"
	bundleExtension    = ".bundle"
)

func stem(issue pipeline.IssueID, digest string) artifact.Key {
	return site.IssueFolder(site.ReceiptsFolder, issue).Join(strings.TrimPrefix(digest, "sha256:"))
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
	data, err := g.statement(ctx, clone, issue)
	if err != nil {
		return none, err
	}
	digest, store := proof.Digest(data), project.Site.Store
	name := stem(issue, digest)
	written := pipeline.Concluded{Receipt: pipeline.Ref(name + statementExtension), Digest: digest}
	// By the time of a repeat the branch may be gone, and a new bundle would lack its head.
	if _, err := store.GetBytes(ctx, name+statementExtension); !errors.Is(err, artifact.ErrNotFound) {
		return written, err
	}
	switch err := clone.Mirror.Ensure(ctx, git.Hash(g.Head)); {
	case err == nil:
		reviewed.Parents = []git.Hash{git.Hash(g.Head)}
	case !errors.Is(err, git.ErrNoCommit):
		return none, err
	}
	bundle, writer := io.Pipe()
	defer func() { _ = bundle.Close() }()
	go func() { writer.CloseWithError(clone.WriteBundle(ctx, reviewed, writer)) }()
	if err := store.Put(ctx, name+bundleExtension, bundle); err != nil {
		return none, err
	}
	return written, store.PutBytes(ctx, name+statementExtension, data)
}

func (g Grounds) statement(ctx context.Context, clone *site.Clone, issue pipeline.IssueID) ([]byte, error) {
	predicate := g.predicate(issue, clone.Project.Gates)
	for _, ref := range g.Manifests {
		entries, err := site.GetJSON[[]proof.ManifestEntry](ctx, clone.Project.Site, ref)
		if err != nil {
			return nil, err
		}
		predicate.Evidence = append(predicate.Evidence, entries...)
	}
	statement, err := proof.NewReceipt(ctx, clone, proof.Landed{Commit: git.Hash(g.Commit), Tree: git.Hash(g.Landed.Tree)}, predicate)
	if err != nil {
		return nil, err
	}
	return statement.Canonical()
}
