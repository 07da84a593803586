package client

import (
	"context"
	"errors"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/lessons"
	"github.com/drover/drover/internal/protocol"
)

const consolidateEvery = 24 * time.Hour

// Lessons returns all that a repository has learned.
func (c *Client) Lessons(ctx context.Context, repo string) (lessons.Book, error) {
	state, err := query[protocol.LessonsState](ctx, c, protocol.LessonsID(repo), protocol.StatusQuery)
	if errors.Is(err, ErrNoWorkflow) {
		err = nil
	}
	return state.Book, err
}

// ScheduleConsolidation has a repository's lessons tidied daily. A schedule that exists stays as an operator may have edited it.
func (c *Client) ScheduleConsolidation(ctx context.Context, repo string) error {
	id := protocol.ConsolidateID(repo)
	_, err := c.Temporal.ScheduleClient().Create(ctx, temporalclient.ScheduleOptions{
		ID:   id,
		Spec: temporalclient.ScheduleSpec{Intervals: []temporalclient.ScheduleIntervalSpec{{Every: consolidateEvery}}},
		// One pass makes up for any number that were missed while the server was down.
		CatchupWindow: consolidateEvery,
		Action: &temporalclient.ScheduleWorkflowAction{
			ID: id, Workflow: protocol.ConsolidateWorkflow, Args: []any{protocol.KeeperInput{Repo: repo}},
			TaskQueue: string(protocol.ControlQueue), StaticSummary: "Merges a repository's duplicate tips and retires its poor ones",
		},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return nil
	}
	return explain(id, err)
}

// UnscheduleConsolidation deletes a repository's schedule, if it has one.
func (c *Client) UnscheduleConsolidation(ctx context.Context, repo string) error {
	id := protocol.ConsolidateID(repo)
	if err := explain(id, c.Temporal.ScheduleClient().GetHandle(ctx, id).Delete(ctx)); !errors.Is(err, ErrNoWorkflow) {
		return err
	}
	return nil
}
