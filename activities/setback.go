package activities

import (
	"context"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
)

// Setback is a failure, with what the attempt had spent and saved. It is the details of an activity's error.
type Setback struct {
	Failure pipeline.Failure `json:"failure"`
	Progress
}

// SetbackOf reads an activity's error, in a workflow.
func SetbackOf(err error) Setback {
	if wrapper, ok := errors.AsType[*temporal.ActivityError](err); ok {
		err = wrapper.Unwrap()
	}
	setback := Setback{Failure: pipeline.Failure{Class: pipeline.Transient, Cause: err.Error()}}
	// Details that are missing or unreadable leave the plain transient failure above.
	switch cause := err.(type) { //nolint:errorlint // A timeout wraps the previous try's error, which must not be taken for it.
	case *temporal.ApplicationError:
		_ = cause.Details(&setback)
	case *temporal.CanceledError:
		setback.Failure = pipeline.Failure{Class: pipeline.Interrupted, Cause: "cancelled"}
		_ = cause.Details(&setback.Progress)
	case *temporal.TimeoutError:
		setback.Failure.Timeout = true
		if cause.TimeoutType() == enumspb.TIMEOUT_TYPE_HEARTBEAT {
			setback.Failure.Class, setback.Failure.Cause = pipeline.Interrupted, "the worker stopped sending heartbeats"
		}
		_ = cause.LastHeartbeatDetails(&setback.Progress)
	}
	return setback
}

// setback makes a typed Temporal error, since Go's own types do not survive the trip to the workflow.
func (t *task) setback(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) && temporal.IsCanceledError(context.Cause(ctx)) {
		return temporal.NewCanceledError(t.pulse.latest())
	}
	failure := classify(err)
	if ctx.Err() != nil {
		failure = pipeline.Failure{Class: pipeline.Interrupted, Cause: context.Cause(ctx).Error()}
	}
	redactor := t.site.Redactor()
	failure.Cause, failure.Cure = pipeline.Clip(redactor.String(failure.Cause), pipeline.MaxText), redactor.String(failure.Cure)
	if t.repo != nil && failure.Class != pipeline.Interrupted && slices.ContainsFunc(t.repo.NonRetryable, matches(failure.Cause)) {
		failure.Class = pipeline.NonRetryable
	}
	return applicationError(Setback{failure, t.pulse.latest()})
}

func matches(text string) func(pattern string) bool {
	return func(pattern string) bool {
		matched, _ := regexp.MatchString(pattern, text) // the config was checked on loading
		return matched
	}
}

func applicationError(setback Setback) error {
	failure := setback.Failure
	// A short limit is waited out by Temporal's retry. A long one goes to the workflow, which gives up its place.
	delay := max(0, time.Until(failure.RetryAt))
	return temporal.NewApplicationErrorWithOptions(failure.Cause, string(failure.Class), temporal.ApplicationErrorOptions{
		NonRetryable:   failure.Class == pipeline.NonRetryable || delay > time.Minute,
		NextRetryDelay: delay,
		Details:        []any{setback},
	})
}

// decline hands back the work of an issue that this worker does not serve.
func (a *Activities) decline() error {
	const pause = 10 * time.Second
	return applicationError(Setback{Failure: pipeline.Failure{
		Class: pipeline.Wait, Cause: "the only worker is running " + a.Only.String() + " alone", Cure: "start `drover serve`", RetryAt: time.Now().Add(pause),
	}})
}

var agentClasses = map[agent.Class]pipeline.Class{
	agent.Transient: pipeline.Transient, agent.Interrupted: pipeline.Interrupted, agent.Wait: pipeline.Wait,
	agent.Fatal: pipeline.NonRetryable, agent.Unreadable: pipeline.Unreadable, agent.OverBudget: pipeline.OverBudget,
}

// classify says what should follow an error. What it does not know is transient.
func classify(err error) pipeline.Failure {
	if known, ok := errors.AsType[*pipeline.Failure](err); ok {
		return *known
	}
	failure := pipeline.Failure{
		Class: pipeline.Transient, Cause: err.Error(),
		Timeout: errors.Is(err, sandbox.ErrInactive) || errors.Is(err, sandbox.ErrWallClock),
	}
	as := func(class pipeline.Class, cure string) pipeline.Failure {
		failure.Class, failure.Cure = class, cure
		return failure
	}
	if e, ok := errors.AsType[*agent.Failure](err); ok {
		failure.Cause, failure.RetryAt = e.Cause, e.RetryAt
		return as(agentClasses[e.Class], e.Cure)
	}
	if e, ok := errors.AsType[*forge.Refusal](err); ok {
		failure.Cause = e.Op + ": " + e.Cause.Error()
		return as(pipeline.NonRetryable, e.Next)
	}
	if e, ok := errors.AsType[*forge.RateLimited](err); ok {
		failure.RetryAt = e.Until
		return as(pipeline.Wait, "")
	}
	if e, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		failure.Cause = "the sandbox does not work: " + e.Cause.Error()
		return as(pipeline.NonRetryable, e.Next)
	}
	if _, ok := errors.AsType[*sandbox.MissingProgramError](err); ok {
		return as(pipeline.NonRetryable, "install it, or make it visible with sandbox.mounts or sandbox.image")
	}
	_, overHTTP := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, errDrained), errors.Is(err, sandbox.ErrInterrupted):
		return as(pipeline.Interrupted, "")
	case errors.Is(err, git.ErrAuth):
		return as(pipeline.NonRetryable, "mend the token or the url")
	case errors.Is(err, git.ErrRefused):
		return as(pipeline.NonRetryable, "the work is kept: meet the rule or give the token that permission")
	case errors.Is(err, git.ErrUnsupported), errors.Is(err, git.ErrTooLarge), errors.Is(err, git.ErrNoBranch):
		return as(pipeline.NonRetryable, "see to that")
	case errors.Is(err, git.ErrUnreachable), errors.Is(err, io.ErrUnexpectedEOF), overHTTP:
		return as(pipeline.Wait, "")
	}
	return failure
}
