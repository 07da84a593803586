// Package keeper is the worker's side of a keeper, the small process that every
// kind of sandbox puts above each program. See package inside for the other side.
package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
)

const (
	// killPatience bounds the wait for a keeper that has been stopped or starved.
	killPatience = 20 * time.Second
	cpuPatience  = 2 * time.Second
)

// Spawn starts a keeper with these descriptors as its first four. It doesn't close them.
type Spawn func(files []*os.File) error

// Process is a program under a keeper.
type Process struct {
	control *net.UnixConn
	ready   chan struct{}
	sampled chan struct{}
	cpu     atomic.Pointer[sandbox.CPU]
	// code and err are set before done is closed.
	done chan struct{}
	code int
	err  error
}

// NewRequest turns a spec into a request, given the workspace's path inside and the base environment.
func NewRequest(spec sandbox.Spec, workspace string, env []string) (inside.Request, error) {
	if len(spec.Argv) == 0 {
		return inside.Request{}, errors.New("no program to run")
	}
	if spec.Dir != "" && !filepath.IsLocal(spec.Dir) {
		return inside.Request{}, fmt.Errorf("folder %q is outside the workspace; give a relative path", spec.Dir)
	}
	return inside.Request{
		Argv: spec.Argv,
		Dir:  filepath.Join(workspace, spec.Dir),
		Env:  append(env[:len(env):len(env)], spec.Env...),
	}, nil
}

// Start runs a request under a new keeper, connected to the spec's streams.
func Start(ctx context.Context, spawn Spawn, request inside.Request, spec sandbox.Spec) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	control, streams, err := connect(spawn)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", request.Argv[0], err)
	}
	events := json.NewDecoder(control)
	if err := begin(ctx, control, events, request); err != nil {
		_ = control.Close()
		streams.close()
		return nil, err
	}
	p := &Process{control: control, ready: make(chan struct{}, 1), sampled: make(chan struct{}, 1), done: make(chan struct{})}
	p.cpu.Store(&sandbox.CPU{})
	streams.copy(spec)
	go func() {
		defer close(p.done)
		p.code, p.err = p.follow(events)
		_ = control.Close()
		streams.drain()
	}()
	return p, nil
}

func begin(ctx context.Context, control io.WriteCloser, events *json.Decoder, request inside.Request) error {
	stop := context.AfterFunc(ctx, func() { _ = control.Close() })
	var first inside.Event
	err := json.NewEncoder(control).Encode(request)
	if err == nil {
		err = events.Decode(&first)
	}
	switch {
	case !stop():
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("starting %s: %w: %w", request.Argv[0], sandbox.ErrLost, err)
	case first.Kind == inside.Missing:
		return &sandbox.MissingProgramError{Program: request.Argv[0], Detail: first.Detail}
	case first.Kind != inside.Started:
		return fmt.Errorf("starting %s: %s", request.Argv[0], first.Detail)
	}
	return nil
}

func (p *Process) follow(events *json.Decoder) (int, error) {
	for {
		var event inside.Event
		if err := events.Decode(&event); err != nil {
			return -1, sandbox.ErrLost
		}
		switch event.Kind {
		case inside.Ready:
			notify(p.ready)
		case inside.CPU:
			p.cpu.Store(&sandbox.CPU{Tree: event.Tree, Own: event.Own})
			notify(p.sampled)
		case inside.Exited:
			if event.OutOfMemory {
				return event.Code, sandbox.ErrOutOfMemory
			}
			return event.Code, nil
		}
	}
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Wait implements sandbox.Process.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

// Ready delivers once, when the request's port accepts connections.
func (p *Process) Ready() <-chan struct{} { return p.ready }

// Done is closed when Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// CPU implements sandbox.Process. If the keeper doesn't answer, the last reading stands.
func (p *Process) CPU() sandbox.CPU {
	_ = p.control.SetWriteDeadline(time.Now().Add(cpuPatience))
	if _, err := p.control.Write([]byte{'?'}); err == nil {
		select {
		case <-p.sampled:
		case <-p.done:
		case <-time.After(cpuPatience):
		}
	}
	return *p.cpu.Load()
}

// Kill implements sandbox.Process. Both calls fail only once the process has ended.
func (p *Process) Kill() {
	_ = p.control.CloseWrite()
	_ = p.control.SetReadDeadline(time.Now().Add(killPatience))
}
