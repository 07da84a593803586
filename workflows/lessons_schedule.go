package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/protocol"
)

func registerLessons(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflowWithOptions(lessonBook, workflow.RegisterOptions{Name: protocol.LessonsWorkflow})
	registry.RegisterWorkflowWithOptions(consolidateLessons, workflow.RegisterOptions{Name: protocol.ConsolidateWorkflow})
}

// consolidateLessons passes a schedule's tick on, since a schedule can start a workflow but cannot signal one.
func consolidateLessons(ctx workflow.Context, in protocol.KeeperInput) error {
	err := workflow.SignalExternalWorkflow(ctx, protocol.LessonsID(in.Repo), "", protocol.ConsolidateSignal, nil).Get(ctx, nil)
	if _, nothingLearned := errors.AsType[*temporal.UnknownExternalWorkflowExecutionError](err); nothingLearned {
		return nil
	}
	return err
}
