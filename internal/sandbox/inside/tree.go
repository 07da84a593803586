package inside

import (
	"bytes"
	"os"
	"slices"
	"syscall"
	"time"
)

// proc is a row of the process table.
type proc struct {
	pid, parent int
	// own is the process's CPU time, and children that of the children it has waited for.
	own, children time.Duration
}

// family returns the chosen processes and all their descendants.
func family(table []proc, chosen func(proc) bool) []proc {
	var found []proc
	children := map[int][]proc{}
	for _, p := range table {
		if chosen(p) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

func signalAll(procs []proc, signal syscall.Signal) {
	for _, p := range procs {
		_ = syscall.Kill(p.pid, signal) // it may have ended meanwhile
	}
}

// marked reports whether a process was started in the sandbox with this id.
func marked(pid int, id string) bool {
	marker := []byte(MarkerEnv + "=" + id)
	return pid != os.Getpid() && slices.ContainsFunc(bytes.Split(environment(pid), []byte{0}),
		func(pair []byte) bool { return bytes.Equal(pair, marker) })
}

// KillMarked kills the processes of the sandbox with this id, for when their
// keeper was itself killed. It reports whether none is left.
func KillMarked(id string) bool {
	for range 100 {
		left := family(processTable(), func(p proc) bool { return marked(p.pid, id) })
		if len(left) == 0 {
			return true
		}
		signalAll(left, syscall.SIGKILL)
		time.Sleep(pollEvery)
	}
	return false
}
