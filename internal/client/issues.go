package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// Start starts an issue, unless it is running.
func (c *Client) Start(ctx context.Context, in protocol.IssueInput) error {
	_, err := c.Temporal.ExecuteWorkflow(ctx, temporalclient.StartWorkflowOptions{
		ID: in.ID().String(), TaskQueue: string(protocol.ControlQueue),
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            protocol.IssueSummary(in.ID()),
		TypedSearchAttributes:    protocol.StartingAttributes(in.ID()),
	}, protocol.IssueWorkflow, in)
	return explain(in.ID().String(), err)
}

// AwaitClose returns once an issue's workflow has closed, however it did.
func (c *Client) AwaitClose(ctx context.Context, issue pipeline.IssueID) error {
	err := c.Temporal.GetWorkflow(ctx, issue.String(), "").Get(ctx, nil)
	if _, closed := errors.AsType[*temporal.WorkflowExecutionError](err); closed {
		return nil
	}
	return explain(issue.String(), err)
}

// Sync nudges a running issue to look at the forge again.
func (c *Client) Sync(ctx context.Context, issue pipeline.IssueID) error {
	return explain(issue.String(), c.Temporal.SignalWorkflow(ctx, issue.String(), "", protocol.SyncSignal, nil))
}

// Status returns the state of an issue's latest run.
func (c *Client) Status(ctx context.Context, issue pipeline.IssueID) (pipeline.Status, error) {
	status, err := query[pipeline.Status](ctx, c, issue.String(), protocol.StatusQuery)
	if err != nil || status.State.Ended() {
		return status, err
	}
	described, err := c.Temporal.DescribeWorkflowExecution(ctx, issue.String(), "")
	if err != nil {
		return status, explain(issue.String(), err)
	}
	if reason := cutShort(described.GetWorkflowExecutionInfo()); reason != "" {
		status.State, status.Reason, status.Next, status.Approval = pipeline.StageCancelled, reason, "", nil
	} else {
		status.Seconds = secondsSince(status.Started)
	}
	return status, nil
}

// cutShort says why a workflow closed with no chance to record it, if it did.
func cutShort(info *workflowpb.WorkflowExecutionInfo) string {
	switch info.GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return "its workflow was terminated in Temporal"
	case enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return "its workflow failed or timed out in Temporal"
	default:
		return ""
	}
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// Decide sends a decision to a running issue. A refusal is in the answer.
func (c *Client) Decide(ctx context.Context, issue pipeline.IssueID, decision pipeline.Decision) (pipeline.Decided, error) {
	decided, err := answerTo[pipeline.Decided](ctx, issue.String(), func() (temporalclient.WorkflowUpdateHandle, error) {
		return c.Temporal.UpdateWorkflow(ctx, temporalclient.UpdateWorkflowOptions{
			WorkflowID: issue.String(), UpdateName: protocol.DecideUpdate, Args: []any{decision},
			WaitForStage: temporalclient.WorkflowUpdateStageCompleted,
		})
	})
	if err != nil || decided.Refused != "" || decision.Kind != pipeline.Cancel {
		return decided, err
	}
	// The update recorded who and why. This makes it a cancellation in Temporal's eyes too.
	if err = explain(issue.String(), c.Temporal.CancelWorkflow(ctx, issue.String(), "")); errors.Is(err, ErrNoWorkflow) {
		err = nil
	}
	return decided, err
}

// Filter picks runs. The zero value takes all that Temporal still has.
type Filter struct {
	Repo  string
	State pipeline.Stage
	// Open leaves out the runs that have ended.
	Open bool
	// Limit bounds how many are returned: those that are open first, then the latest to end.
	Limit int
}

// List reads runs from visibility and memos alone, so it wakes no workflow.
func (c *Client) List(ctx context.Context, filter Filter) ([]pipeline.Summary, error) {
	where := fmt.Sprintf("WorkflowType = %q AND ExecutionStatus != 'ContinuedAsNew'", protocol.IssueWorkflow)
	if filter.Open {
		where += " AND ExecutionStatus = 'Running'"
	}
	if filter.Repo != "" {
		where += fmt.Sprintf(" AND %s = %s", protocol.RepoAttribute.GetName(), strconv.Quote(filter.Repo))
	}
	if filter.State != "" {
		where += fmt.Sprintf(" AND %s = %s", protocol.StateAttribute.GetName(), strconv.Quote(string(filter.State)))
	}
	const pageSize = 1000
	summaries := []pipeline.Summary{}
	seen := map[string]bool{}
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: where, PageSize: pageSize}
	for {
		page, err := c.Temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("listing issues: %w", err)
		}
		for _, info := range page.GetExecutions() {
			// A reset leaves a terminated copy of the run behind.
			if summary := summaryOf(info); !seen[summary.Run] && (filter.State == "" || summary.State == filter.State) {
				summaries, seen[summary.Run] = append(summaries, summary), true
			}
			if filter.Limit > 0 && len(summaries) == filter.Limit {
				return summaries, nil
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return summaries, nil
		}
	}
}

func summaryOf(info *workflowpb.WorkflowExecutionInfo) pipeline.Summary {
	summary := pipeline.Summary{Issue: info.GetExecution().GetWorkflowId(), State: pipeline.StageIntake, Started: info.GetStartTime().AsTime()}
	if memo := info.GetMemo().GetFields()[protocol.SummaryMemo]; memo != nil {
		if err := converter.GetDefaultDataConverter().FromPayload(memo, &summary); err != nil {
			summary.Reason = "its summary cannot be read: " + err.Error()
		}
	}
	summary.Run = cmp.Or(summary.Run, info.GetExecution().GetRunId())
	switch reason := cutShort(info); {
	case summary.State.Ended():
	case reason != "":
		summary.State, summary.Reason = pipeline.StageCancelled, reason
	default:
		summary.Seconds = secondsSince(summary.Started)
	}
	return summary
}

// Latest keeps the first run that List gave of each issue, which is its latest, and puts those that need a person first.
func Latest(runs []pipeline.Summary) []pipeline.Summary {
	seen := map[string]bool{}
	needing, others := []pipeline.Summary{}, []pipeline.Summary{}
	for _, run := range runs {
		switch {
		case seen[run.Issue]:
		case run.NeedsPerson():
			needing = append(needing, run)
		default:
			others = append(others, run)
		}
		seen[run.Issue] = true
	}
	return append(needing, others...)
}
