package inside

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// linger lets a program's helpers finish writing after it has exited.
	linger = 500 * time.Millisecond
	// termGrace is the time between TERM and KILL.
	termGrace = 2 * time.Second
	pollEvery = 20 * time.Millisecond
	// signalled is what a shell adds to a signal's number to make an exit code.
	signalled = 128
)

type keeper struct {
	sending sync.Mutex
	events  *json.Encoder
	main    int
	// code is set before exited is closed.
	code      int
	exited    chan struct{}
	childless chan struct{}
}

func keep() error {
	if err := takeCharge(); err != nil {
		return err
	}
	if err := sealDescriptors(); err != nil {
		return err
	}
	control := os.NewFile(ControlFD, "control")
	requests := json.NewDecoder(control)
	var request Request
	if err := requests.Decode(&request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	k := &keeper{events: json.NewEncoder(control), exited: make(chan struct{}), childless: make(chan struct{})}
	killsBefore := outOfMemoryKills(request.OwnCgroup)
	first := k.start(request)
	k.send(first)
	if first.Kind != Started {
		return nil
	}
	go k.collect()
	if request.Port != 0 {
		go k.announce(request.Port)
	}
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		k.answer(io.MultiReader(requests.Buffered(), control))
	}()

	select {
	case <-k.exited:
		k.goneWithin(linger)
	case <-hungUp:
	}
	k.endTree()
	suspect := k.code == signalled+int(syscall.SIGKILL) || request.OwnCgroup && k.code != 0
	k.send(Event{Kind: Exited, Code: k.code, OutOfMemory: suspect && outOfMemoryKills(request.OwnCgroup) > killsBefore})
	return nil
}

func (k *keeper) start(request Request) Event {
	if err := enter(request); err != nil {
		return Event{Kind: Failed, Detail: err.Error()}
	}
	path := cmp.Or(lookPath(request.Argv[0]), request.Fallback)
	if path == "" {
		return Event{Kind: Missing, Detail: "not found, or not executable"}
	}
	var err error
	k.main, err = syscall.ForkExec(path, request.Argv, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		// In a session of its own, "kill 0" spares the keeper.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	switch {
	case errors.Is(err, syscall.ENOENT):
		return Event{Kind: Missing, Detail: "its interpreter or loader is missing"}
	case errors.Is(err, syscall.ENOEXEC):
		return Event{Kind: Missing, Detail: "it is built for another system, or lacks a #! line"}
	case err != nil:
		return Event{Kind: Failed, Detail: err.Error()}
	}
	return Event{Kind: Started}
}

// lookPath stands in for exec.LookPath, whose package is initialised too late.
// It skips relative entries of PATH, which would lead into the workspace.
func lookPath(name string) string {
	executable := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	if strings.Contains(name, "/") {
		if executable(name) {
			return name
		}
		return ""
	}
	for dir := range strings.SplitSeq(os.Getenv("PATH"), ":") {
		if strings.HasPrefix(dir, "/") && executable(dir+"/"+name) {
			return dir + "/" + name
		}
	}
	return ""
}

// enter takes on the program's environment and folder, so that it is looked up as a shell would.
func enter(request Request) error {
	for _, pair := range append(request.Env, "PWD="+request.Dir) {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("setting %q: %w", name, err)
		}
	}
	if request.MakeDir {
		if err := os.MkdirAll(request.Dir, 0o700); err != nil {
			return err
		}
	}
	return os.Chdir(request.Dir)
}

func (k *keeper) send(event Event) {
	k.sending.Lock()
	defer k.sending.Unlock()
	// A worker that is gone shows as the end of input.
	_ = k.events.Encode(event)
}

func (k *keeper) answer(questions io.Reader) {
	for question := make([]byte, 1); ; {
		if _, err := io.ReadFull(questions, question); err != nil {
			return
		}
		event := Event{Kind: CPU, Tree: collectedCPU()}
		for _, p := range descendants() {
			event.Tree += p.own + p.children
			if p.pid == k.main {
				event.Own = p.own
			}
		}
		k.send(event)
	}
}

// collectedCPU is the time used by the children that have been waited for.
func collectedCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// collect waits for the program and for every orphan.
func (k *keeper) collect() {
	defer close(k.childless)
	for awaited := k.main; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if err != nil || pid != awaited {
			continue
		}
		awaited = 0 // an orphan may be given the same pid later
		k.code = status.ExitStatus()
		if status.Signaled() {
			k.code = signalled + int(status.Signal())
		}
		close(k.exited)
	}
}

func (k *keeper) announce(port int) {
	for !accepts(port) {
		time.Sleep(pollEvery)
	}
	k.send(Event{Kind: Ready})
}

func accepts(port int) bool {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(fd) }()
	return syscall.Connect(fd, loopback(port)) == nil
}

func loopback(port int) *syscall.SockaddrInet4 {
	return &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

func (k *keeper) endTree() {
	if k.goneWithin(0) {
		return
	}
	signalAll(descendants(), syscall.SIGTERM)
	for wait := termGrace; !k.goneWithin(wait); wait = pollEvery {
		signalAll(descendants(), syscall.SIGKILL)
	}
}

func (k *keeper) goneWithin(limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	select {
	case <-k.childless:
	case <-time.After(max(limit, time.Millisecond)):
		return false
	}
	for !adoptsOrphans && len(descendants()) > 0 {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pollEvery)
	}
	return true
}
