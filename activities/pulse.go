package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
)

// Progress is what each heartbeat carries, so that the workflow has it if the worker dies.
type Progress struct {
	LastProgress time.Time            `json:"last_progress,omitzero"`
	CostUSD      float64              `json:"cost_usd,omitempty"`
	Checkpoint   *pipeline.Checkpoint `json:"checkpoint,omitempty"`
}

// pulse sends heartbeats for as long as the worker lives. Whether the work itself moves is for the supervisor to judge.
type pulse struct {
	mu       sync.Mutex
	progress Progress
	stop     func()
}

const (
	// workBeat is spaced further by the SDK. Each beat is a chance to hear of a cancellation.
	workBeat = 250 * time.Millisecond
	// pollBeat is slow, since every repository has a poll under way, and each beat is a write in Temporal.
	pollBeat = 15 * time.Second
)

func startPulse(ctx context.Context, every time.Duration) *pulse {
	beating, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p := &pulse{stop: cancel}
	ctx = client.WithHeartbeatGrace(ctx, activity.GetInfo(ctx).HeartbeatTimeout)
	go func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx, p.latest())
			case <-beating.Done():
				return
			}
		}
	}()
	return p
}

func (p *pulse) update(change func(*Progress)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.progress)
}

func (p *pulse) latest() Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.progress
}

func (p *pulse) moved(at time.Time) {
	p.update(func(progress *Progress) { progress.LastProgress = at })
}

var errDrained = errors.New("the worker was stopped")

// untilDrained ends the context when the worker is told to stop, for work too long to wait for.
func untilDrained(ctx context.Context) (context.Context, context.CancelFunc) {
	stopping := activity.GetWorkerStopChannel(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-stopping:
			cancel(errDrained)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
