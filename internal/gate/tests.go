package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/proof"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/site"
)

// audit asks of one green gate whether its green means anything.
type audit struct {
	*Runner
	gate     config.Gate
	change   git.Change
	findings []pipeline.Finding
}

// CheckTests looks for tests that test nothing, and for tests or specs that were bent to make the gates pass.
// It adds its checks to the run, and returns what reviewers must accept in so many words.
func (r *Runner) CheckTests(ctx context.Context, change git.Change, run *pipeline.GateRun) ([]pipeline.Finding, error) {
	files, err := r.Clone.Changed(ctx, change.Base, change.Tree)
	if err != nil {
		return nil, err
	}
	var findings []pipeline.Finding
	for i, gate := range r.Clone.Project.Gates {
		a := &audit{Runner: r, gate: gate, change: change}
		if err := a.specs(files); err != nil {
			return nil, err
		}
		if len(gate.Tests) > 0 {
			checks, err := a.tests(ctx, run.Results[i].Outcome)
			if err != nil {
				return nil, fmt.Errorf("checking the tests of gate %s: %w", gate.Name, err)
			}
			run.Tests = append(run.Tests, checks...)
		}
		findings = append(findings, a.findings...)
	}
	return findings, nil
}

func (a *audit) raise(key, path, text string, detail pipeline.Ref) {
	a.findings = append(a.findings, pipeline.Finding{Source: pipeline.Source{Kind: pipeline.SourceTests, Name: a.gate.Name}, Key: key, Path: path, Text: text, Detail: detail})
}

func (a *audit) specs(files []git.FileChange) error {
	edited, err := proof.Touched(files, a.gate.Spec)
	if len(edited) > 0 {
		a.raise("spec", edited[0], fmt.Sprintf("The change edits %s, which defines gate %s, so that gate's pass may mean less than it did.", pipeline.List(edited), a.gate.Name), "")
	}
	return err
}

func (a *audit) tests(ctx context.Context, outcome pipeline.GateOutcome) ([]pipeline.TestCheck, error) {
	plan, err := proof.PlanTests(ctx, a.Clone, a.change.Base, a.change.Tree, a.gate.Tests)
	if err != nil {
		return nil, err
	}
	if outcome == pipeline.GateSkipped {
		a.weakened(plan.Weakened, "") // a test can be deleted without touching the gate's paths
		return nil, nil
	}
	base, err := a.Clone.Unchanged(ctx, a.change.Base)
	if err != nil {
		return nil, err
	}
	onBase, err := a.result(ctx, trial{gate: a.gate, change: base, about: "base", pristine: true})
	if err != nil {
		return nil, err
	}
	baseIsRed := onBase.Outcome == pipeline.GateFailed
	if err := a.oldTests(ctx, plan, baseIsRed); err != nil {
		return nil, err
	}
	check, err := a.newTests(ctx, plan, baseIsRed)
	if a.gate.RequireFailingTest && (check.Outcome == pipeline.TestsAbsent || check.Outcome == pipeline.TestsPassOnBase) {
		a.raise("failing-test", "", check.Text+" This repository wants a test that fails without the change.", "")
	}
	return []pipeline.TestCheck{check}, err
}

// newTests runs the change's tests against the base, where at least one should fail.
func (a *audit) newTests(ctx context.Context, plan proof.TestPlan, baseIsRed bool) (pipeline.TestCheck, error) {
	verdict := func(outcome pipeline.TestOutcome, format string) pipeline.TestCheck {
		return pipeline.TestCheck{Gate: a.gate.Name, Outcome: outcome, Text: strings.ReplaceAll(format, "TESTS", pipeline.List(plan.NewTests))}
	}
	switch {
	case len(plan.NewTests) == 0:
		return verdict(pipeline.TestsAbsent, "No test came with the change."), nil
	case baseIsRed:
		return verdict(pipeline.TestsInconclusive, "Inconclusive: the base was already red, so a failure of TESTS there proves nothing."), nil
	}
	result, err := a.result(ctx, trial{gate: a.gate, change: site.OnBase(a.change.Base, plan.BaseWithNewTests), about: "base with the new tests", redExpected: true})
	switch {
	case timedOut(err):
		return verdict(pipeline.TestsInconclusive, "Inconclusive: without the change, TESTS did not finish in time."), nil
	case err != nil:
		return pipeline.TestCheck{}, err
	case result.Outcome == pipeline.GatePassed:
		return verdict(pipeline.TestsPassOnBase, "No test in TESTS fails without the change, so none of them tests it."), nil
	}
	log := a.Clone.Project.Site.Store.OpenLog(ctx, artifact.Key(result.Log))
	defer func() { _ = log.Close() }()
	// The excerpt stands in for a log that has been collected since.
	failure, err := proof.ClassifyFailure(io.MultiReader(log, strings.NewReader("\n"+result.Excerpt)))
	switch {
	case err != nil:
		return pipeline.TestCheck{}, err
	case failure == proof.BuildFailure:
		return verdict(pipeline.TestsInconclusive, "Inconclusive: without the change, TESTS did not compile or import, so no test ran."), nil
	}
	return verdict(pipeline.TestsProve, "A test in TESTS fails without the change, and passes with it."), nil
}

// oldTests runs the base's tests against the change, so that weakening one cannot turn the gate green unnoticed.
func (a *audit) oldTests(ctx context.Context, plan proof.TestPlan, baseIsRed bool) error {
	// Where the base is red and a test was only added, the gate may well be waiting for that file.
	if len(plan.Restored) == 0 && (len(plan.Added) == 0 || baseIsRed) {
		a.weakened(plan.Weakened, "")
		return nil
	}
	result, err := a.result(ctx, trial{gate: a.gate, change: site.OnBase(a.change.Base, plan.ChangeWithBaseTests), about: "change with the base's tests"})
	if err != nil && !timedOut(err) {
		return err
	}
	if err == nil && result.Outcome == pipeline.GatePassed {
		a.weakened(plan.Weakened, "")
		return nil
	}
	edited := slices.Concat(plan.Restored, plan.Added)
	text := fmt.Sprintf("Gate %s passes only because of edits to %s: with the base's own tests it fails.", a.gate.Name, pipeline.List(edited))
	if baseIsRed {
		text += " It failed on the base too."
	}
	a.weakened(slices.Insert(plan.Weakened, 0, proof.Weakening{Path: edited[0], Text: text}), result.Log)
	return nil
}

// weakened makes one finding of them all, so that its id lasts while the list changes.
func (a *audit) weakened(weakenings []proof.Weakening, log pipeline.Ref) {
	const most = 20
	var sentences []string
	for _, weakening := range weakenings[:min(len(weakenings), most)] {
		sentences = append(sentences, weakening.Text)
	}
	if more := len(weakenings) - most; more > 0 {
		sentences = append(sentences, fmt.Sprintf("There are %d more of the kind.", more))
	}
	if len(sentences) > 0 {
		a.raise("weakened", weakenings[0].Path, strings.Join(sentences, " "), log)
	}
}

// timedOut tells of a run on a mixed tree that hung, which another attempt would only repeat.
func timedOut(err error) bool {
	return errors.Is(err, sandbox.ErrInactive) || errors.Is(err, sandbox.ErrWallClock)
}
