package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

// BranchInput is the input of the activities that work on the issue's branch.
type BranchInput struct {
	Job
	Change pipeline.Change  `json:"change,omitzero"`
	Branch string           `json:"branch,omitempty"`
	Commit *pipeline.Commit `json:"commit,omitempty"`
	// Head is the branch's tip as last seen, and HeadTree its tree.
	Head     string `json:"head,omitempty"`
	HeadTree string `json:"head_tree,omitempty"`
	// BaseHead is the base's tip as last seen, unless it is known to have moved since.
	BaseHead    string `json:"base_head,omitempty"`
	PullRequest int    `json:"pull_request,omitempty"`
	Message     string `json:"message,omitempty"`
	// Try tells a commit from one whose branch name was taken before it could be pushed.
	Try int `json:"try,omitempty"`
}

// NewBranchInput takes the input from a state.
func NewBranchInput(job Job, s *pipeline.State) BranchInput {
	pub := &s.Publication
	in := BranchInput{Job: job, Branch: pub.Branch, Commit: pub.Commit, Head: pub.Head, HeadTree: pub.Tree, PullRequest: pub.PullRequest}
	if s.Change != nil {
		in.Change = *s.Change
	}
	if s.Facts.Pull != nil {
		in.BaseHead = s.Facts.Pull.BaseHead
	}
	return in
}

// NewCommitInput is NewBranchInput with the commit's message.
func NewCommitInput(job Job, s *pipeline.State) BranchInput {
	in := NewBranchInput(job, s)
	in.Message, in.Try = render.CommitMessage(s), s.Counters.MergeTries
	return in
}

// commit makes the commit and names its branch. The result is stored, so a repeat after a reset pushes no twin.
func (t *task) commit(ctx context.Context, in BranchInput) (pipeline.Committed, error) {
	key := t.shelf.Key.Join("steps", "commit-"+pipeline.Digest(in.Change.ID, in.Change.Tree, in.Change.Base, in.Head, in.Try)+".json")
	committed, err := artifact.GetJSON[pipeline.Committed](ctx, t.site.Store, key)
	if !errors.Is(err, artifact.ErrNotFound) {
		return committed, err
	}
	if err := t.permitted(); err != nil {
		return committed, err
	}
	clone, err := t.repo.Clone(ctx)
	if err != nil {
		return committed, err
	}
	defer clone.Close()
	change, err := clone.Load(ctx, in.Change)
	if err != nil {
		return committed, err
	}
	if change.Parents, err = parentsOn(ctx, clone, git.Hash(in.Head), change.Base); err != nil {
		return committed, err
	}
	identity := t.repo.Commit
	commit := git.NewCommit{Tree: change.Tree, Parents: change.Parents, Message: in.Message, Time: time.Now(), Author: git.Identity{Name: identity.Name, Email: identity.Email}}
	if identity.SigningKey != "" {
		commit.Signing = git.Signing{Format: git.SigningFormat(identity.SigningFormat), Key: identity.SigningKey}
	}
	sha, err := clone.Commit(ctx, commit)
	if err != nil {
		return committed, err
	}
	committed = pipeline.Committed{Branch: in.Branch, Commit: pipeline.Commit{SHA: string(sha)}}
	change.Parents = []git.Hash{sha}
	if committed.Commit.Bundle, err = clone.Bundle(ctx, t.shelf, change); err != nil {
		return committed, err
	}
	if in.Branch == "" {
		if committed.Branch, err = t.freeBranch(ctx, clone); err != nil {
			return committed, err
		}
	}
	return committed, artifact.PutJSON(ctx, t.site.Store, key, committed)
}

// parentsOn never rewrites: a commit goes on the branch's head, and a base that the head lacks becomes its second parent.
func parentsOn(ctx context.Context, clone *site.Clone, head, base git.Hash) ([]git.Hash, error) {
	if head == "" {
		return []git.Hash{base}, nil
	}
	if err := clone.Mirror.Ensure(ctx, head); err != nil {
		return nil, err
	}
	if has, err := clone.IsAncestor(ctx, base, head); has || err != nil {
		return []git.Hash{head}, err
	}
	return []git.Hash{head, base}, nil
}

func (t *task) freeBranch(ctx context.Context, clone *site.Clone) (string, error) {
	first := pipeline.BranchName(t.Issue.Number, 1)
	taken, err := clone.Mirror.RemoteBranches(ctx, first)
	if err != nil {
		return "", err
	}
	for n := 1; n <= pipeline.MaxBranches; n++ {
		if name := pipeline.BranchName(t.Issue.Number, n); taken[name] == "" {
			return name, nil
		}
	}
	return "", &pipeline.Failure{Class: pipeline.NonRetryable, Cause: fmt.Sprintf("%d branches named after %s exist", pipeline.MaxBranches, first), Cure: "delete some"}
}
