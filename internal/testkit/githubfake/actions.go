package githubfake

import (
	"hash/crc32"
	"net/http"
	"slices"
)

const actionsApp = "github-actions"

// Workflow is a run of an Actions workflow.
type Workflow struct {
	Name string
	// Event is what started it, such as push or pull_request.
	Event string
	Jobs  []Job
	// Unfinished keeps it in progress, as when jobs that need others are still to come.
	Unfinished bool
}

type workflowRun struct {
	Workflow
	id, suite int64
	sha       string
}

// AddWorkflow reports a run on a commit, and returns the ids of its jobs. One
// without jobs failed to start.
func (r *Repo) AddWorkflow(sha string, workflow Workflow) (ids []int64) {
	defer r.server.lock()()
	run := &workflowRun{Workflow: workflow, id: r.server.nextID(), suite: r.server.nextID(), sha: sha}
	r.workflows = append(r.workflows, run)
	for _, j := range workflow.Jobs {
		ids = append(ids, r.addJob(job{Job: j, sha: sha, app: actionsApp, suite: run.suite}))
	}
	return ids
}

func (r *Repo) jobsOf(suite int64) (jobs []progressJSON) {
	for _, j := range r.jobs {
		if j.suite == suite && !j.replaced {
			jobs = append(jobs, r.progress(j.id, j.Name, j.Conclusion))
		}
	}
	return jobs
}

func (r *Repo) anyJob(suite int64, conclusion string) bool {
	return slices.ContainsFunc(r.jobsOf(suite), func(j progressJSON) bool { return j.Conclusion == conclusion })
}

func (r *Repo) conclusion(run *workflowRun) string {
	switch {
	case run.Unfinished || r.anyJob(run.suite, ""):
		return ""
	case len(run.Jobs) == 0:
		return "startup_failure"
	case r.anyJob(run.suite, "failure"):
		return "failure"
	}
	return "success"
}

func (c *call) listWorkflowRuns() reply {
	type runJSON struct {
		progressJSON
		Event    string `json:"event"`
		Workflow uint32 `json:"workflow_id"`
		Suite    int64  `json:"check_suite_id"`
	}
	var runs []runJSON
	for _, run := range slices.Backward(c.repo.workflows) {
		if run.sha == c.query("head_sha") {
			runs = append(runs, runJSON{c.repo.progress(run.id, run.Name, c.repo.conclusion(run)), run.Event,
				crc32.ChecksumIEEE([]byte(run.Name)), run.suite})
		}
	}
	return counted(c, "workflow_runs", runs)
}

func (c *call) listJobs() reply {
	var jobs []progressJSON
	for _, run := range c.repo.workflows {
		if run.id == c.id("run_id") {
			jobs = c.repo.jobsOf(run.suite)
		}
	}
	return counted(c, "jobs", jobs)
}

// rerunJob starts a new attempt, which runs until FinishJob.
func (c *call) rerunJob() reply {
	earlier := c.namedJob("job_id")
	if c.repo.anyJob(earlier.suite, "") {
		return problem(http.StatusForbidden, "This workflow is already running")
	}
	again := *earlier
	again.Conclusion, earlier.replaced = "", true
	c.repo.addJob(again)
	return created(struct{}{})
}
