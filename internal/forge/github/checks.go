package github

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

const actionsApp = "github-actions"

// checkRun is a check run, or the Actions job that has the same id.
type checkRun struct {
	ID         int64
	Name       string
	Status     string
	Conclusion string
	WebURL     string `json:"html_url"`
	App        struct{ Slug string }
	Suite      struct{ ID int64 } `json:"check_suite"`
	Output     struct {
		Title, Summary, Text string
		Annotations          int `json:"annotations_count"`
	}
}

func runState(status, conclusion string) forge.CheckState {
	if status != "completed" {
		return forge.Pending
	}
	switch conclusion {
	case "success":
		return forge.Passed
	case "skipped", "neutral":
		return forge.Skipped
	case "cancelled", "stale", "action_required", "startup_failure":
		return forge.NeverRan
	}
	return forge.Failed
}

// Checks implements forge.Forge. The combined status is no use: it leaves out
// check runs, and is pending when there is nothing.
func (f *Forge) Checks(ctx context.Context, sha string) ([]forge.Check, error) {
	checks, err := f.statuses(ctx, sha)
	if err != nil {
		return nil, err
	}
	workflows, workflowsErr := f.workflowRuns(ctx, sha)
	if workflowsErr != nil && !rest.Hidden(workflowsErr) {
		return nil, workflowsErr
	}
	runs, err := f.checkRuns(ctx, sha)
	// A fine-grained token can't read check runs, but can read those of Actions as jobs.
	if errors.Is(err, forge.ErrForbidden) && workflowsErr == nil {
		runs, err = f.jobs(ctx, workflows)
	}
	if err != nil {
		return nil, err
	}
	runs = newestAttempts(runs, workflows)
	for _, run := range runs {
		check, err := f.check(ctx, run)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	checks = append(checks, unstarted(workflows, runs)...)
	forge.SortChecks(checks)
	return checks, nil
}

var statusStates = map[string]forge.CheckState{"success": forge.Passed, "failure": forge.Failed, "error": forge.Failed}

func (f *Forge) statuses(ctx context.Context, sha string) ([]forge.Check, error) {
	statuses, err := list[gh.RepoStatus](ctx, f, f.route("/commits/%s/statuses", url.PathEscape(sha)), nil)
	var checks []forge.Check
	for _, s := range statuses {
		checks = append(checks, forge.Check{ID: s.GetID(), Source: forge.FromStatus, Name: s.GetContext(),
			State: cmp.Or(statusStates[s.GetState()], forge.Pending), URL: s.GetTargetURL(), Description: s.GetDescription()})
	}
	return forge.NewestByName(checks), err
}

func (f *Forge) checkRuns(ctx context.Context, sha string) (runs []checkRun, err error) {
	type page struct {
		Runs []checkRun `json:"check_runs"`
	}
	err = walk(ctx, f, f.route("/commits/%s/check-runs", url.PathEscape(sha)), nil, func(p page) bool {
		runs = append(runs, p.Runs...)
		return true
	})
	return runs, err
}

// newestAttempts drops what has been run again. A name alone doesn't identify
// a job: another workflow, or the same one on another event, may use it too.
func newestAttempts(runs []checkRun, workflows []workflowRun) []checkRun {
	type job struct {
		app, name string
		suite     int64
	}
	slices.SortFunc(runs, func(a, b checkRun) int { return cmp.Compare(b.ID, a.ID) })
	seen := map[job]bool{}
	return slices.DeleteFunc(runs, func(run checkRun) bool {
		key := job{app: run.App.Slug, name: run.Name}
		if key.app == actionsApp {
			key.suite = run.Suite.ID
		}
		repeated := seen[key]
		seen[key] = true
		return repeated || slices.ContainsFunc(workflows, func(w workflowRun) bool { return w.Suite == run.Suite.ID && w.superseded })
	})
}

func (f *Forge) check(ctx context.Context, run checkRun) (forge.Check, error) {
	check := forge.Check{ID: run.ID, Source: forge.FromCheckRun, Name: run.Name, URL: run.WebURL,
		State: runState(run.Status, run.Conclusion), Description: cmp.Or(run.Output.Title, run.Conclusion)}
	if run.App.Slug != actionsApp {
		return check, nil
	}
	check.Source = forge.FromActions
	if check.State != forge.Failed || run.Output.Annotations == 0 {
		return check, nil
	}
	// A job that found no credit or no runner fails like any other, but for its annotation.
	annotations, err := f.annotations(ctx, run.ID)
	for _, annotation := range annotations {
		if notStarted.MatchString(annotation.Message) {
			check.State, check.Description = forge.NeverRan, annotation.Message
		}
	}
	return check, err
}
