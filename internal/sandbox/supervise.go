package sandbox

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"
)

// Signal is what a line of output says about the process.
type Signal int

const (
	// KeepAlive shows only that the process exists.
	KeepAlive Signal = iota
	// Progress restarts the inactivity timeout.
	Progress
	// Finished means that the result is in, and the process has only to exit.
	Finished
)

const defaultGrace = 3 * time.Second

// Watch says how to supervise a process. The zero value only waits for it.
type Watch struct {
	// Inactivity bounds the time without progress, and WallClock the whole run. Zero is no bound.
	Inactivity, WallClock time.Duration
	// Grace is how long a process may take to exit after Finished. Zero is three seconds.
	Grace time.Duration
	// OnLine judges each line of standard output, without its line ending; the
	// slice is valid only during the call. An error ends the run and is returned.
	// A longer line than MaxLine is cut to that, and counts as progress. Without
	// OnLine, any output on either stream is progress.
	OnLine func(line []byte) (Signal, error)
	// IgnoreOwnCPU counts only the CPU of the process's children as progress.
	// Set it for an agent CLI, which may spin when it hangs.
	IgnoreOwnCPU bool
	// Log receives both streams, line by line.
	Log io.Writer
	// Tick is called every TickEvery on a goroutine of its own, one call at a
	// time. Supervise returns only after the last call has.
	Tick      func(lastProgress time.Time)
	TickEvery time.Duration

	// wallTime replaces the calendar clock in tests.
	wallTime func() time.Time
}

// Result is how a supervised process ended. It comes with errors too.
type Result struct {
	// ExitCode is 0 for a process that had to be ended after Finished.
	ExitCode int
	// Finished reports whether OnLine answered Finished.
	Finished bool
	// Tail is the end of both streams, at most TailSize bytes and not redacted.
	Tail string
}

// Supervise runs a process to its end, and leaves nothing of its tree. The
// spec's own Stdout and Stderr, if set, also receive the output.
//
// The error is one from Start, Wait or OnLine, ErrInactive, ErrWallClock,
// ErrInterrupted, or the context's cause. A failing exit code is no error.
func Supervise(ctx context.Context, box Sandbox, spec Spec, watch Watch) (Result, error) {
	out := newOutput(watch)
	stdout, stderr := out.stream(watch.OnLine, spec.Stdout), out.stream(nil, spec.Stderr)
	spec.Stdout, spec.Stderr = stdout, stderr
	process, err := box.Start(ctx, spec)
	if err != nil {
		return Result{}, err
	}

	var (
		result  Result
		waitErr error
		running sync.WaitGroup
		exited  = make(chan struct{})
	)
	running.Go(func() {
		defer close(exited)
		result.ExitCode, waitErr = process.Wait()
		stdout.flush()
		stderr.flush()
	})
	running.Go(func() { watch.tickUntil(exited, out) })
	stopped := watch.await(ctx, process, out, exited)
	if out.finished.Err() != nil {
		stopped = nil
	}
	overstayed := !isClosed(exited)
	process.Kill()
	running.Wait()

	// What a process says on being stopped is no result.
	result.Finished, result.Tail = stopped == nil && out.finished.Err() != nil, out.tail.String()
	if err := context.Cause(out.failed); err != nil {
		return result, cmp.Or(stopped, err)
	}
	if result.Finished {
		if overstayed {
			result.ExitCode = 0
		}
		return result, nil
	}
	return result, cmp.Or(stopped, waitErr)
}

// await returns when the process has exited or must be ended. An error is a
// reason of the supervisor's own.
func (w Watch) await(ctx context.Context, process Process, out *output, exited <-chan struct{}) error {
	clocks := newClocks(w)
	checks := time.NewTicker(w.checkEvery())
	defer checks.Stop()
	for {
		select {
		case <-exited:
			return nil
		case <-out.failed.Done():
			return nil
		case <-out.finished.Done():
			select {
			case <-exited:
			case <-ctx.Done():
			case <-time.After(cmp.Or(w.Grace, defaultGrace)):
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-checks.C:
			if err := clocks.check(process, out); err != nil {
				return err
			}
		}
	}
}

func (w Watch) checkEvery() time.Duration {
	every := 5 * time.Second
	for _, limit := range []time.Duration{w.Inactivity, w.WallClock} {
		if limit > 0 {
			every = min(every, limit/10)
		}
	}
	return max(every, 10*time.Millisecond)
}

func (w Watch) tickUntil(exited <-chan struct{}, out *output) {
	if w.Tick == nil || w.TickEvery <= 0 {
		return
	}
	ticks := time.NewTicker(w.TickEvery)
	defer ticks.Stop()
	for !isClosed(exited) {
		select {
		case <-exited:
		case <-ticks.C:
			w.Tick(out.lastProgress())
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
