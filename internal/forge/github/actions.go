package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

var notStarted = regexp.MustCompile(`^The job was not (started|acquired)`)

type workflowRun struct {
	ID         int64
	Name       string
	Event      string
	Status     string
	Conclusion string
	WebURL     string `json:"html_url"`
	Workflow   int64  `json:"workflow_id"`
	Suite      int64  `json:"check_suite_id"`
	// superseded means that the same workflow has run again on the same event.
	superseded bool
}

func (f *Forge) workflowRuns(ctx context.Context, sha string) (runs []workflowRun, err error) {
	type page struct {
		Runs []workflowRun `json:"workflow_runs"`
	}
	err = walk(ctx, f, f.route("/actions/runs"), url.Values{"head_sha": {sha}}, func(p page) bool {
		runs = append(runs, p.Runs...)
		return true
	})
	for i, run := range runs {
		runs[i].superseded = slices.ContainsFunc(runs, func(other workflowRun) bool {
			return other.Workflow == run.Workflow && other.Event == run.Event && other.ID > run.ID
		})
	}
	return runs, err
}

func (f *Forge) jobs(ctx context.Context, workflows []workflowRun) (runs []checkRun, err error) {
	for _, workflow := range workflows {
		err := walk(ctx, f, f.route("/actions/runs/%d/jobs", workflow.ID), nil, func(p struct{ Jobs []checkRun }) bool {
			for _, job := range p.Jobs {
				job.App.Slug, job.Suite.ID = actionsApp, workflow.Suite
				runs = append(runs, job)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// unstarted stands in for jobs that have no check run: those that wait for
// others, and those of a workflow that never began. Without it, a workflow
// between two stages would look finished.
func unstarted(workflows []workflowRun, runs []checkRun) (checks []forge.Check) {
	for _, workflow := range workflows {
		state := runState(workflow.Status, workflow.Conclusion)
		shown := slices.ContainsFunc(runs, func(run checkRun) bool {
			return run.Suite.ID == workflow.Suite && (state != forge.Pending || run.Status != "completed")
		})
		if !shown && !workflow.superseded {
			checks = append(checks, forge.Check{ID: workflow.ID, Source: forge.FromWorkflow, Name: workflow.Name,
				State: state, URL: workflow.WebURL, Description: workflow.Conclusion})
		}
	}
	return checks
}

// annotations returns the first page, which is more than anyone reads.
func (f *Forge) annotations(ctx context.Context, id int64) ([]forge.Annotation, error) {
	owner, repo := f.repo()
	listed, _, err := f.api.Checks.ListCheckRunAnnotations(ctx, owner, repo, id, &gh.ListOptions{PerPage: pageSize})
	if rest.Hidden(err) {
		return nil, nil
	}
	var annotations []forge.Annotation
	for _, a := range listed {
		annotations = append(annotations, forge.Annotation{Path: a.GetPath(), Line: a.GetStartLine(),
			Level: a.GetAnnotationLevel(), Message: a.GetMessage()})
	}
	return annotations, err
}

// CheckLog implements forge.Forge. For another app's check run, the text is its report.
func (f *Forge) CheckLog(ctx context.Context, check forge.Check) (log forge.CheckLog, err error) {
	switch check.Source {
	case forge.FromActions:
		log, err = rest.Log(ctx, f.client, f.api.BaseURL.String()+f.route("/actions/jobs/%d/logs", check.ID))
		// A log expires, and a job that never started has none. Annotations remain.
		if rest.Hidden(err) || errors.Is(err, forge.ErrGone) {
			err = nil
		}
	case forge.FromCheckRun:
		var run checkRun
		if err = f.get(ctx, f.route("/check-runs/%d", check.ID), &run); err == nil {
			log, err = forge.ReadLog(strings.NewReader(strings.TrimSpace(run.Output.Summary + "\n\n" + run.Output.Text)))
		}
	default:
		err = forge.ErrUnsupported
	}
	if err == nil {
		log.Annotations, err = f.annotations(ctx, check.ID)
	}
	return log, err
}

// Rerun implements forge.Forge. GitHub declines while the job's workflow is
// still running, or without write access to Actions: both are ErrUnsupported.
func (f *Forge) Rerun(ctx context.Context, check forge.Check) error {
	if check.Source != forge.FromActions {
		return forge.ErrUnsupported
	}
	owner, repo := f.repo()
	_, err := f.api.Actions.RerunJobByID(ctx, owner, repo, check.ID)
	if errors.Is(err, forge.ErrForbidden) {
		return fmt.Errorf("re-running %s (%s): %w", check.Name, rest.Status(err).Message, forge.ErrUnsupported)
	}
	return err
}
