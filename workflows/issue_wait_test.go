package workflows

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

var waitingIssue = protocol.IssueInput{Repo: "acme/api", Number: 42}

// newFailingIssue is an issue whose survey always fails so. It counts the places that the issue holds.
func newFailingIssue(t *testing.T, failure pipeline.Failure) (s *skipper, places *atomic.Int32) {
	s, places = newSkipper(t), new(atomic.Int32)
	s.SetStartWorkflowOptions(temporalclient.StartWorkflowOptions{ID: waitingIssue.ID().String()})
	s.stub(activities.Observe, func(context.Context, json.RawMessage) (pipeline.Observed, error) {
		return pipeline.Observed{
			Policy: &pipeline.Policy{Digest: "policy", Limits: pipeline.Limits{Backoff: 30 * time.Second}},
			Text:   &pipeline.IssueText{Title: "Fix it"},
		}, nil
	})
	s.stub(activities.Lease, func(_ context.Context, in activities.LeaseInput) (pipeline.LeaseAnswered, error) {
		if in.Request.Release {
			places.Store(0)
		} else {
			places.Store(1)
		}
		return pipeline.LeaseAnswered{Granted: true, Run: in.Request.Run}, nil
	})
	s.stub(activities.Survey, func(context.Context, json.RawMessage) (pipeline.Surveyed, error) {
		return pipeline.Surveyed{}, temporal.NewNonRetryableApplicationError(failure.Cause, string(failure.Class), nil, activities.Setback{Failure: failure})
	})
	for _, name := range []string{activities.Report, activities.Project} {
		s.stub(name, func(context.Context, json.RawMessage) (struct{}, error) { return struct{}{}, nil })
	}
	return s, places
}

func TestAnOutageIsWaitedOutForADayAndThenAMonthCostsNothing(t *testing.T) {
	s, places := newFailingIssue(t, pipeline.Failure{Class: pipeline.Wait, Cause: "the forge is unreachable"})
	var timers, timersWhenBlocked int
	s.SetOnTimerScheduledListener(func(string, time.Duration) { timers++ })
	s.after(23*time.Hour, func() { assert.Zero(t, places.Load()) })
	s.after(2*time.Hour, func() { timersWhenBlocked = timers })
	s.after(30*24*time.Hour, func() { assert.Equal(t, timersWhenBlocked, timers) })

	state := runUntilItContinues(s, issue, waitingIssue).State

	require.Equal(t, pipeline.StageBlocked, state.Stage)
	assert.Contains(t, state.Reason, "waited a day")
	assert.WithinDuration(t, noon.Add(24*time.Hour), state.Path[len(state.Path)-1].At, time.Minute)
	assert.Less(t, timers, 250)
	assert.Zero(t, places.Load())
}

func TestDecisionsThatArriveAsAnIssueContinuesAsNewAreKept(t *testing.T) {
	failure := pipeline.Failure{Class: pipeline.NonRetryable, Cause: "bad token"}
	s, _ := newFailingIssue(t, failure)
	// They reach the workflow in the very task that tells it to continue as new.
	s.after(time.Hour, func() {
		s.SignalWorkflowSkippingWorkflowTask(string(pipeline.Steer), "first")
		s.SignalWorkflowSkippingWorkflowTask(string(pipeline.Unblock), nil)
		s.SignalWorkflowSkippingWorkflowTask(string(pipeline.Steer), "second")
	})
	next := runUntilItContinues(s, issue, waitingIssue)
	require.Nil(t, next.State.Stop)

	s, _ = newFailingIssue(t, failure)
	s.SetStartTime(noon.Add(time.Hour))
	s.after(time.Hour, func() {})
	state := runUntilItContinues(s, issue, next).State
	assert.Equal(t, 2, state.Summary().Stops, "the next run did not carry on")
	assert.Len(t, state.Decisions, 3)
	assert.Equal(t, []pipeline.Note{{By: pipeline.Anonymous, Text: "first"}, {By: pipeline.Anonymous, Text: "second"}}, state.Work.Notes)
}
