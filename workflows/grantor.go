package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/activities"
	"github.com/drover/drover/internal/lease"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// A terminated or reset workflow gives nothing back, so holders are checked: often while others wait.
const (
	reclaimWhileQueued = 10 * time.Second
	reclaimWhileHeld   = 5 * time.Minute
)

// grantor is the side of the lease protocol that Repo, Budget and Lane share.
type grantor struct {
	resource pipeline.Resource
	table    *lease.Table
	admit    lease.Admit
	// charge, if set, hears what closed holders had spent.
	charge func(usd float64)
	// signalling counts the signals under way, which must arrive before the workflow continues as new.
	signalling int
}

// answer enters or releases a holder, and says at once whether it holds. Those promoted meanwhile are nudged.
func (g *grantor) answer(ctx workflow.Context, request protocol.LeaseRequest) pipeline.LeaseAnswered {
	if request.Release {
		g.table.Release(request.Holder)
	} else {
		g.table.Ask(request.Entry)
	}
	g.nudge(ctx, slices.DeleteFunc(g.table.Promote(g.admit), func(e lease.Entry) bool { return e.Holder == request.Holder }))
	entry, held := g.table.Lease(request.Holder)
	if !held {
		return pipeline.LeaseAnswered{Position: g.table.Position(request.Holder)}
	}
	return pipeline.LeaseAnswered{Run: entry.Run, Granted: true, USD: entry.Amount}
}

func (g *grantor) promote(ctx workflow.Context) { g.nudge(ctx, g.table.Promote(g.admit)) }

// dismissQueue is for when nothing will come back. All but the one who is being answered ask again, and hear when to return.
func (g *grantor) dismissQueue(ctx workflow.Context, answered string) {
	g.nudge(ctx, slices.DeleteFunc(g.table.Queue, func(e lease.Entry) bool { return e.Holder == answered }))
	g.table.Queue = nil
}

// nudge tells holders to ask again. One that is gone loses its entry.
func (g *grantor) nudge(ctx workflow.Context, entries []lease.Entry) {
	for _, entry := range entries {
		g.signal(ctx, entry.Holder, protocol.LeaseSignal, pipeline.LeaseNudged{Resource: g.resource}, func(ctx workflow.Context) {
			g.table.Reclaim(entry)
			g.promote(ctx)
		})
	}
}

func (g *grantor) signal(ctx workflow.Context, id, name string, input any, gone func(workflow.Context)) {
	g.signalling++
	sent := workflow.SignalExternalWorkflow(ctx, id, "", name, input)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if sent.Get(ctx, nil) != nil && gone != nil {
			gone(ctx)
		}
		g.signalling--
	})
}

// serve reclaims leases until it is time to continue as new, or the workflow is cancelled.
func (g *grantor) serve(ctx workflow.Context) error {
	for !historyIsLong(ctx) && ctx.Err() == nil {
		waitUntil(ctx, func() bool { return len(g.table.Held) > 0 || historyIsLong(ctx) })
		wanted := func() bool { return len(g.table.Queue) > 0 || historyIsLong(ctx) }
		if waitAtMost(ctx, reclaimWhileHeld, "before checking the holders", wanted) {
			waitAtMost(ctx, reclaimWhileQueued, "before checking the holders", func() bool { return historyIsLong(ctx) })
		}
		g.reclaim(ctx)
	}
	waitUntil(ctx, func() bool { return g.quiet(ctx) })
	return ctx.Err()
}

func (g *grantor) quiet(ctx workflow.Context) bool {
	return g.signalling == 0 && workflow.AllHandlersFinished(ctx)
}

func (g *grantor) reclaim(ctx workflow.Context) {
	if len(g.table.Held) == 0 {
		return
	}
	var closed activities.Holders
	if err := locally(ctx, activities.ClosedHolders, "find holders that are gone", activities.Holders{Entries: slices.Clone(g.table.Held)}).Get(ctx, &closed); err != nil {
		return
	}
	for _, entry := range closed.Entries {
		g.table.Reclaim(entry)
	}
	if g.charge != nil {
		g.charge(closed.UntoldUSD)
	}
	g.nudge(ctx, closed.Entries) // a reset one may believe that it still holds
	g.promote(ctx)
}
