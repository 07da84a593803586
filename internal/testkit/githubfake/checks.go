package githubfake

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

// Job is a check run.
type Job struct {
	Name string
	// Conclusion is one of GitHub's, or empty while it runs.
	Conclusion string
	// Log is the log of an Actions job, or the summary of another app's run.
	Log         string
	Annotations []forge.Annotation
}

type job struct {
	Job
	id       int64
	sha, app string
	suite    int64
	// replaced hides an earlier attempt from its run's list of jobs.
	replaced bool
}

// AddCheckRun reports a run of an app other than Actions, and returns its id.
func (r *Repo) AddCheckRun(sha, app string, run Job) int64 {
	defer r.server.lock()()
	return r.addJob(job{Job: run, sha: sha, app: app, suite: r.server.nextID()})
}

// FinishJob concludes a check run.
func (r *Repo) FinishJob(id int64, conclusion string) {
	defer r.server.lock()()
	r.job(id).Conclusion = conclusion
}

// RunningJobs lists the ids of a commit's check runs that have no conclusion.
func (r *Repo) RunningJobs(sha string) (ids []int64) {
	defer r.server.lock()()
	for _, j := range r.jobs {
		if j.sha == sha && j.Conclusion == "" {
			ids = append(ids, j.id)
		}
	}
	return ids
}

func (r *Repo) addJob(j job) int64 {
	j.id = r.server.nextID()
	r.jobs = append(r.jobs, &j)
	return j.id
}

func (r *Repo) job(id int64) *job {
	if i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return r.jobs[i]
	}
	return nil
}

// passes reports whether the newest status or check run of a name satisfies protection.
func (r *Repo) passes(sha, name string) bool {
	for _, status := range r.statuses[sha] {
		if status.GetContext() == name {
			return status.GetState() == "success"
		}
	}
	for _, j := range slices.Backward(r.jobs) {
		if j.sha == sha && j.Name == name {
			return slices.Contains([]string{"success", "skipped", "neutral"}, j.Conclusion)
		}
	}
	return false
}

func (c *call) createStatus() reply {
	status, sha := input[gh.RepoStatus](c), c.req.PathValue("sha")
	status.ID = new(c.nextID())
	c.repo.statuses[sha] = slices.Insert(c.repo.statuses[sha], 0, status)
	return created(status)
}

func (c *call) listStatuses() reply { return paged(c, c.repo.statuses[c.req.PathValue("ref")]) }

// progressJSON is what check runs, jobs and workflow runs share.
type progressJSON struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion,omitempty"`
	WebURL     string `json:"html_url"`
}

func (r *Repo) progress(id int64, name, conclusion string) progressJSON {
	status := "completed"
	if conclusion == "" {
		status = "in_progress"
	}
	return progressJSON{id, name, status, conclusion, fmt.Sprintf("%s/runs/%d", r.json().WebURL, id)}
}

type checkRunJSON struct {
	progressJSON
	App    gh.App            `json:"app"`
	Suite  gh.CheckSuite     `json:"check_suite"`
	Output gh.CheckRunOutput `json:"output"`
}

func (r *Repo) checkRun(j *job) checkRunJSON {
	run := checkRunJSON{r.progress(j.id, j.Name, j.Conclusion), gh.App{Slug: &j.app}, gh.CheckSuite{ID: &j.suite},
		gh.CheckRunOutput{AnnotationsCount: new(len(j.Annotations))}}
	if j.app != actionsApp {
		run.Output.Summary = &j.Log
	}
	return run
}

// counted is a page of a list that comes inside an object.
func counted[T any](c *call, field string, all []T) reply {
	part, link := page(c, all)
	return reply{status: http.StatusOK, link: link, body: map[string]json.RawMessage{"total_count": under(len(all)), field: under(part)}}
}

// listCheckRuns lets earlier attempts linger, as GitHub does across suites.
func (c *call) listCheckRuns() reply {
	var runs []checkRunJSON
	for _, j := range slices.Backward(c.repo.jobs) {
		if j.sha == c.req.PathValue("ref") {
			runs = append(runs, c.repo.checkRun(j))
		}
	}
	return counted(c, "check_runs", runs)
}

func (c *call) getCheckRun() reply { return ok(c.repo.checkRun(c.namedJob("check_run_id"))) }

func (c *call) listAnnotations() reply {
	var annotations []gh.CheckRunAnnotation
	for _, a := range c.namedJob("check_run_id").Annotations {
		annotations = append(annotations, gh.CheckRunAnnotation{Path: &a.Path, StartLine: &a.Line, AnnotationLevel: &a.Level, Message: &a.Message})
	}
	return paged(c, annotations)
}

// namedJob fails the test for an id that the fake never gave out.
func (c *call) namedJob(parameter string) *job {
	j := c.repo.job(c.id(parameter))
	if j == nil {
		c.t.Errorf("%s names no check run", c.req.URL.Path)
		return &job{}
	}
	return j
}

func (c *call) getJobLog() reply {
	return reply{status: http.StatusFound, location: fmt.Sprintf("%s/%s?job=%d", c.storage.URL, c.repo.name, c.namedJob("job_id").id)}
}

// serveLog is the storage host that a log's link leads to.
func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.t.Error("a GitHub token was sent to the host that stores logs")
	}
	id, _ := strconv.ParseInt(r.URL.Query().Get("job"), 10, 64)
	s.mu.Lock()
	log := s.repos[strings.ToLower(r.URL.Path[1:])].job(id).Log
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, log)
}
