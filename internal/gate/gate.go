// Package gate runs a repository's gates on a tree, remembers the results, and checks that tests test.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"time"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/telemetry"
	"github.com/drover/drover/internal/workbench"
)

// Runner runs gates for one step of one issue.
type Runner struct {
	Clone *site.Clone
	Shelf site.Shelf
	// RedBefore voids the failures remembered from before it.
	RedBefore  time.Time
	OnProgress func(time.Time)
}

// trial is one gate on one tree.
type trial struct {
	gate   config.Gate
	change git.Change
	// about names the tree in the log's title.
	about string
	// pristine says that the tree is the base's own, which no agent has touched.
	pristine bool
	// redExpected spares the second run that would tell a failure from a flake.
	redExpected bool
}

// remembered is a cached result.
type remembered struct {
	Result pipeline.GateResult `json:"result"`
	At     time.Time           `json:"at"`
}

// All runs every gate that the change's paths call for. On a base, that is all of them.
func (r *Runner) All(ctx context.Context, change git.Change, subject pipeline.Subject) (pipeline.GateRun, error) {
	run := pipeline.GateRun{Tree: string(change.Tree)}
	pristine := subject == pipeline.SubjectBase || subject == pipeline.SubjectLandingBase
	files, err := r.Clone.Changed(ctx, change.Base, change.Tree)
	if err != nil {
		return run, err
	}
	for _, gate := range r.Clone.Project.Gates {
		result := pipeline.GateResult{Name: gate.Name, Command: gate.Run, Outcome: pipeline.GateSkipped}
		applies, err := proof.Concerns(files, gate.Paths)
		if err != nil {
			return run, err
		}
		if pristine || applies {
			if result, err = r.result(ctx, trial{gate: gate, change: change, about: string(subject), pristine: pristine}); err != nil {
				return run, fmt.Errorf("gate %s: %w", gate.Name, err)
			}
		}
		run.Results = append(run.Results, result)
	}
	return run, nil
}

// result returns what is known of the trial, or finds out.
func (r *Runner) result(ctx context.Context, t trial) (pipeline.GateResult, error) {
	store := r.Clone.Project.Site.Store
	key, err := r.cacheKey(ctx, t)
	if err != nil {
		return pipeline.GateResult{}, err
	}
	// Issues that are labelled together all gate one base. One runs it, and the rest read its result.
	unlock, err := running.lock(ctx, key)
	if err != nil {
		return pipeline.GateResult{}, err
	}
	defer unlock()

	known, err := artifact.GetJSON[remembered](ctx, store, key)
	if err != nil && !errors.Is(err, artifact.ErrNotFound) {
		return pipeline.GateResult{}, err
	}
	failedBefore := known.Result.Outcome == pipeline.GateFailed
	if err == nil && (!failedBefore || known.At.After(r.RedBefore)) {
		known.Result.Name = t.gate.Name
		return known.Result, nil
	}
	result, err := r.run(ctx, t)
	if err == nil && result.Outcome == pipeline.GateFailed && !failedBefore && !t.redExpected {
		// A second run is cheaper than paying an agent to repair a flake.
		failedBefore = true
		result, err = r.run(ctx, t)
	}
	if err != nil {
		return result, err
	}
	result.Flaky = failedBefore && result.Outcome == pipeline.GatePassed
	return result, artifact.PutJSON(ctx, store, key, remembered{result, time.Now()})
}

// cacheKey covers the tree and all that defines the run.
func (r *Runner) cacheKey(ctx context.Context, t trial) (artifact.Key, error) {
	project := r.Clone.Project
	env, err := project.GateEnv()
	if err != nil {
		return "", err
	}
	kind, err := project.SandboxKind(ctx)
	if err != nil {
		return "", err
	}
	digest := pipeline.Digest(t.gate.Run, t.gate.Dir, t.gate.Timeout, project.Setup, kind.Name(), project.Sandbox, env)
	return site.GatesFolder.Join(url.PathEscape(project.Name), string(t.change.Tree)+"-"+digest), nil
}

// missingProgram matches a shell's complaint about a bare name. A missing script may be what the issue adds.
var missingProgram = regexp.MustCompile(`: ([\w.+-]+): (?:command )?not found`)

func (r *Runner) run(ctx context.Context, t trial) (result pipeline.GateResult, err error) {
	end := telemetry.Gate(ctx, t.gate.Name, t.about)
	defer func() { end(result, err) }()
	result = pipeline.GateResult{Name: t.gate.Name, Command: t.gate.Run, Outcome: pipeline.GatePassed}
	ran, err := r.inBench(ctx, t, fmt.Sprintf("gate %s on %s", t.gate.Name, t.about), workbench.Command{Script: t.gate.Run, Dir: t.gate.Dir, Timeout: t.gate.Timeout})
	if err != nil {
		return result, err
	}
	const notFound = 127
	if match := missingProgram.FindStringSubmatch(ran.Tail); t.pristine && ran.ExitCode == notFound && match != nil {
		return result, &sandbox.MissingProgramError{Program: match[1], Detail: "the gate cannot find it"}
	}
	result.Log, result.RefusedHosts = ran.log, ran.refusedHosts
	if ran.ExitCode != 0 {
		result.Outcome, result.Excerpt = pipeline.GateFailed, workbench.Excerpt(ran.Tail, 1500)
	}
	return result, nil
}

type outcome struct {
	sandbox.Result
	log          pipeline.Ref
	refusedHosts []string
}

// inBench gives each run a workspace and a sandbox of its own, so that nothing another left can sway it.
func (r *Runner) inBench(ctx context.Context, t trial, title string, command workbench.Command) (ran outcome, err error) {
	log, err := r.Shelf.NewLog(ctx, title)
	if err != nil {
		return ran, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	options := workbench.Options{Owner: fmt.Sprintf("%s %s", r.Shelf.Issue, title), Cache: sandbox.CacheGate, Log: log, OnProgress: r.OnProgress}
	if t.pristine {
		options.Cache = sandbox.CacheBase
	}
	bench, err := workbench.Open(ctx, r.Clone, t.change, options)
	if err != nil {
		return ran, err
	}
	defer bench.Close()

	ran.Result, err = bench.SetUp(ctx)
	switch {
	case err != nil:
	case ran.ExitCode == 0:
		ran.Result, err = bench.Run(ctx, command)
	case t.pristine:
		err = bench.SetupFailure(ran.Result)
	default:
		ran.Tail += "\n(setup failed, so the gate itself did not run)"
	}
	ran.log, ran.refusedHosts = log.Ref(), bench.RefusedHosts()
	return ran, err
}

// Context runs the repository's context command on the base, and stores what it prints.
func (r *Runner) Context(ctx context.Context, base git.Change) (pipeline.Ref, error) {
	script := r.Clone.Project.Context
	if script == "" {
		return "", nil
	}
	return r.Shelf.PutText(ctx, func(w io.Writer) error {
		ran, err := r.inBench(ctx, trial{change: base, pristine: true}, "context", workbench.Command{Script: script, Stdout: w})
		if err == nil && ran.ExitCode != 0 {
			err = &pipeline.Failure{
				Class: pipeline.Transient, Cure: "mend `context`", RefusedHosts: ran.refusedHosts,
				Cause: fmt.Sprintf("the context command exited with status %d: %s", ran.ExitCode, workbench.Excerpt(ran.Tail, 600)),
			}
		}
		return err
	})
}
