package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

const (
	checkpointEvery = 30 * time.Second
	// keptCheckpoints allows for the workflow having heard only of an older one.
	keptCheckpoints = 4
)

// saver remembers an attempt's checkpoints.
type saver struct {
	last  time.Time
	taken []pipeline.Checkpoint
}

// startingPoint is the checkpoint's files or, if there is none or it has been collected, what the step was given.
func (s *session) startingPoint(ctx context.Context) (git.Change, error) {
	if s.in.Checkpoint == nil {
		return s.change, nil
	}
	saved, err := s.clone.Load(ctx, s.in.Checkpoint.Change)
	if errors.Is(err, artifact.ErrNotFound) {
		s.in.Checkpoint = nil // its conversation would speak of files that are not there
		return s.change, nil
	}
	return saved, err
}

func (s *session) checkpointIfDue(ctx context.Context, conversation agent.Conversation) {
	if time.Since(s.saver.last) >= min(checkpointEvery, s.repo.Limits.Heartbeat/2) {
		s.checkpoint(ctx, conversation)
	}
}

// checkpoint saves the files and the conversation for the next attempt, on any worker. If that fails, the last one stands.
func (s *session) checkpoint(ctx context.Context, conversation agent.Conversation) {
	if !s.role.Edits() {
		return
	}
	s.saver.last = time.Now()
	// A folder of its own, so that clearing out old checkpoints touches nothing that a result refers to.
	shelf := s.shelf.In("checkpoints", fmt.Sprintf("%s-%d", s.in.Key, s.in.Attempt))
	checkpoint, _, err := s.save(ctx, shelf, conversation)
	if err != nil {
		s.bench.Note("no checkpoint could be saved: %v", err)
		return
	}
	if checkpoint.Change.Tree == s.in.Change.Tree && checkpoint.Conversation.Ref == "" {
		return // there is nothing to resume
	}
	s.pulse.update(func(p *Progress) { p.Checkpoint = &checkpoint })
	if s.saver.taken = append(s.saver.taken, checkpoint); len(s.saver.taken) > keptCheckpoints {
		s.forget(ctx, s.saver.taken[0], s.saver.taken[1:])
		s.saver.taken = s.saver.taken[1:]
	}
}

func refsOf(checkpoints ...pipeline.Checkpoint) []pipeline.Ref {
	var refs []pipeline.Ref
	for _, c := range checkpoints {
		refs = append(refs, c.Change.Bundle, c.Change.Diff, c.Conversation.Ref)
	}
	return refs
}

func (s *session) forget(ctx context.Context, old pipeline.Checkpoint, kept []pipeline.Checkpoint) {
	for _, ref := range refsOf(old) {
		if ref != "" && !slices.Contains(refsOf(kept...), ref) {
			_ = s.site.Store.Delete(ctx, artifact.Key(ref)) // what stays is collected with the run
		}
	}
}

// save stores the workspace's files and the agent's conversation.
func (s *session) save(ctx context.Context, shelf site.Shelf, conversation agent.Conversation) (pipeline.Checkpoint, git.Snapshot, error) {
	var saved pipeline.Checkpoint
	// The conversation goes first: files that are ahead of it do less harm than the reverse.
	ref, err := shelf.PutText(ctx, func(w io.Writer) error { return conversation.Export(w) })
	if err == nil {
		saved.Conversation = pipeline.Conversation{Agent: s.in.Agent, Ref: ref}
	} else if !errors.Is(err, agent.ErrNoConversation) {
		return saved, git.Snapshot{}, err
	}
	snapshot, err := s.bench.Workspace.Snapshot(ctx)
	if err == nil {
		saved.Change, err = s.clone.Save(ctx, shelf, s.change.Base, snapshot.Tree)
	}
	return saved, snapshot, err
}
