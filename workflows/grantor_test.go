package workflows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// noon is when each workflow here starts.
var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// skipper runs one workflow on a clock that skips every wait.
type skipper struct {
	*testsuite.TestWorkflowEnvironment
	t *testing.T
	// elapsed is the time of the last thing planned.
	elapsed time.Duration
	updates int

	mu      sync.Mutex
	closed  []string
	signals []string
}

func newSkipper(t *testing.T) *skipper {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	s := &skipper{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t}
	s.SetStartTime(noon)
	s.SetTestTimeout(time.Minute)
	s.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	s.stub(activities.Notify, func(context.Context, protocol.Notice) error { return nil })
	return s
}

func (s *skipper) stub(name string, do any) {
	s.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name})
}

// newGrantorSkipper notes the signals that a grantor sends, and tells it which holders have closed.
func newGrantorSkipper(t *testing.T) *skipper {
	s := newSkipper(t)
	s.stub(activities.ClosedHolders, func(_ context.Context, held activities.Holders) (activities.Holders, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return activities.Holders{Entries: slices.DeleteFunc(held.Entries, func(e lease.Entry) bool { return !slices.Contains(s.closed, e.Holder) })}, nil
	})
	s.OnSignalExternalWorkflow(mock.Anything, mock.Anything, mock.Anything, mock.Anything, mock.Anything).Return(func(_, id, _, name string, _ any) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if slices.Contains(s.closed, id) {
			return errors.New("no such workflow")
		}
		s.signals = append(s.signals, name+" "+id)
		return nil
	})
	return s
}

// after plans something for a while after what was planned last.
func (s *skipper) after(pause time.Duration, do func()) {
	s.elapsed += pause
	s.RegisterDelayedCallback(do, s.elapsed)
}

func (s *skipper) terminate(holder string) {
	s.after(time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closed = append(s.closed, holder)
	})
}

// send plans an update. Its answer is there once the workflow has run.
func send[Answer, Input any](s *skipper, name string, input Input) *Answer {
	answer := new(Answer)
	s.after(time.Second, func() {
		s.updates++
		s.UpdateWorkflow(name, fmt.Sprint(s.updates), &testsuite.TestUpdateCallback{
			OnReject: func(err error) { assert.NoError(s.t, err) },
			OnComplete: func(result any, err error) {
				assert.NoError(s.t, err)
				*answer, _ = result.(Answer)
			},
		}, input)
	})
	return answer
}

func (s *skipper) ask(request protocol.LeaseRequest) *pipeline.LeaseAnswered {
	return send[pipeline.LeaseAnswered](s, protocol.LeaseUpdate, request)
}

// runUntilItContinues does all that was planned, has the history grow long, and returns the next run's input.
func runUntilItContinues[State any](s *skipper, run any, state State) (next State) {
	s.t.Helper()
	s.after(time.Second, func() {
		s.SetContinueAsNewSuggested(true)
		s.SignalWorkflow(protocol.SyncSignal, nil)
	})
	s.ExecuteWorkflow(run, state)
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](s.GetWorkflowError())
	require.True(s.t, ok, "it ended with %v", s.GetWorkflowError())
	require.NoError(s.t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}

func oneOf(capacity float64, holder string) protocol.LeaseRequest {
	return protocol.LeaseRequest{Entry: lease.Entry{Holder: holder, Run: "run"}, Capacity: capacity}
}

func TestALaneReclaimsTheTurnOfClosedRunsAcrossContinueAsNew(t *testing.T) {
	s := newGrantorSkipper(t)
	first, second := s.ask(oneOf(1, "a")), s.ask(oneOf(1, "b"))
	s.ask(oneOf(1, "c"))
	state := runUntilItContinues(s, lane, protocol.LaneState{})
	assert.True(t, first.Granted)
	assert.False(t, second.Granted)

	s = newGrantorSkipper(t)
	s.terminate("b")
	s.terminate("a")
	s.after(time.Minute, func() { assert.Equal(t, []string{"lease c"}, s.signals) })
	s.terminate("c") // with nobody waiting
	s.after(10*time.Minute, func() {})
	state = runUntilItContinues(s, lane, state)
	assert.Empty(t, state.Leases.Held)
	assert.Empty(t, state.Leases.Queue)
}

func TestABudgetsDayEndsAtMidnightAndOutlivesContinueAsNew(t *testing.T) {
	reserve := func(holder string, totalUSD float64) protocol.LeaseRequest {
		request := oneOf(10, holder)
		request.Key, request.Want, request.Account, request.TotalUSD = fmt.Sprint(totalUSD), 20-totalUSD, holder, totalUSD
		return request
	}
	s := newGrantorSkipper(t)
	all, queued := s.ask(reserve("a", 0)), s.ask(reserve("b", 0))
	spent := s.ask(reserve("a", 10))
	state := runUntilItContinues(s, budget, protocol.BudgetState{})
	assert.InDelta(t, 10, all.USD, 0)
	assert.Contains(t, queued.Reason, "reserved")
	midnight := noon.Add(12 * time.Hour)
	assert.Equal(t, midnight, spent.NotBefore)
	assert.Equal(t, []string{"lease b"}, s.signals, "who was queued must hear that the day is spent")

	s = newGrantorSkipper(t)
	s.after(12*time.Hour-time.Minute, func() {})
	late := s.ask(reserve("b", 0))
	s.after(time.Minute, func() {})
	afterReset := s.ask(reserve("a", 0))
	state = runUntilItContinues(s, budget, state)
	assert.Equal(t, midnight, late.NotBefore)
	assert.InDelta(t, 10, afterReset.USD, 0)
	assert.InDelta(t, 10, afterReset.SpentUSD, 0)
	assert.Zero(t, state.Purse.SpentUSD)
}

func (s *skipper) strike(number int, text string) {
	send[struct{}](s, protocol.ReportUpdate, protocol.Report{Labelled: protocol.Labelled{Number: number}, Strike: text})
}

func TestAPauseOutlivesContinueAsNewAndResumeReleasesItsIssues(t *testing.T) {
	s := newGrantorSkipper(t)
	s.ask(oneOf(1, "acme/api#9"))
	s.strike(4, "another error")
	for number := range 3 {
		s.strike(number+1, "disk full")
	}
	refused := s.ask(oneOf(1, "acme/api#9"))
	s.strike(3, "") // a person has unblocked one by hand
	state := runUntilItContinues(s, repo, protocol.RepoState{Repo: "acme/api"})
	assert.Contains(t, refused.Reason, "paused: acme/api#1, acme/api#2, acme/api#3 failed alike: disk full")

	s = newGrantorSkipper(t)
	s.after(30*24*time.Hour, func() { s.SignalWorkflow(protocol.ResumeSignal, nil) })
	state = runUntilItContinues(s, repo, state)
	assert.Nil(t, state.Pause)
	assert.ElementsMatch(t, []string{"resumed acme/api#1", "resumed acme/api#2", "lease acme/api#9"}, s.signals)
}

func TestAShortPauseAdmitsNobodyBesideARunningStep(t *testing.T) {
	s := newGrantorSkipper(t)
	s.ask(oneOf(1, "running"))
	s.after(time.Second, func() { s.SignalWorkflow(protocol.PauseSignal, nil) })
	urgent := oneOf(1, "urgent")
	urgent.Priority = -1
	s.ask(urgent)
	s.after(time.Second, func() { s.SignalWorkflow(protocol.ResumeSignal, nil) })
	answer := s.ask(urgent)
	runUntilItContinues(s, repo, protocol.RepoState{Repo: "acme/api"})
	assert.Contains(t, answer.Reason, "waiting for a place")
}

func TestStrikesThatAreOldOrWithdrawnPauseNothing(t *testing.T) {
	s := newGrantorSkipper(t)
	s.strike(1, "disk full")
	s.after(25*time.Hour, func() {})
	s.strike(2, "disk full")
	s.strike(2, "")
	s.strike(3, "disk full")
	s.strike(3, "disk full")
	s.strike(4, "disk full")
	state := runUntilItContinues(s, repo, protocol.RepoState{Repo: "acme/api"})
	assert.Nil(t, state.Pause)
	assert.Len(t, state.Strikes, 2)
}
