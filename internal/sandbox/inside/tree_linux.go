package inside

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// adoptsOrphans means that having no children is having no descendants.
	adoptsOrphans = true
	// clockTick is the unit of times in /proc, the same on every kernel.
	clockTick = 10 * time.Millisecond
	// setChildSubreaper is PR_SET_CHILD_SUBREAPER, which package syscall lacks.
	setChildSubreaper = 36
)

// takeCharge makes orphans this process's children, and hides its memory and
// descriptors from other processes of the same user.
func takeCharge() error {
	for option, value := range map[uintptr]uintptr{setChildSubreaper: 1, syscall.PR_SET_DUMPABLE: 0} {
		if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, option, value, 0); errno != 0 {
			return fmt.Errorf("prctl %d: %w", option, errno)
		}
	}
	return nil
}

func descendants() []proc {
	self := os.Getpid()
	return family(processTable(), func(p proc) bool { return p.parent == self })
}

func processTable() []proc {
	entries, _ := os.ReadDir("/proc") // what was read before an error is still of use
	var table []proc
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty if it has ended
		if p, ok := parseStat(pid, string(stat)); ok {
			table = append(table, p)
		}
	}
	return table
}

// parseStat reads /proc/PID/stat. The name in it may hold spaces and brackets.
func parseStat(pid int, stat string) (proc, bool) {
	const parent, user, system, childUser, childSystem = 1, 11, 12, 13, 14
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= childSystem {
		return proc{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	return proc{
		pid:      pid,
		parent:   number(parent),
		own:      time.Duration(number(user)+number(system)) * clockTick,
		children: time.Duration(number(childUser)+number(childSystem)) * clockTick,
	}, true
}

func environment(pid int) []byte {
	pairs, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // empty for other users
	return pairs
}

// outOfMemoryKills counts the kernel's kills in this cgroup (version 2 or 1), or on the machine.
func outOfMemoryKills(ownCgroup bool) int {
	files := []string{"/proc/vmstat"}
	if ownCgroup {
		files = []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"}
	}
	for _, file := range files {
		counters, _ := os.ReadFile(file)
		for line := range strings.Lines(string(counters)) {
			if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
				kills, _ := strconv.Atoi(strings.TrimSpace(count))
				return kills
			}
		}
	}
	return 0
}
