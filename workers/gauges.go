package workers

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

// scrapeTimeout is under Prometheus's own, so that the other metrics arrive while Temporal is down.
const scrapeTimeout = 8 * time.Second

var (
	reachableGauge = prometheus.NewDesc("drover_temporal_up", "Whether Temporal answered this scrape's questions.", nil, nil)
	issuesGauge    = prometheus.NewDesc("drover_issues", "Open issues in a state.", []string{"repo", "state"}, nil)
	pausedGauge    = prometheus.NewDesc("drover_repo_paused", "Whether a repository is paused.", []string{"repo"}, nil)
	backlogGauge   = prometheus.NewDesc("drover_queue_backlog_age_seconds", "Age of the oldest activity that no worker has taken.", []string{"queue"}, nil)
)

// Gauges reads from Temporal, at each scrape, what no one process knows. Every control worker gives the same figures.
type Gauges struct {
	Site      *site.Site
	Client    *client.Client
	Namespace string
}

// Describe implements prometheus.Collector.
func (g Gauges) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{reachableGauge, issuesGauge, pausedGauge, backlogGauge} {
		out <- gauge
	}
}

// Collect implements prometheus.Collector.
func (g Gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	err := errors.Join(g.issues(ctx, set), g.backlogs(ctx, set), g.pauses(ctx, set))
	set(reachableGauge, oneIf(err == nil))
	if err != nil {
		out <- prometheus.NewInvalidMetric(issuesGauge, err)
	}
}

type setGauge func(gauge *prometheus.Desc, value float64, labels ...string)

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (g Gauges) issues(ctx context.Context, set setGauge) error {
	for _, repo := range g.Site.Config().Repos {
		open, err := g.Client.List(ctx, client.Filter{Repo: repo.Name, Open: true})
		if err != nil {
			return err
		}
		counts := map[pipeline.Stage]float64{}
		for _, summary := range open {
			counts[summary.State]++
		}
		for _, stage := range pipeline.Stages() {
			if !stage.Ended() {
				set(issuesGauge, counts[stage], repo.Name, string(stage))
			}
		}
	}
	return nil
}

func (g Gauges) pauses(ctx context.Context, set setGauge) error {
	for _, repo := range g.Site.Config().Repos {
		status, err := g.Client.RepoStatus(ctx, repo.Name)
		if err != nil {
			return err
		}
		set(pausedGauge, oneIf(status.Pause != nil), repo.Name)
	}
	return nil
}

// backlogs shows a queue that has no worker, which the wait of activities that were taken never can.
func (g Gauges) backlogs(ctx context.Context, set setGauge) error {
	for _, queue := range protocol.Queues() {
		described, err := g.Client.Temporal.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: g.Namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: string(queue), Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
			TaskQueueType: enumspb.TASK_QUEUE_TYPE_ACTIVITY, ReportStats: true,
		})
		if err != nil {
			return err
		}
		set(backlogGauge, described.GetStats().GetApproximateBacklogAge().AsDuration().Seconds(), string(queue))
	}
	return nil
}
