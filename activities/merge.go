package activities

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// MergeInput is the input of Merge.
type MergeInput struct {
	Job
	Known observe.Request `json:"known"`
	// Facts are those on which the merge was decided.
	Facts   pipeline.Facts `json:"facts"`
	Title   string         `json:"title"`
	Message string         `json:"message"`
	// Withdraw asks instead to take back a merge that waits in the forge's queue.
	Withdraw bool `json:"withdraw,omitempty"`
}

// NewMergeInput takes the input from a state.
func NewMergeInput(job Job, s *pipeline.State) MergeInput {
	return MergeInput{
		Job: job, Known: observe.NewRequest(s), Facts: s.Facts,
		Title: render.MergeTitle(s), Message: render.MergeMessage(s), Withdraw: s.MustLeaveQueue() || s.EndedInQueue(),
	}
}

// checkingFor is how long a forge may go on saying that it is still checking a pull request.
const checkingFor = time.Minute

// merge merges the head that was checked, if all that the decision rested on is still true.
func (t *task) merge(ctx context.Context, in MergeInput) (pipeline.MergeTried, error) {
	api, err := t.repo.API()
	if err != nil {
		return pipeline.MergeTried{}, err
	}
	if in.Withdraw {
		return pipeline.MergeTried{Withdrawn: true}, api.LeaveQueue(ctx, in.Known.PullRequest)
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 5*time.Second
	tried, err := backoff.Retry(ctx, func() (pipeline.MergeTried, error) {
		tried, err := t.tryMerge(ctx, api, in)
		if refusal, ok := errors.AsType[*forge.NotMergeable](err); err == nil || ok && refusal.Why == forge.WhyChecking || errors.Is(err, forge.ErrHeadMoved) {
			return tried, err // a head that really moved is found by the next look
		}
		return tried, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(checkingFor))

	refusal, refused := errors.AsType[*forge.NotMergeable](err)
	switch {
	case !refused:
		return tried, err
	case refusal.Why == forge.WhyMethod:
		return tried, &pipeline.Failure{Class: pipeline.NonRetryable, Cause: refusal.Error(), Cure: "set merge_method to one that the repository allows"}
	case refusal.Why == forge.WhyBehind:
		return pipeline.MergeTried{Behind: true}, nil
	}
	// What changed since the last look, such as the base, may be the reason.
	if tried, settled, err := t.lookBeforeMerge(ctx, api, in); settled || err != nil {
		return tried, err
	}
	return pipeline.MergeTried{Refusal: refusal.Reason}, nil
}

func (t *task) tryMerge(ctx context.Context, api forge.Forge, in MergeInput) (pipeline.MergeTried, error) {
	if tried, settled, err := t.lookBeforeMerge(ctx, api, in); settled || err != nil {
		return tried, err
	}
	if err := t.permitted(); err != nil {
		return pipeline.MergeTried{}, err
	}
	result, err := api.Merge(ctx, forge.MergeRequest{
		Number: in.Known.PullRequest, Head: in.Known.Head, Method: forge.MergeMethod(t.repo.MergeMethod),
		Title: in.Title, Message: in.Message, Queue: in.Facts.Pull.MergeQueue,
	})
	if err != nil || result.Enqueued {
		return pipeline.MergeTried{Enqueued: result.Enqueued}, err
	}
	return pipeline.MergeTried{Merge: &pipeline.Merge{Commit: result.Commit, Head: in.Known.Head}}, nil
}

// lookBeforeMerge settles the try if there is news. That includes drover's own merge, if an earlier try lost the reply.
func (t *task) lookBeforeMerge(ctx context.Context, api forge.Forge, in MergeInput) (tried pipeline.MergeTried, settled bool, err error) {
	seen, err := observe.Look(ctx, t.repo, t.shelf, in.Known)
	switch {
	case err != nil:
		return tried, false, err
	case seen.Merge != nil:
		self, err := api.Login(ctx)
		if strings.EqualFold(self, seen.Merge.By) {
			seen.Merge.By = ""
		}
		return pipeline.MergeTried{Merge: seen.Merge}, true, err
	case seen.Facts.Pull != nil && seen.Facts.Pull.Queued:
		return pipeline.MergeTried{Enqueued: true}, true, nil
	}
	return pipeline.MergeTried{Changed: &seen}, seen.Differs(in.Facts), nil
}
