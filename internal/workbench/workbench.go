// Package workbench lays a change out in a sandbox, for one attempt by an agent or a gate.
package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
)

// Options say whose bench it is.
type Options struct {
	Owner string
	Cache sandbox.CacheRole
	// Needs are the agent's. Gates have none.
	Needs agent.Needs
	Log   io.Writer
	// OnProgress hears, now and then, when a command last made progress.
	OnProgress func(time.Time)
}

// Bench is a workspace in a sandbox.
type Bench struct {
	Workspace *git.Workspace
	Box       sandbox.Sandbox
	Layout    sandbox.Layout

	project *site.Project
	options Options
	scratch *git.Scratch
}

// Open checks the change out and opens its sandbox. The caller must close the bench.
func Open(ctx context.Context, clone *site.Clone, change git.Change, options Options) (*Bench, error) {
	project := clone.Project
	kind, err := project.SandboxKind(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := git.NewScratch(project.Site.Dir.Work())
	if err != nil {
		return nil, err
	}
	b := &Bench{project: project, options: options, scratch: scratch}
	b.Layout = options.Needs.Fit(sandbox.Layout{
		Workspace: filepath.Join(scratch.Dir, "workspace"),
		Home:      filepath.Join(scratch.Dir, "home"),
		Exchange:  filepath.Join(scratch.Dir, "exchange"),
		Cache:     sandbox.Cache{Repo: project.Name, Role: options.Cache},
		Owner:     options.Owner,
	})
	checkout := git.WorkspaceOptions{Dir: b.Layout.Workspace}
	for i, dir := range clone.ObjectDirs() {
		mount := sandbox.Mount{Host: dir, Inside: fmt.Sprintf("/git-objects/%d", i)}
		b.Layout.Mounts = append(b.Layout.Mounts, mount)
		checkout.ObjectDirs = append(checkout.ObjectDirs, kind.MountPath(mount))
	}
	if b.Workspace, err = clone.NewWorkspace(ctx, change, checkout); err == nil {
		b.Box, err = kind.Open(ctx, b.Layout)
	}
	if err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return b, nil
}

// Close notes the refused hosts in the log, and leaves nothing. What cannot be removed now is reaped later.
func (b *Bench) Close() {
	for _, refusal := range b.Box.Refused() {
		b.Note("the sandbox refused %s", refusal)
	}
	if err := errors.Join(b.Box.Close(), b.scratch.Close()); err != nil {
		slog.Warn("a sandbox was left behind", "owner", b.options.Owner, "error", err)
	}
}

// Note adds a line of drover's own to the log.
func (b *Bench) Note(format string, args ...any) {
	_, _ = fmt.Fprintf(b.options.Log, "[drover] "+format+"\n", args...)
}

// RefusedHosts names the hosts that the sandbox has kept its processes from.
func (b *Bench) RefusedHosts() []string {
	const most = 20
	var hosts []string
	for _, refusal := range b.Box.Refused() {
		hosts = append(hosts, pipeline.Clip(b.project.Site.Redactor().String(refusal.Host), 255))
	}
	return hosts[:min(len(hosts), most)]
}

// Command is one of the operator's shell commands.
type Command struct {
	Script string
	Dir    string
	// Timeout replaces the wall clock.
	Timeout time.Duration
	Stdout  io.Writer
}

// Run runs a command under the supervisor. The result's tail is redacted, and shows the workspace as ".".
func (b *Bench) Run(ctx context.Context, command Command) (sandbox.Result, error) {
	env, err := b.project.GateEnv()
	if err != nil {
		return sandbox.Result{}, err
	}
	b.Note("$ %s", command.Script)
	limits := b.project.Limits
	// The shell changes the folder, so that one that the change has removed is a failed command, not a failed sandbox.
	argv := []string{"sh", "-c", `cd -- "$1" && exec sh -ec "$2"`, "sh", "./" + command.Dir, command.Script}
	result, err := sandbox.Supervise(ctx, b.Box, sandbox.Spec{Argv: argv, Env: env, Stdout: command.Stdout}, sandbox.Watch{
		Inactivity: limits.Inactivity, WallClock: cmp.Or(command.Timeout, limits.WallClock),
		Log: b.options.Log, Tick: b.options.OnProgress, TickEvery: time.Second,
	})
	result.Tail = strings.ReplaceAll(b.project.Site.Redactor().String(result.Tail), b.Box.Paths().Workspace, ".")
	if err != nil {
		b.Note("%v", err)
		return result, fmt.Errorf("running %s: %w", pipeline.Clip(command.Script, 100), err)
	}
	b.Note("exit status %d", result.ExitCode)
	return result, nil
}

// SetUp runs the repository's setup command, if it has one.
func (b *Bench) SetUp(ctx context.Context) (sandbox.Result, error) {
	if b.project.Setup == "" {
		return sandbox.Result{}, nil
	}
	return b.Run(ctx, Command{Script: b.project.Setup})
}

// SetupFailure is the error for a setup that fails where no change is to blame.
func (b *Bench) SetupFailure(result sandbox.Result) error {
	failure := &pipeline.Failure{
		Class: pipeline.Transient, RefusedHosts: b.RefusedHosts(),
		Cause: fmt.Sprintf("setup exited with status %d: %s", result.ExitCode, Excerpt(result.Tail, 600)),
		Cure:  "mend `setup`",
	}
	if len(failure.RefusedHosts) > 0 {
		failure.Cure = "add what it needs to sandbox.allow_hosts (refused: " + pipeline.List(failure.RefusedHosts) + ")"
	}
	return failure
}

// Excerpt is the last whole lines of some output, within limit bytes.
func Excerpt(output string, limit int) string {
	output = strings.TrimSpace(output)
	if len(output) > limit {
		output = output[len(output)-limit:]
		if _, rest, ok := strings.Cut(output, "\n"); ok {
			output = rest
		}
	}
	return strings.ToValidUTF8(output, "")
}
