package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// lane gives one issue at a time its turn to merge into a base branch, and tells those that wait what is ahead of them.
func lane(ctx workflow.Context, state protocol.LaneState) error {
	turns := &grantor{resource: pipeline.Turn, table: &state.Leases, admit: lease.UpTo(1)}
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, protocol.StatusQuery, func() (protocol.LaneState, error) { return state, nil }),
		workflow.SetUpdateHandler(ctx, protocol.LeaseUpdate, func(ctx workflow.Context, request protocol.LeaseRequest) (pipeline.LeaseAnswered, error) {
			return answerInLine(ctx, turns, request), nil
		}),
	); err != nil {
		return err
	}
	if err := turns.serve(ctx); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, protocol.LaneWorkflow, state)
}

func answerInLine(ctx workflow.Context, turns *grantor, request protocol.LeaseRequest) pipeline.LeaseAnswered {
	expected := turns.table.Line()
	if request.AsForeseen {
		expected = expected.Without(request.Holder)
	}
	answer := turns.answer(ctx, request)
	line := turns.table.Line()
	for _, entry := range line.Surprised(expected) {
		if entry.Holder != request.Holder {
			turns.signal(ctx, entry.Holder, protocol.LeaseSignal, pipeline.LeaseNudged{Resource: pipeline.Turn, Reordered: true}, nil)
		}
	}
	if !answer.Granted {
		answer.Reason, answer.Ahead = "waiting for its turn to merge", line.Ahead(request.Holder)
	}
	return answer
}
