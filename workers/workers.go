// Package workers wires workflows and activities to task queues, and starts and drains them.
package workers

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/poll"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/workflows"
)

const (
	// drainTimeout is how long a stopping worker lets activities save their work or finish.
	drainTimeout = 25 * time.Second
	// heartbeatEvery bounds how late a cancellation reaches an agent, and how much cost a killed worker leaves untold.
	heartbeatEvery = 2 * time.Second
	// controlSlots bounds the git and forge work at once. Each repository's poll takes one more.
	controlSlots = 32
	// cachedWorkflows bounds memory. An issue that is not cached is replayed when it next has news.
	cachedWorkflows = 500
)

// LimitCache must be called before anything in the process starts a Temporal worker, the embedded server included.
func LimitCache() { worker.SetStickyWorkflowCacheSize(cachedWorkflows) }

// Options say which workers to run. With no queues, only workflows are run: no paid work and no forge call.
type Options struct {
	Site    *site.Site
	Client  *client.Client
	Pollers *poll.Pollers
	Queues  []protocol.Queue
	// Private takes activities from the queues of one task file, in place of the shared ones.
	Private string
	// Only hands back the activities of every other issue.
	Only pipeline.IssueID
}

// Group is a set of running workers.
type Group struct {
	// attempts are the agents' and gates' workers. They stop first, while control can still hear of their checkpoints.
	attempts, control []worker.Worker
	stopUpkeep        func()
}

// Start starts the workers, and has each configured repository polled if this worker can serve it.
func Start(ctx context.Context, options Options) (*Group, error) {
	g := &Group{stopUpkeep: func() {}}
	sharedControl := slices.Contains(options.Queues, protocol.ControlQueue) && options.Private == ""
	if !sharedControl && (len(options.Queues) == 0 || options.Private != "") {
		g.control = append(g.control, newWorker(options, protocol.ControlQueue, "", false))
	}
	for _, queue := range options.Queues {
		w := newWorker(options, queue, options.Private, true)
		if queue == protocol.ControlQueue {
			g.control = append(g.control, w)
		} else {
			g.attempts = append(g.attempts, w)
		}
	}
	for _, w := range slices.Concat(g.control, g.attempts) {
		if err := w.Start(); err != nil {
			g.Stop()
			return nil, fmt.Errorf("starting a worker: %w", err)
		}
	}
	servesAll := sharedControl && options.Only == (pipeline.IssueID{})
	if len(options.Queues) > 0 {
		g.stopUpkeep = startUpkeep(ctx, options, servesAll)
	}
	if servesAll {
		if err := Watch(ctx, options.Site, options.Client); err != nil {
			g.Stop()
			return nil, err
		}
	}
	return g, nil
}

// Watch has every configured repository polled.
func Watch(ctx context.Context, s *site.Site, c *client.Client) error {
	for _, repo := range s.Config().Repos {
		if err := c.Watch(ctx, repo.Name); err != nil {
			return fmt.Errorf("starting to poll: %w", err)
		}
	}
	scheduleLessons(ctx, s, c)
	return nil
}

// LookerIdentity starts the identity of a worker that will not stay to serve other issues.
const LookerIdentity = "drover-cli"

func newWorker(options Options, queue protocol.Queue, private string, withActivities bool) worker.Worker {
	cfg := options.Site.Config()
	runsWorkflows := queue == protocol.ControlQueue && private == ""
	settings := worker.Options{
		DisableWorkflowWorker:        !runsWorkflows,
		LocalActivityWorkerOnly:      !withActivities,
		WorkerStopTimeout:            drainTimeout,
		MaxHeartbeatThrottleInterval: heartbeatEvery,
		MaxConcurrentActivityExecutionSize: map[protocol.Queue]int{
			protocol.ControlQueue: controlSlots + len(cfg.Repos), protocol.AgentsQueue: cfg.Slots.Agents, protocol.GatesQueue: cfg.Slots.Gates,
		}[queue],
		// An issue's workflow task stays open while it asks a grantor, whose own task must find a slot.
		MaxConcurrentWorkflowTaskExecutionSize: 20_000,
		// A machine busy with builds can stall any goroutine for longer than the default second.
		DeadlockDetectionTimeout: 30 * time.Second,
	}
	if !withActivities || options.Only != (pipeline.IssueID{}) {
		settings.Identity = fmt.Sprintf("%s:%d", LookerIdentity, os.Getpid())
	}
	w := worker.New(options.Client.Temporal, queue.For(private), settings)
	if runsWorkflows {
		workflows.Register(w)
		activities.RegisterLocal(w, options.Client)
	}
	if withActivities {
		(&activities.Activities{Site: options.Site, Client: options.Client, Pollers: options.Pollers, Only: options.Only}).Register(w, queue)
	}
	return w
}

// Stop drains the workers: agents save a checkpoint, and forge calls finish.
func (g *Group) Stop() {
	g.stopUpkeep()
	for _, workers := range [][]worker.Worker{g.attempts, g.control} {
		var stopping sync.WaitGroup
		for _, w := range workers {
			stopping.Go(w.Stop)
		}
		stopping.Wait()
	}
}
