// Package activities holds everything that drover's workflows have done for them.
// Each activity takes one struct and returns one, and their JSON is stored format.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/poll"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

// The activities' names.
const (
	Observe         = "Observe"
	Survey          = "Survey"
	Plan            = "Plan"
	Build           = "Build"
	CheckEvidence   = "CheckEvidence"
	RunGates        = "RunGates"
	Review          = "Review"
	Apply           = "Apply"
	Diagnose        = "Diagnose"
	Commit          = "Commit"
	Push            = "Push"
	OpenPullRequest = "OpenPullRequest"
	AdoptPush       = "AdoptPush"
	Integrate       = "Integrate"
	GateAhead       = "GateAhead"
	ReadCI          = "ReadCI"
	MarkReady       = "MarkReady"
	Merge           = "Merge"
	ReadLanded      = "ReadLanded"
	Conclude        = "Conclude"
	Project         = "Project"
	Archive         = "Archive"
	Poll            = "Poll"

	Lease         = "Lease"
	Report        = "Report"
	ClosedHolders = "ClosedHolders"
	Learn         = "Learn"
)

// Activities is what a worker's activities work with.
type Activities struct {
	Site    *site.Site
	Client  *client.Client
	Pollers *poll.Pollers
	// Only, if set, is the one issue that this worker serves. It hands back the work of all others.
	Only pipeline.IssueID
}

// Register adds the activities of one queue to its worker.
func (a *Activities) Register(registry worker.ActivityRegistry, queue protocol.Queue) {
	switch queue {
	case protocol.AgentsQueue:
		add(a, registry, Plan, (*task).plan)
		add(a, registry, Build, (*task).build)
		add(a, registry, Review, (*task).review)
		add(a, registry, Apply, (*task).apply)
		add(a, registry, Diagnose, (*task).diagnose)
	case protocol.GatesQueue:
		add(a, registry, RunGates, (*task).runGates)
		add(a, registry, GateAhead, (*task).gateAhead)
	case protocol.ControlQueue:
		add(a, registry, Observe, (*task).observe)
		add(a, registry, Survey, (*task).survey)
		add(a, registry, CheckEvidence, (*task).checkEvidence)
		add(a, registry, Commit, (*task).commit)
		add(a, registry, Push, (*task).push)
		add(a, registry, OpenPullRequest, (*task).openPullRequest)
		add(a, registry, AdoptPush, (*task).adoptPush)
		add(a, registry, Integrate, (*task).integrate)
		add(a, registry, ReadCI, (*task).readCI)
		add(a, registry, MarkReady, (*task).markReady)
		add(a, registry, Merge, (*task).merge)
		add(a, registry, ReadLanded, (*task).readLanded)
		add(a, registry, Conclude, (*task).conclude)
		add(a, registry, Project, (*task).project)
		add(a, registry, Archive, (*task).archive)
		registry.RegisterActivityWithOptions(a.poll, activity.RegisterOptions{Name: Poll})
		registry.RegisterActivityWithOptions(a.notify, activity.RegisterOptions{Name: Notify})
	}
}

// Job says whom an activity works for, and on what terms.
type Job struct {
	Issue pipeline.IssueID `json:"issue"`
	Run   string           `json:"run"`
	Base  string           `json:"base,omitempty"`
	// Policy is the digest of the settings under which the step was decided on.
	Policy  string `json:"policy,omitempty"`
	Sandbox string `json:"sandbox,omitempty"`
	// NotAfter is when the approval for the step lapses, if it needed one.
	NotAfter time.Time `json:"not_after,omitzero"`
}

func (j Job) job() Job { return j }

// Done is the result of an agent's or the gates' attempt.
type Done[E pipeline.Event] struct {
	Result E                `json:"result"`
	Charge *pipeline.Charge `json:"charge,omitempty"`
}

// task is one execution of an activity for an issue.
type task struct {
	Job
	site   *site.Site
	client *client.Client
	repo   *site.Project
	shelf  site.Shelf
	pulse  *pulse
}

// add registers an activity with what all share: heartbeats, the repository's settings, and typed, redacted errors.
func add[In interface{ job() Job }, Out any](a *Activities, registry worker.ActivityRegistry, name string, do func(*task, context.Context, In) (Out, error)) {
	registry.RegisterActivityWithOptions(func(ctx context.Context, in In) (out Out, err error) {
		job := in.job()
		if a.Only != (pipeline.IssueID{}) && a.Only != job.Issue {
			return out, a.decline()
		}
		t := &task{Job: job, site: a.Site, client: a.Client, shelf: a.Site.Shelf(job.Issue, job.Run), pulse: startPulse(ctx, workBeat)}
		defer t.pulse.stop()
		if t.repo, err = a.Site.Project(job.Issue.Repo, job.Sandbox); err == nil {
			out, err = do(t, ctx, in)
		}
		if err != nil {
			return out, t.setback(ctx, err)
		}
		return out, nil
	}, activity.RegisterOptions{Name: name})
}

// permitted checks, at the moment of use, that the terms on which a step was decided still hold.
func (t *task) permitted() error {
	switch {
	case t.Policy != t.repo.Digest():
		return &pipeline.Failure{Class: pipeline.Outdated, Cause: "this worker's settings for the repository are not those that the step was decided under"}
	case !t.NotAfter.IsZero() && time.Now().After(t.NotAfter):
		return &pipeline.Failure{Class: pipeline.Outdated, Cause: "the approval lapsed before it could be used"}
	}
	return nil
}
