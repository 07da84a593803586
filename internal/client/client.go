// Package client starts, signals and queries drover's workflows, for the CLI, the web, the poller and activities.
package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/drover/drover/internal/protocol"
)

// ErrNoWorkflow means that Temporal has no such workflow or, for a signal or an update, none that is open.
var ErrNoWorkflow = errors.New("no such workflow")

// Client is safe for concurrent use.
type Client struct {
	Temporal temporalclient.Client
}

// Keeper is one of the long-lived workflows, which whoever needs it first starts.
type Keeper struct {
	Workflow string `json:"workflow"`
	ID       string `json:"id"`
	// Repo is the input of a Repo.
	Repo string `json:"repo,omitempty"`
}

// RepoKeeper is a repository's Repo workflow.
func RepoKeeper(repo string) Keeper {
	return Keeper{Workflow: protocol.RepoWorkflow, ID: protocol.RepoID(repo), Repo: repo}
}

func lessonsKeeper(repo string) Keeper {
	return Keeper{Workflow: protocol.LessonsWorkflow, ID: protocol.LessonsID(repo)}
}

func (k Keeper) start() (temporalclient.StartWorkflowOptions, protocol.KeeperInput) {
	summaries := map[string]string{
		protocol.RepoWorkflow:    "Polls a repository, starts its issues and gives out places",
		protocol.BudgetWorkflow:  "Reserves money against a daily cap",
		protocol.LaneWorkflow:    "Gives out turns to merge into a branch",
		protocol.LessonsWorkflow: "Keeps a repository's tips",
	}
	return temporalclient.StartWorkflowOptions{
		ID: k.ID, TaskQueue: string(protocol.ControlQueue), StaticSummary: summaries[k.Workflow],
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, protocol.KeeperInput{Repo: k.Repo}
}

// update sends an update to a keeper, starting it if need be, and waits for the answer.
func update[T any](ctx context.Context, c *Client, k Keeper, name string, arg any) (T, error) {
	options, input := k.start()
	return answerTo[T](ctx, k.ID, func() (temporalclient.WorkflowUpdateHandle, error) {
		return c.Temporal.UpdateWithStartWorkflow(ctx, temporalclient.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: c.Temporal.NewWithStartWorkflowOperation(options, k.Workflow, input),
			UpdateOptions:          temporalclient.UpdateWorkflowOptions{UpdateName: name, Args: []any{arg}, WaitForStage: temporalclient.WorkflowUpdateStageCompleted},
		})
	})
}

// answerTo sends an update and waits for its answer.
func answerTo[T any](ctx context.Context, id string, send func() (temporalclient.WorkflowUpdateHandle, error)) (T, error) {
	return onceReady(ctx, id, func() (answer T, err error) {
		handle, err := send()
		if err == nil {
			err = handle.Get(ctx, &answer)
		}
		return answer, err
	})
}

// onceReady repeats a call that met a failed workflow task, and so had no effect.
// That is routine: a task fails whenever a signal arrives just as it continues as new.
func onceReady[T any](ctx context.Context, id string, call func() (T, error)) (T, error) {
	const patience = 30 * time.Second
	answer, err := backoff.Retry(ctx, func() (T, error) {
		answer, err := call()
		if _, notReady := errors.AsType[*serviceerror.WorkflowNotReady](err); err != nil && !notReady {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)), backoff.WithMaxElapsedTime(patience))
	return answer, explain(id, err)
}

func (c *Client) signal(ctx context.Context, k Keeper, name string, arg any) error {
	options, input := k.start()
	_, err := c.Temporal.SignalWithStartWorkflow(ctx, k.ID, name, arg, options, k.Workflow, input)
	return explain(k.ID, err)
}

func query[T any](ctx context.Context, c *Client, id, name string, args ...any) (T, error) {
	return onceReady(ctx, id, func() (answer T, err error) {
		value, err := c.Temporal.QueryWorkflow(ctx, id, "", name, args...)
		if err == nil {
			err = value.Get(&answer)
		}
		return answer, err
	})
}

func explain(id string, err error) error {
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		err = ErrNoWorkflow
	}
	if err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	return nil
}
