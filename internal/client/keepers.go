package client

import (
	"context"
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// Lease asks a grantor for a lease, or gives one back.
func (c *Client) Lease(ctx context.Context, grantor Keeper, request protocol.LeaseRequest) (pipeline.LeaseAnswered, error) {
	return update[pipeline.LeaseAnswered](ctx, c, grantor, protocol.LeaseUpdate, request)
}

// Closed reports whether the run that holds a lease is over and, if so, the last heartbeat of each activity that it left running.
func (c *Client) Closed(ctx context.Context, holder lease.Entry) (closed bool, heartbeats []*commonpb.Payloads, err error) {
	described, err := c.Temporal.DescribeWorkflowExecution(ctx, holder.Holder, holder.Run)
	if err = explain(holder.Holder, err); errors.Is(err, ErrNoWorkflow) {
		return true, nil, nil
	}
	if err != nil || described.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return false, nil, err
	}
	for _, pending := range described.GetPendingActivities() {
		heartbeats = append(heartbeats, pending.GetHeartbeatDetails())
	}
	return true, heartbeats, nil
}

// Watch starts a repository's polling, or starts it anew.
func (c *Client) Watch(ctx context.Context, repo string) error {
	return c.signal(ctx, RepoKeeper(repo), protocol.WatchSignal, nil)
}

// Labelled offers a label event to a repository, which starts an issue for each event once.
func (c *Client) Labelled(ctx context.Context, repo string, event protocol.Labelled) (protocol.LabelOutcome, error) {
	return update[protocol.LabelOutcome](ctx, c, RepoKeeper(repo), protocol.LabelledUpdate, event)
}

// Report tells a repository of an issue's standing failure.
func (c *Client) Report(ctx context.Context, repo string, report protocol.Report) error {
	_, err := update[struct{}](ctx, c, RepoKeeper(repo), protocol.ReportUpdate, report)
	return err
}

// DecideRepo pauses or resumes a repository. A refusal is in the answer.
func (c *Client) DecideRepo(ctx context.Context, repo string, decision pipeline.Decision) (pipeline.Decided, error) {
	return update[pipeline.Decided](ctx, c, RepoKeeper(repo), protocol.DecideUpdate, decision)
}

// RepoStatus says whether a repository is paused, and who holds its places.
func (c *Client) RepoStatus(ctx context.Context, repo string) (protocol.RepoStatus, error) {
	status, err := query[protocol.RepoStatus](ctx, c, protocol.RepoID(repo), protocol.StatusQuery)
	if errors.Is(err, ErrNoWorkflow) {
		return protocol.RepoStatus{Repo: repo, Active: []string{}}, nil
	}
	return status, err
}

// Learn tells a repository's lessons how a round went.
func (c *Client) Learn(ctx context.Context, round protocol.Learn) error {
	return c.signal(ctx, lessonsKeeper(round.Issue.Repo), protocol.LearnSignal, round)
}

// Tips returns what a repository has learned that bears on a topic.
func (c *Client) Tips(ctx context.Context, repo string, topic protocol.Topic) (protocol.Tips, error) {
	tips, err := query[protocol.Tips](ctx, c, protocol.LessonsID(repo), protocol.TipsQuery, topic)
	if errors.Is(err, ErrNoWorkflow) {
		return tips, nil
	}
	return tips, err
}

// EditLessons adds or removes a tip.
func (c *Client) EditLessons(ctx context.Context, repo string, edit protocol.Edit) (lessons.Tip, error) {
	return update[lessons.Tip](ctx, c, lessonsKeeper(repo), protocol.EditUpdate, edit)
}
