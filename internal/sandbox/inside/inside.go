// Package inside is the part of drover that runs in a sandbox. The worker
// re-executes its own binary in one of two roles:
//
//   - A keeper starts one program, adopts its orphans, reports its CPU time, and
//     ends its whole tree when the worker hangs up, by choice or by dying.
//   - Init is process 1 of a bubblewrap or Docker sandbox. It hands the worker a
//     listener on the sandbox's loopback, and starts keepers.
//
// The role is taken in this package's initialiser, so it works in any binary
// that links a sandbox, tests included. Go initialises a package as soon as its
// imports allow. Importing little, and neither net nor os/exec, puts this one
// ahead of the slow initialisers of Temporal's server.
package inside

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// KeeperArg, as the first argument, makes the binary a keeper.
	KeeperArg = "__sandbox-keeper"
	// InitArg, as the first argument, makes the binary init. A second argument is
	// the socket on which to call the worker; without one, ControlFD is used.
	InitArg = "__sandbox-init"
	// ControlFD is the inherited connection to the worker.
	ControlFD = 3
	// GatewayPort is the gateway's port on the sandbox's loopback.
	GatewayPort = 18421
	// MarkerEnv holds the id of the sandbox that a process belongs to.
	MarkerEnv = "DROVER_SANDBOX"
)

// Request is the first thing that a keeper reads. Each byte after it asks for a
// CPU event, and the end of input ends the tree.
type Request struct {
	Argv []string
	// Fallback is run if Argv[0] isn't found.
	Fallback string
	Dir      string
	// MakeDir has Dir made first.
	MakeDir bool
	// Env is laid over the keeper's own environment, which is the image's or empty.
	Env []string
	// Port, if set, brings a Ready event once it accepts connections.
	Port int
	// OwnCgroup says that any out-of-memory kill in sight concerns this sandbox.
	OwnCgroup bool
}

// EventKind says what an Event reports.
type EventKind string

// A keeper's first event is Started, Missing or Failed, and its last is Exited.
const (
	Started EventKind = "started"
	Missing EventKind = "missing"
	Failed  EventKind = "failed"
	Ready   EventKind = "ready"
	CPU     EventKind = "cpu"
	Exited  EventKind = "exited"
)

// Event is a keeper's message to the worker.
type Event struct {
	Kind        EventKind
	Detail      string
	Tree, Own   time.Duration
	Code        int
	OutOfMemory bool
}

func init() {
	if len(os.Args) < 2 {
		return
	}
	var role func() error
	switch os.Args[1] {
	case KeeperArg:
		role = keep
	case InitArg:
		role = runInit
	default:
		return
	}
	// A stray signal must not take away the process that cleans up. Unlike
	// ignoring them, catching them isn't inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	if err := role(); err != nil {
		fmt.Fprintln(os.Stderr, "drover sandbox:", err)
		os.Exit(1)
	}
	// The race detector would hold up os.Exit(0) for a second.
	syscall.Exit(0)
}
