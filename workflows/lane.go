package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// lane gives one issue at a time its turn to merge into a base branch.
func lane(ctx workflow.Context, state protocol.LaneState) error {
	turns := &grantor{resource: pipeline.Turn, table: &state.Leases, admit: lease.UpTo(1)}
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, protocol.StatusQuery, func() (protocol.LaneState, error) { return state, nil }),
		workflow.SetUpdateHandler(ctx, protocol.LeaseUpdate, func(ctx workflow.Context, request protocol.LeaseRequest) (pipeline.LeaseAnswered, error) {
			answer := turns.answer(ctx, request)
			if !answer.Granted {
				answer.Reason = "waiting for its turn to merge"
			}
			return answer, nil
		}),
	); err != nil {
		return err
	}
	if err := turns.serve(ctx); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, protocol.LaneWorkflow, state)
}
