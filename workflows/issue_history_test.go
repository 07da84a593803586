package workflows

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// stoppedIssue is an Issue that stops for a person at its first look, on a clock that skips.
type stoppedIssue struct {
	*testsuite.TestWorkflowEnvironment
	// busied counts its timers and activities, which is what makes a history grow.
	busied int
}

func newStoppedIssue(writeError error) *stoppedIssue {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	s := &stoppedIssue{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	s.SetTestTimeout(time.Minute)
	s.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: "acme/api#42"})
	s.RegisterWorkflowWithOptions(issue, workflow.RegisterOptions{Name: protocol.IssueWorkflow})
	s.RegisterActivityWithOptions(func(json.RawMessage) (pipeline.Observed, error) {
		return pipeline.Observed{Policy: &pipeline.Policy{Digest: "policy"}, Doubt: "an outsider edited the issue"}, nil
	}, activity.RegisterOptions{Name: activities.Observe})
	s.RegisterActivityWithOptions(func(json.RawMessage) (pipeline.Replied, error) { return pipeline.Replied{}, writeError },
		activity.RegisterOptions{Name: activities.Project})
	for _, name := range []string{activities.Notify, activities.Archive} {
		s.RegisterActivityWithOptions(func(json.RawMessage) error { return nil }, activity.RegisterOptions{Name: name})
	}
	s.SetOnTimerScheduledListener(func(string, time.Duration) { s.busied++ })
	s.SetOnActivityStartedListener(func(*activity.Info, context.Context, converter.EncodedValues) { s.busied++ })
	return s
}

func (s *stoppedIssue) run() error {
	s.ExecuteWorkflow(protocol.IssueWorkflow, protocol.IssueInput{Repo: "acme/api", Number: 42})
	return s.GetWorkflowError()
}

// handedOn is the state that the next run starts from.
func handedOn(t *testing.T, err error) *pipeline.State {
	t.Helper()
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](err)
	require.True(t, ok, "it ended with %v", err)
	var in protocol.IssueInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &in))
	return in.State
}

var errTokenRevoked = temporal.NewNonRetryableApplicationError("the token was revoked", string(pipeline.NonRetryable), nil)

func TestAMonthsWaitKeepsTheHistorySmall(t *testing.T) {
	for name, test := range map[string]struct {
		writeError error
		most       int
	}{
		"nothing happens":                   {nil, 0},
		"the status comment is never taken": {errTokenRevoked, 140},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStoppedIssue(test.writeError)
			var settled, waited int
			s.RegisterDelayedCallback(func() { settled = s.busied }, time.Minute/2)
			s.RegisterDelayedCallback(func() {
				waited = s.busied
				s.CancelWorkflow()
			}, 30*24*time.Hour)

			assert.True(t, temporal.IsCanceledError(s.run()))
			assert.Positive(t, settled)
			assert.LessOrEqual(t, waited-settled, test.most)
		})
	}
}

func TestAWaitingIssueContinuesAsNewThoughNothingWakesIt(t *testing.T) {
	s := newStoppedIssue(errTokenRevoked)
	s.RegisterDelayedCallback(func() { s.SetCurrentHistoryLength(maxHistory + 1) }, time.Hour)
	s.RegisterDelayedCallback(s.CancelWorkflow, 48*time.Hour)

	assert.Equal(t, pipeline.StageReviewRequired, handedOn(t, s.run()).Stage)
}

// lateArrivals has something arrive while the run, about to continue as new, waits for a write to the forge.
func lateArrivals(t *testing.T, arrive func(*stoppedIssue)) *pipeline.State {
	s := newStoppedIssue(errors.New("the forge is down"))
	s.RegisterDelayedCallback(func() {
		s.SetContinueAsNewSuggested(true)
		s.SignalWorkflow(string(pipeline.Steer), "first")
	}, 2*time.Second)
	s.RegisterDelayedCallback(func() { arrive(s) }, 4*time.Second)
	return handedOn(t, s.run())
}

func TestWhatArrivesAsAnIssueContinuesAsNewIsHandedOn(t *testing.T) {
	t.Run("signals", func(t *testing.T) {
		state := lateArrivals(t, func(s *stoppedIssue) {
			s.SignalWorkflow(protocol.SyncSignal, nil)
			s.SignalWorkflow(string(pipeline.Steer), "second")
		})
		require.Len(t, state.Decisions, 2)
		assert.Equal(t, "second", state.Decisions[1].Note)
		assert.True(t, state.Stale)
	})
	t.Run("an update", func(t *testing.T) {
		state := lateArrivals(t, func(s *stoppedIssue) {
			s.UpdateWorkflowNoRejection(protocol.DecideUpdate, "retry", t, pipeline.Decision{Kind: pipeline.Retry})
		})
		assert.Nil(t, state.Stop)
	})
	t.Run("a cancellation", func(t *testing.T) {
		assert.Equal(t, pipeline.StageCancelled, lateArrivals(t, (*stoppedIssue).CancelWorkflow).Stage)
	})
}
