package workflows

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

// inbox hands each signal's raw input to its handler. The SDK would drop a signal that doesn't fit a type.
type inbox struct{ selector workflow.Selector }

func newInbox(ctx workflow.Context) *inbox { return &inbox{workflow.NewSelector(ctx)} }

func (in *inbox) on(ctx workflow.Context, name string, handle func(input []byte)) {
	in.selector.AddReceive(workflow.GetSignalChannel(ctx, name), func(channel workflow.ReceiveChannel, _ bool) {
		var raw converter.RawValue
		if channel.ReceiveAsync(&raw) {
			handle(raw.Payload().GetData())
		}
	})
}

func (in *inbox) serve(ctx workflow.Context) {
	for {
		waitUntil(ctx, in.selector.HasPending)
		if ctx.Err() != nil {
			return
		}
		in.drain(ctx)
	}
}

// drain handles what has arrived. Called last before continuing as new, it loses no signal.
func (in *inbox) drain(ctx workflow.Context) {
	for in.selector.HasPending() {
		in.selector.Select(ctx)
	}
}

// decoded adapts the handler of a signal that only drover sends. Unreadable input is the zero value.
func decoded[T any](handle func(T)) func([]byte) {
	return func(input []byte) {
		var value T
		_ = json.Unmarshal(input, &value)
		handle(value)
	}
}

// waitUntil blocks until the condition holds, or the context is cancelled.
func waitUntil(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }

// waitAtMost is waitUntil with a timer, which is cancelled if it is not needed. It reports whether the condition held.
func waitAtMost(ctx workflow.Context, limit time.Duration, summary string, condition func() bool) bool {
	if condition() || limit <= 0 {
		return condition()
	}
	timerCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	timer := workflow.NewTimerWithOptions(timerCtx, limit, workflow.TimerOptions{Summary: summary})
	waitUntil(ctx, func() bool { return condition() || timer.IsReady() })
	return condition()
}

// maxHistory keeps a replay quick. The server's own suggestion comes later.
const maxHistory = 2000

func historyIsLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > maxHistory
}
