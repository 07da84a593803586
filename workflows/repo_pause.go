package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
)

const (
	// strikesToPause issues with one standing failure show that the fault is not in any of them.
	strikesToPause = 3
	// strikeLife keeps an issue that was left blocked long ago from counting for ever.
	strikeLife       = 24 * time.Hour
	maxStrikes       = 2000
	maxRepoDecisions = 50
)

// report is the shared breaker.
func (r *repoRun) report(ctx workflow.Context, report protocol.Report) error {
	r.consume(report.Labelled)
	s, now, issue := &r.state, workflow.Now(ctx), r.issueID(report.Number)
	s.Strikes = slices.DeleteFunc(s.Strikes, func(old protocol.Strike) bool {
		return old.Issue == issue || s.Pause == nil && now.Sub(old.At) > strikeLife
	})
	if report.Strike == "" {
		return nil
	}
	s.Strikes = append(s.Strikes[max(0, len(s.Strikes)-maxStrikes):], protocol.Strike{Issue: issue, Text: report.Strike, At: now})
	if alike := r.struckBy(report.Strike); len(alike) >= strikesToPause && s.Pause == nil {
		r.pause(ctx, fmt.Sprintf("%s failed alike: %s", pipeline.List(alike), report.Strike), report.Strike)
	}
	return nil
}

func (r *repoRun) struckBy(text string) []string {
	var issues []string
	for _, strike := range r.state.Strikes {
		if strike.Text == text {
			issues = append(issues, strike.Issue)
		}
	}
	return issues
}

func (r *repoRun) decide(ctx workflow.Context, d pipeline.Decision) (pipeline.Decided, error) {
	s := &r.state
	d.By, d.Note = cmp.Or(pipeline.Clip(strings.TrimSpace(d.By), 100), pipeline.Anonymous), pipeline.Clip(d.Note, 500)
	decided := pipeline.Decided{Decision: d, At: workflow.Now(ctx)}
	switch {
	case d.Malformed != "":
		decided.Refused = d.Malformed
	case d.Kind == protocol.PauseDecision && s.Pause != nil:
		decided.Refused = "the repository is already paused: " + s.Pause.Reason
	case d.Kind == protocol.PauseDecision:
		r.pause(ctx, strings.TrimSuffix(fmt.Sprintf("by %s: %s", d.By, d.Note), ": "), "")
	case d.Kind != protocol.ResumeDecision:
		decided.Refused = fmt.Sprintf("%q is no decision for a repository", d.Kind)
	case s.Pause == nil:
		decided.Refused = "the repository is not paused"
	default:
		r.resume(ctx, d)
	}
	s.Decisions = append(s.Decisions[max(0, len(s.Decisions)-maxRepoDecisions):], decided)
	return decided, nil
}

// pause has each holder ask for its place again, and so lose it, once its running step is over.
func (r *repoRun) pause(ctx workflow.Context, reason, strike string) {
	r.state.Pause = &protocol.Pause{Reason: reason, At: workflow.Now(ctx), Strike: strike}
	workflow.GetLogger(ctx).Warn("repository paused", "repo", r.state.Repo, "reason", reason)
	r.places.nudge(ctx, r.state.Leases.Held)
	r.tellQueue(ctx)
	r.show(ctx)
}

// resume also unblocks the issues that failed alike.
func (r *repoRun) resume(ctx workflow.Context, d pipeline.Decision) {
	s := &r.state
	var remaining []protocol.Strike
	for _, strike := range s.Strikes {
		if strike.Text != s.Pause.Strike && len(r.struckBy(strike.Text)) < strikesToPause {
			remaining = append(remaining, strike)
			continue
		}
		r.places.signal(ctx, strike.Issue, protocol.ResumedSignal, pipeline.Resumed{Strike: strike.Text, By: d.By, Note: d.Note}, nil)
	}
	s.Pause, s.Strikes = nil, remaining
	r.places.promote(ctx)
	r.tellQueue(ctx)
	r.show(ctx)
}

// tellQueue has those who wait ask again, so that they show why. Any beyond the first few do so later by themselves.
func (r *repoRun) tellQueue(ctx workflow.Context) {
	const most = 200 // Temporal bounds the signals that a workflow has under way
	queue := r.state.Leases.Queue
	r.places.nudge(ctx, queue[:min(len(queue), most)])
}

func (r *repoRun) show(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, render.RepoDetails(r.state.Repo, r.state.Pause))
}
