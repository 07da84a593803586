package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
)

// Histories returns the history of a workflow's latest run, after those of the
// runs that continued as it, as far back as Temporal has kept them.
func (c *Client) Histories(ctx context.Context, id string) ([]*historypb.History, error) {
	var histories []*historypb.History
	for run := ""; len(histories) == 0 || run != ""; {
		history, err := c.history(ctx, id, run)
		if errors.Is(err, ErrNoWorkflow) && run != "" {
			break
		} else if err != nil {
			return nil, err
		}
		histories = append(histories, history)
		run = history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	slices.Reverse(histories)
	return histories, nil
}

func (c *Client) history(ctx context.Context, id, run string) (*historypb.History, error) {
	history := &historypb.History{}
	for events := c.Temporal.GetWorkflowHistory(ctx, id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, explain(id, err)
		}
		history.Events = append(history.Events, event)
	}
	if len(history.Events) == 0 {
		return nil, fmt.Errorf("%s: %w", id, ErrNoWorkflow)
	}
	return history, nil
}
