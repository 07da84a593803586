package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// notify tells of each new need for a person. It runs beside the pipeline, which never waits for it.
func (r *issueRun) notify(ctx workflow.Context) {
	s := &r.state
	announce(ctx, protocol.ControlQueue.For(r.in.Private), s.NeedsPerson, func() protocol.Notice {
		id := s.Need()
		if id == "" {
			return protocol.Notice{}
		}
		status := s.Status()
		return protocol.Notice{
			ID: id, Event: protocol.NeedsPerson, Repo: s.Issue.Repo, Number: s.Issue.Number, State: s.Stage,
			Title: pipeline.Clip(status.Title, 200), Reason: pipeline.Clip(s.Reason, 1000), Next: pipeline.Clip(s.Advice, 1000),
			URL: cmp.Or(status.PullRequestURL, status.URL),
		}
	})
}

// notify tells of each pause.
func (r *repoRun) notify(ctx workflow.Context) {
	s := &r.state
	paused := func() bool { return s.Pause != nil }
	announce(ctx, string(protocol.ControlQueue), paused, func() protocol.Notice {
		if !paused() {
			return protocol.Notice{}
		}
		return protocol.Notice{
			ID: pipeline.Digest(s.Repo, s.Pause.At.UnixNano()), Event: protocol.RepoPaused, Repo: s.Repo,
			Reason: pipeline.Clip(s.Pause.Reason, 1000), Next: fmt.Sprintf("`drover resume %s`", s.Repo),
		}
	})
}

// announce sends each new notice that current gives. It keeps trying only while a person is still needed.
func announce(ctx workflow.Context, queue string, needed func() bool, current func() protocol.Notice) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queue,
		Summary:             "telling a person, if notify_url_env is set",
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 10 * time.Minute},
	})
	var last protocol.Notice
	isNew := func() bool {
		id := current().ID
		return id != "" && id != last.ID
	}
	for workflow.Await(ctx, isNew) == nil {
		last = current()
		sending, cancel := workflow.WithCancel(ctx)
		sent := workflow.ExecuteActivity(sending, activities.Notify, last)
		waitUntil(ctx, func() bool { return sent.IsReady() || !needed() || isNew() })
		if !sent.IsReady() {
			cancel()
		} else if err := sent.Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Warn("a notification was not delivered", "repo", last.Repo, "error", err)
		}
	}
}
