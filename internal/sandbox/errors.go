package sandbox

import (
	"errors"
	"fmt"
)

// Why a process did not run to its end. Test for them with errors.Is.
var (
	// ErrInactive means that a process showed no progress for too long.
	ErrInactive = errors.New("inactivity timeout")
	// ErrWallClock means that a process ran for too long.
	ErrWallClock = errors.New("wall clock timeout")
	// ErrInterrupted means that the machine slept or the worker was frozen.
	ErrInterrupted = errors.New("interrupted: the machine slept or the worker was frozen")
	// ErrOutOfMemory means that the kernel killed a process for want of memory.
	ErrOutOfMemory = errors.New("out of memory; raise sandbox.memory or run fewer attempts at once")
	// ErrLost means that the sandbox went away under a running process.
	ErrLost = errors.New("the sandbox ended unexpectedly")
)

// MissingProgramError means that a program is not in the sandbox, or can't be run there.
type MissingProgramError struct {
	Program string
	Detail  string
}

func (e *MissingProgramError) Error() string {
	return fmt.Sprintf("can't run %s: %s; install it where the sandbox can see it (PATH, sandbox.image or sandbox.mounts)",
		e.Program, e.Detail)
}

// UnavailableError means that the sandbox can't work as configured, until an operator acts.
type UnavailableError struct {
	Kind  KindName
	Cause error
	Next  string
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("sandbox %s is unavailable: %v; %s", e.Kind, e.Cause, e.Next)
}

func (e *UnavailableError) Unwrap() error { return e.Cause }

// ServiceError means that a service did not come up.
type ServiceError struct {
	Name  string
	Cause error
	// Output is the end of what the service printed.
	Output string
}

func (e *ServiceError) Error() string {
	return fmt.Sprintf("service %s did not start: %v; check it under sandbox.services\n%s", e.Name, e.Cause, e.Output)
}

func (e *ServiceError) Unwrap() error { return e.Cause }
