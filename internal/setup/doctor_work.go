package setup

import (
	"context"
	"fmt"
	"time"

	"github.com/drover/drover/internal/gate"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
	"github.com/drover/drover/internal/workbench"
)

// ground is the base, ready to be laid out in a sandbox.
type ground struct {
	clone *site.Clone
	base  git.Change
}

// work checks what a worker needs: the sandbox, the agents and the gates.
func (e *repoExam) work(ctx context.Context, skipGates bool) {
	kind, err := e.project.SandboxKind(ctx)
	switch {
	case err != nil:
		e.fail("sandbox", err, "mend the sandbox's settings")
	case kind.Name() == sandbox.Host:
		e.add("sandbox", Warned, sandbox.HostWarning, "set sandbox.kind to bwrap or docker")
	default:
		e.add("sandbox", Passed, string(kind.Name())+" works", "")
	}
	var on *ground
	if err == nil && e.base != "" {
		if clone, err := e.project.Clone(ctx); err != nil {
			e.fail("fetch", err, "check data_dir")
		} else {
			defer clone.Close()
			on = e.fetch(ctx, clone)
		}
	}
	for _, configured := range e.project.Site.Config().AgentsOf(e.project.Repo) {
		e.agent(ctx, configured, on)
	}
	switch {
	case len(e.project.Gates) == 0:
		e.add("gates", Warned, "there are none, so only reviewers judge a change", "add your test command under gates")
	case skipGates:
		e.skip("skipped, as asked", "gates")
	case on == nil:
		e.skip("needs the sandbox and the base", "gates")
	default:
		e.gates(ctx, on)
	}
}

func (e *repoExam) fetch(ctx context.Context, clone *site.Clone) *ground {
	var commit git.CommitInfo
	head, err := clone.Mirror.Fetch(ctx, e.base)
	if err == nil {
		err = clone.CheckSupport(ctx, head)
	}
	if err == nil {
		commit, err = clone.ReadCommit(ctx, head)
	}
	if !e.expect("fetch", err, "git fetches "+e.base, "check url, and that the token or read_token_env may read the contents") {
		return nil
	}
	return &ground{clone, site.OnBase(head, commit.Tree)}
}

func (e *repoExam) gates(ctx context.Context, on *ground) {
	// Results are shared with issues, but a failure that is remembered may have been cured since.
	runner := &gate.Runner{Clone: on.clone, Shelf: e.project.Site.Shelf(pipeline.IssueID{Repo: e.repo}, "doctor"), RedBefore: time.Now()}
	run, err := runner.All(ctx, on.base, pipeline.SubjectBase)
	for _, result := range run.Results {
		name := "gate " + result.Name
		if result.Outcome == pipeline.GateFailed {
			e.add(name, Failed, fmt.Sprintf("`%s` fails on %s\n%s", result.Command, e.base, workbench.Excerpt(result.Excerpt, 600)), gateCure(result))
		} else {
			e.add(name, Passed, fmt.Sprintf("`%s` passes on %s", result.Command, e.base), "")
		}
	}
	if rest := e.project.Gates[len(run.Results):]; err != nil && len(rest) > 0 {
		e.fail("gate "+rest[0].Name, err, "mend the gate, or give the sandbox what it lacks")
		for _, later := range rest[1:] {
			e.skip("an earlier gate could not be run", "gate "+later.Name)
		}
	}
}

func gateCure(result pipeline.GateResult) string {
	if len(result.RefusedHosts) > 0 {
		return "add what it needs to sandbox.allow_hosts (refused: " + pipeline.List(result.RefusedHosts) + ")"
	}
	return "mend the command or the base; if it passes on your own machine, it lacks something from setup or the sandbox"
}
