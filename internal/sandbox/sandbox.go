// Package sandbox says where agents and gates run, and supervises them there.
// The kinds are in host, bwrap and docker; kinds.Select picks one.
package sandbox

import (
	"context"
	"io"
	"time"
)

// Kind opens sandboxes of one sort. It is safe for concurrent use and needs no closing.
type Kind interface {
	// Name is Host, Bubblewrap or Docker, never Auto.
	Name() KindName
	// Paths says where the layout's folders will be inside. They need not exist yet.
	Paths(Layout) Paths
	// MountPath says where a mount will be inside. It need not exist yet.
	MountPath(Mount) string
	// Open makes the sandbox of one attempt and starts its services. The
	// context bounds only the opening.
	Open(context.Context, Layout) (Sandbox, error)
	// Reap removes what dead workers left of this kind's sandboxes in the same
	// data directory. It leaves those of live workers alone.
	Reap(context.Context) error
}

// Sandbox runs the processes of one attempt, in turn.
type Sandbox interface {
	// Start runs a process. The context bounds only the starting. A program
	// that isn't there gives a *MissingProgramError.
	Start(context.Context, Spec) (Process, error)
	// Paths says where the layout's folders are inside.
	Paths() Paths
	// Model says how an agent inside reaches the layout's model. It is zero
	// when the layout has none.
	Model() Endpoint
	// Refused lists what the gateway has turned away so far, without repeats.
	Refused() []Refusal
	// Close ends every process and removes all but the layout's own folders.
	Close() error
}

// Process is a program together with everything it has started.
type Process interface {
	// Wait returns once the program has exited, whatever it left running has
	// been ended, and all output is written. A signal shows as 128 plus its
	// number. A status other than 0 is no error; ErrOutOfMemory and ErrLost are.
	Wait() (exitCode int, err error)
	// CPU is the processor time used so far.
	CPU() CPU
	// Kill ends the whole tree: TERM, a short wait, KILL. It returns at once.
	Kill()
}

// CPU is the processor time of a process tree.
type CPU struct {
	// Tree covers every process, running or ended.
	Tree time.Duration
	// Own is the part that the first process spent itself.
	Own time.Duration
}

// Spec describes one process.
type Spec struct {
	// Argv is the program and its arguments. A bare name is looked up on the sandbox's PATH.
	Argv []string
	// Dir is the working directory, relative to the workspace.
	Dir string
	// Env holds NAME=value pairs, laid over the sandbox's base environment for this process only.
	Env []string
	// Stdin is copied to the process, whose input is then closed. Nil is empty.
	Stdin io.Reader
	// Stdout and Stderr receive the output, and may be one writer. Nil discards it.
	Stdout, Stderr io.Writer
}

// Layout is what one attempt's sandbox holds.
type Layout struct {
	// Workspace, Home and Exchange are absolute paths of the worker's folders,
	// which the sandbox may write. Open makes those that are missing; the caller
	// removes them. Exchange carries request and result files.
	Workspace, Home, Exchange string
	// Mounts are visible read-only.
	Mounts []Mount
	// Program is the Argv[0] of the agent, if there is one. Where the sandbox has
	// no such program of its own, the worker's copy is run.
	Program string
	// Cache chooses the dependency and build caches.
	Cache Cache
	// Owner labels the sandbox for an operator, such as "acme/api#42 build".
	Owner string
	// Model gives access to a model. Gates leave it nil.
	Model *Model
	// RealHome keeps the operator's HOME, for an agent that uses their login.
	// Only the host kind accepts it.
	RealHome bool
}

// Paths are a layout's folders as processes inside see them.
type Paths struct{ Workspace, Home, Exchange string }

// Mount shows the worker's file or folder Host at the absolute path Inside.
// The host kind leaves it where it is, so ask Kind.MountPath.
type Mount struct{ Host, Inside string }

// Cache names a set of caches. Without a Repo, nothing outlives the attempt.
type Cache struct {
	Repo string
	Role CacheRole
}

// CacheRole says whose code runs, and so which caches it may change.
type CacheRole string

const (
	// CacheAgent is for agents. They share caches that no gate reads.
	CacheAgent CacheRole = "agent"
	// CacheBase is for gates on a commit of the base branch. Only these runs
	// warm the gates' caches.
	CacheBase CacheRole = "base"
	// CacheGate is for gates on a tree that an agent has changed. They read the
	// gates' caches, and what they write there is thrown away.
	CacheGate CacheRole = "gate"
)

// Model is a model API and its real credential.
type Model struct {
	// BaseURL is what the agent would be given outside a sandbox, such as
	// https://api.anthropic.com or https://api.openai.com/v1.
	BaseURL string
	// Header is HeaderAPIKey or HeaderBearer.
	Header string
	// Credential is the bare key or token, without "Bearer".
	Credential string
}

// The headers that carry a model's credential.
const (
	HeaderAPIKey = "x-api-key"
	HeaderBearer = "Authorization"
)

// Endpoint is what to tell the agent. Except on the host, Credential is a placeholder.
type Endpoint struct{ BaseURL, Credential string }

// Refusal is a destination that the gateway turned away.
type Refusal struct {
	// Host is the name, with its port unless that is 80 or 443.
	Host string
	// Reason says why, and which setting would allow it.
	Reason string
}

func (r Refusal) String() string { return r.Host + ": " + r.Reason }
