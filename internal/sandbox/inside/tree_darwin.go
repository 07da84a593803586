package inside

import (
	"errors"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// macOS gives orphans to launchd, so they are found by the marker in their environment.
const adoptsOrphans = false

func takeCharge() error { return nil }

func runInit() error { return errors.New("only Linux has contained sandboxes") }

func outOfMemoryKills(bool) int { return 0 }

func descendants() []proc {
	self, id := os.Getpid(), os.Getenv(MarkerEnv)
	found := family(processTable(), func(p proc) bool { return p.parent == self || marked(p.pid, id) })
	for i, p := range found {
		if times, err := (&process.Process{Pid: int32(p.pid)}).Times(); err == nil {
			found[i].own = time.Duration((times.User + times.System) * float64(time.Second))
		}
	}
	return found
}

func processTable() []proc {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid()) // the caller asks again
	table := make([]proc, len(rows))
	for i, row := range rows {
		table[i] = proc{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid)}
	}
	return table
}

func environment(pid int) []byte {
	argumentsAndPairs, _ := unix.SysctlRaw("kern.procargs2", pid) // empty if it has ended
	return argumentsAndPairs
}
