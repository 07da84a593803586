package sandbox

import (
	"fmt"
	"time"
)

const (
	// sleepGap is a pause between two checks that no load explains.
	sleepGap = 30 * time.Second
	// Using 1/busyShare of a core over the inactivity period counts as work. An
	// idle runtime's timers and collector use less.
	busyShare = 50
	// leastBusy keeps a few stray clock ticks from counting when that period is short.
	leastBusy = 30 * time.Millisecond
)

// clocks decides whether a process is out of time.
type clocks struct {
	Watch
	started, checked time.Time
	// credited is the CPU time that had been used at the last progress.
	credited time.Duration
}

func newClocks(w Watch) *clocks {
	if w.wallTime == nil {
		// The monotonic reading stands still during sleep, so drop it.
		w.wallTime = func() time.Time { return time.Now().Round(0) }
	}
	return &clocks{Watch: w, started: time.Now(), checked: w.wallTime()}
}

func (c *clocks) check(process Process, out *output) error {
	now, previous := c.wallTime(), c.checked
	c.checked = now
	if now.Sub(previous) > c.checkEvery()+sleepGap {
		return ErrInterrupted
	}
	if c.WallClock > 0 && time.Since(c.started) >= c.WallClock {
		return fmt.Errorf("%w: still running after %s", ErrWallClock, c.WallClock)
	}
	cpu := process.CPU()
	used := cpu.Tree
	if c.IgnoreOwnCPU {
		used -= cpu.Own
	}
	if used-c.credited >= max(c.Inactivity/busyShare, leastBusy) {
		out.progress()
	}
	// The total can also fall, when a process ends and nobody collects its time.
	if used < c.credited || time.Since(out.lastProgress()) < c.checkEvery() {
		c.credited = used
	}
	if c.Inactivity > 0 && time.Since(out.lastProgress()) >= c.Inactivity {
		return fmt.Errorf("%w: no progress for %s", ErrInactive, c.Inactivity)
	}
	return nil
}
