package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// repo polls one repository, starts its issues, gives out places, and pauses them all when they fail alike.
func repo(ctx workflow.Context, state protocol.RepoState) error {
	r := &repoRun{state: state, stopPolling: func() {}}
	r.places = &grantor{resource: pipeline.Place, table: &r.state.Leases, admit: r.admit}

	signals := newInbox(ctx)
	signals.on(ctx, protocol.WatchSignal, func([]byte) { r.watch(ctx) })
	for _, kind := range []pipeline.DecisionKind{protocol.PauseDecision, protocol.ResumeDecision} {
		signals.on(ctx, string(kind), func(input []byte) { _, _ = r.decide(ctx, protocol.DecodeDecision(kind, input)) })
	}
	workflow.Go(ctx, signals.serve)
	workflow.Go(ctx, r.notify)
	if state.Watching {
		r.watch(ctx)
	}
	r.show(ctx)
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, protocol.StatusQuery, r.status),
		workflow.SetUpdateHandler(ctx, protocol.LeaseUpdate, r.place),
		workflow.SetUpdateHandler(ctx, protocol.ReportUpdate, r.report),
		workflow.SetUpdateHandler(ctx, protocol.LabelledUpdate, r.labelled),
		workflow.SetUpdateHandler(ctx, protocol.DecideUpdate, r.decide),
	); err != nil {
		return err
	}

	if err := r.places.serve(ctx); err != nil {
		return err
	}
	for signals.drain(ctx); !r.places.quiet(ctx) && ctx.Err() == nil; signals.drain(ctx) {
		waitUntil(ctx, func() bool { return r.places.quiet(ctx) })
	}
	return workflow.NewContinueAsNewError(ctx, protocol.RepoWorkflow, r.state)
}

type repoRun struct {
	state       protocol.RepoState
	places      *grantor
	stopPolling workflow.CancelFunc
}

func (r *repoRun) admit(entry lease.Entry, held []lease.Entry) (float64, bool) {
	if r.state.Pause != nil {
		return 0, false
	}
	return lease.UpTo(r.state.MaxActive)(entry, held)
}

func (r *repoRun) place(ctx workflow.Context, request protocol.LeaseRequest) (pipeline.LeaseAnswered, error) {
	r.state.MaxActive = int(request.Capacity)
	if r.state.Pause != nil {
		r.state.Leases.Requeue(request.Holder)
	}
	answer := r.places.answer(ctx, request)
	switch {
	case answer.Granted:
	case r.state.Pause != nil:
		answer.Reason = "the repository is paused: " + r.state.Pause.Reason
		answer.Advice = fmt.Sprintf("`drover resume %s`", r.state.Repo)
	default:
		answer.Reason = fmt.Sprintf("waiting for a place; max_active is %d", r.state.MaxActive)
	}
	return answer, nil
}

func (r *repoRun) status() (protocol.RepoStatus, error) {
	s := &r.state
	status := protocol.RepoStatus{Repo: s.Repo, Pause: s.Pause, Active: []string{}, Queued: len(s.Leases.Queue), Decisions: s.Decisions}
	for _, entry := range s.Leases.Held {
		status.Active = append(status.Active, entry.Holder)
	}
	return status, nil
}
