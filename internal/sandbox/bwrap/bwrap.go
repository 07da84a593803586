// Package bwrap contains agents and gates with bubblewrap, using the worker's own toolchain.
package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/internal/contained"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

// system matches what programs need of the system. /etc is not shown whole,
// since it holds keys and passwords.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/crypto-policies",
	"/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging",
}

// New returns the bubblewrap kind, having started a sandbox to see that it works.
func New(ctx context.Context, options sandbox.Options) (sandbox.Kind, error) {
	if runtime.GOOS != "linux" {
		return nil, unavailable(errors.New("bubblewrap runs only on Linux"),
			"run drover in a container beside a Docker engine and set sandbox.image")
	}
	ownImage := func(service sandbox.Service) bool { return service.Image != "" }
	if options.Memory > 0 || options.CPUs > 0 || options.Pids > 0 || slices.ContainsFunc(options.Services, ownImage) {
		return nil, unavailable(errors.New("memory, cpus, pids and a service's image need Docker"),
			"set sandbox.image, or remove them")
	}
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, unavailable(errors.New("bwrap is not on PATH"), "install the bubblewrap package")
	}
	b := &backend{program: program, links: map[string]string{}}
	base := b.survey()
	trial, err := contained.New(b, base, sandbox.Options{DataDir: options.DataDir})
	if err != nil {
		return nil, err
	}
	if err := try(ctx, trial); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, unavailable(err, "bubblewrap needs unprivileged user namespaces; see docs/sandboxes.md")
	}
	kind, err := contained.New(b, base, options)
	if err != nil {
		return nil, err
	}
	return kind, nil
}

func unavailable(cause error, next string) error {
	return &sandbox.UnavailableError{Kind: sandbox.Bubblewrap, Cause: cause, Next: next}
}

// survey finds the system's files and the operator's toolchain.
func (b *backend) survey() contained.Base {
	var base contained.Base
	var covered []string
	for _, pattern := range system {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		for _, path := range paths {
			covered = append(covered, path)
			if target, err := filepath.EvalSymlinks(path); err == nil && path != target && strings.HasPrefix(target, "/usr/") {
				b.links[path] = target
			} else if err == nil {
				base.Shown = append(base.Shown, path)
			}
		}
	}
	home, path := toolchain.Home(), os.Getenv("PATH")
	base.Shown = append(base.Shown, toolchain.Paths(path, home, covered)...)
	base.Env = append(toolchain.Env(home), "PATH="+path)
	return base
}

func try(ctx context.Context, kind sandbox.Kind) error {
	dir, err := os.MkdirTemp("", "drover-trial-")
	if err != nil {
		return fmt.Errorf("making a trial sandbox: %w", err)
	}
	box, err := kind.Open(ctx, sandbox.Layout{Workspace: dir, Home: dir, Exchange: dir})
	if err == nil {
		err = box.Close()
	}
	return errors.Join(err, os.Remove(dir))
}
