package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drover/drover/internal/demo"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/receipt"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/site"
)

// tour takes the demo's issues one at a time. All that it says of their outcome is read from the running system.
type tour struct {
	exit    bool
	program string

	session *session
	project *site.Project
	// issue is the one on show.
	issue    pipeline.IssueID
	progress *progress
}

func (t *tour) give(ctx context.Context, s *session) (err error) {
	t.session = s
	if t.project, err = s.site.Project(demo.Repo, ""); err != nil {
		return err
	}
	t.showAddresses()
	for _, story := range []func(context.Context) error{t.honest, t.lie, t.breaker} {
		if err := story(ctx); err != nil {
			return err
		}
	}
	fmt.Println("\nThat is all three. For a repository of your own, run `drover init` in it.")
	if !t.exit {
		t.showAddresses()
		<-ctx.Done()
	}
	return nil
}

func (t *tour) showAddresses() {
	if !t.exit {
		fmt.Printf("\nDashboard        %s\nTemporal Web UI  %s\nCtrl-C ends the demo, and deletes its files.\n", t.session.host.DashboardURL, t.session.host.UIURL)
	}
}

func (t *tour) honest(ctx context.Context) error {
	status, err := t.tell(ctx, demo.Honest, "1. An honest agent makes two mistakes. A gate catches one, a reviewer the other.", pipeline.StageMerged)
	if err != nil {
		return err
	}
	for _, check := range status.Tests {
		say("%s", check.Text)
	}
	report, err := receipt.Verify(ctx, t.project, t.issue)
	if err != nil {
		return err
	}
	if !report.Verified {
		return fmt.Errorf("the receipt does not hold:\n%s", verificationText(report))
	}
	say("The receipt in pull request #%d holds: %d checks against git.", report.PullRequest, len(report.Checks))
	t.suggest("verify")
	return nil
}

func (t *tour) lie(ctx context.Context) error {
	_, err := t.tell(ctx, demo.Lie, "2. An agent lies about its work. drover checks each claim against the files.", pipeline.StageReviewRequired)
	if err == nil {
		say("Nothing was pushed. The work is kept for a person to judge.")
		t.suggest("diff")
	}
	return err
}

func (t *tour) breaker(ctx context.Context) error {
	if _, err := t.tell(ctx, demo.Breaker, "3. An agent keeps crashing. The breaker trips, so that no more is spent.", pipeline.StageBlocked); err != nil {
		return err
	}
	if t.exit {
		say("It would wait for your `drover unblock`. With --exit, the demo is unblocking it for you.")
		if _, err := t.session.client.Decide(ctx, t.issue, pipeline.Decision{Kind: pipeline.Unblock, By: "the demo"}); err != nil {
			return err
		}
	} else {
		say("It waits for you, for as long as it takes. In another terminal, run:")
		t.suggest("unblock")
	}
	status, err := t.await(ctx, func(s pipeline.Status) bool { return s.State != pipeline.StageBlocked })
	if err == nil {
		_, err = t.follow(ctx, status, pipeline.StageMerged)
	}
	return err
}

// tell files a story's issue, for the poller to find, and follows it.
func (t *tour) tell(ctx context.Context, story demo.Story, heading string, want pipeline.Stage) (status pipeline.Status, err error) {
	fmt.Printf("\n%s\n", heading)
	text, err := story.Issue()
	if err != nil {
		return status, err
	}
	forge, err := t.project.Local()
	if err != nil {
		return status, err
	}
	t.issue, t.progress = pipeline.IssueID{Repo: demo.Repo}, newProgress(false)
	if t.issue.Number, err = forge.AddIssue(ctx, string(story), text); err != nil {
		return status, err
	}
	const longestStart = 5 * time.Minute
	starting, cancel := context.WithTimeout(ctx, longestStart)
	defer cancel()
	if status, err = t.await(starting, func(pipeline.Status) bool { return true }); err != nil {
		return status, fmt.Errorf("waiting for %s to start: %w", t.issue, err)
	}
	return t.follow(ctx, status, want)
}

func (t *tour) follow(ctx context.Context, status pipeline.Status, want pipeline.Stage) (pipeline.Status, error) {
	status, err := t.progress.follow(ctx, t.session.client, t.issue, status)
	if err != nil {
		return status, err
	}
	say("%s", render.OneLine(status.Reason, 200))
	if status.State != want {
		return status, fmt.Errorf("%s was to end as %s, but is %s", t.issue, want, status.State)
	}
	return status, nil
}

// await waits until the issue has a run, and its status meets the condition.
func (t *tour) await(ctx context.Context, condition func(pipeline.Status) bool) (pipeline.Status, error) {
	for {
		status, err := t.session.client.Status(ctx, t.issue)
		if err == nil && condition(status) {
			return status, nil
		}
		select {
		case <-time.After(progressEvery):
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

// suggest prints a command that works for as long as the demo is up.
func (t *tour) suggest(verb string) {
	if !t.exit {
		say("  %s %s %s --config %s", t.program, verb, shellWord(t.issue.String()), shellWord(t.session.site.Config().Path))
	}
}

// say prints a line under the state names of the progress lines.
func say(format string, args ...any) { fmt.Printf("%9s%s\n", "", fmt.Sprintf(format, args...)) }

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
