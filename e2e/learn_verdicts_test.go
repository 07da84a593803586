package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/report"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// verdictWork gets past the gate only once its prompt holds the cure, which each verdict brings in its own way.
const verdictWork = `mkdir -p work
if prompt_has the-cure || prompt_has case-insist; then echo "good $ROLE $ROUND"
elif prompt_has case-swing && [ "$ROLE $ROUND" = "applier 1" ]; then echo "bad other"
elif prompt_has case-swing; then echo "bad first"
else echo "bad same $ROLE $ROUND"; fi >"work/$ISSUE"`

var verdictAgent = scripted.Agent{
	CostUSD:  0.25,
	Planner:  `if prompt_has case-large; then answer '{"verdict":"too_large","summary":"Two features.","split":["Import: read files","Export: write files"]}'; fi`,
	Builder:  `if [ -e "work/$ISSUE" ]; then echo "not from the base" >&2; exit 1; fi` + "\n" + verdictWork,
	Applier:  verdictWork,
	Reviewer: `if prompt_has case-insist; then if [ -n "$FINDINGS" ]; then insist; else object "It is wrong."; fi; fi`,
	Architect: `if prompt_has case-swing; then diagnose continue '"guidance":"Use the-cure."'
elif prompt_has case-pivot; then diagnose pivot '"guidance":"Start from the-cure."'
elif prompt_has case-insist; then answer '{"verdict":"escalate","diagnosis":"The reviewer and the issue disagree."}'
elif prompt_has case-gate; then diagnose missing_input '"inputs":["F1","notes/"]'
elif prompt_has case-nowhere; then diagnose missing_input '"inputs":["vendor/protocol.pdf"]'
elif prompt_has case-depend; then diagnose skip_until_deps '"issues":[1]'
elif prompt_has case-invent; then diagnose skip_until_deps '"issues":[999]'
else diagnose pivot; fi`,
}

const verdictSettings = `gates: [{name: check, run: 'for f in work/*; do read -r verdict how _ <"$f"; [ "$verdict" = good ] || { echo "failed as $how"; exit 1; }; done'}]
limits: {max_active: 10}`

func TestEachVerdictDoesSomething(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), scene.Files{"work/0": "good\n", "notes/how.md": "It takes the-cure.\n"}, verdictAgent, verdictSettings)
	dependency := w.repo.OpenIssue(scene.Maintainer, "Write the conventions", "")
	issues := map[string]ticket{}
	for _, name := range []string{"swing", "pivot", "insist", "gate", "nowhere", "depend", "invent", "hopeless", "large"} {
		issues[name] = file(w.repo, "case-"+name, "")
	}
	w.serve()
	diagnosed := func(name string, stage pipeline.Stage, symptom pipeline.Symptom, verdict pipeline.Verdict) (ticket, pipeline.Status) {
		t.Helper()
		status := w.await(issues[name].id, stage)
		require.NotEmpty(t, status.Diagnoses, name)
		assert.Equal(t, symptom, status.Diagnoses[0].Stuck.Symptom, name)
		assert.Equal(t, verdict, status.Diagnoses[0].Verdict, name)
		assert.Contains(t, quoted(status.Timeline), `"note":"`+string(symptom), name)
		return issues[name], status
	}

	issue, status := diagnosed("swing", pipeline.StageMerged, pipeline.Oscillation, pipeline.VerdictContinue)
	assert.Equal(t, 4, status.Round)
	assert.Equal(t, 1, w.calls(issue, agent.Planner))
	assert.Contains(t, w.givenPrompts(issue, "architect")[0], "+bad other", "the architect sees what earlier rounds tried")

	issue, status = diagnosed("pivot", pipeline.StageMerged, pipeline.SpecGap, pipeline.VerdictPivot)
	assert.Subset(t, status.Path[slices.Index(status.Path, pipeline.StageDiagnose):], []pipeline.Stage{"draft", "build"})
	plans := w.givenPrompts(issue, "planner")
	require.Len(t, plans, 2)
	assert.NotContains(t, plans[0], "The plan that was set aside")
	assert.Contains(t, plans[1], "The plan that was set aside")
	assert.Contains(t, plans[1], "Start from the-cure.")

	issue, status = diagnosed("insist", pipeline.StageReviewRequired, pipeline.PersistentFinding, pipeline.VerdictEscalate)
	assert.Equal(t, 3, status.Round)
	w.awaitVerdictComment(issue, "The reviewer and the issue disagree.")

	issue, status = diagnosed("gate", pipeline.StageMerged, pipeline.SpecGap, pipeline.VerdictMissingInput)
	assert.Equal(t, []string{"check", "notes"}, status.Diagnoses[0].Inputs)
	assert.Regexp(t, `kind="requested input" name="gate check">\n.*\nfailed as same\n`, w.givenPrompts(issue, "applier")[1])

	issue, status = diagnosed("nowhere", pipeline.StageReviewRequired, pipeline.SpecGap, pipeline.VerdictMissingInput)
	assert.Contains(t, status.Reason, "vendor/protocol.pdf, which drover cannot find")
	w.repo.Comment(scene.Maintainer, issue.number, "It says to use the-cure.")
	w.awaitStatus(issue.id, func(s pipeline.Status) bool { return s.State == pipeline.StageMerged })

	_, status = diagnosed("invent", pipeline.StageReviewRequired, pipeline.SpecGap, pipeline.VerdictSkipUntilDeps)
	assert.Contains(t, status.Reason, "the architect said to wait for #999")

	// The architect pivots every time, and the rounds run out all the same.
	_, status = diagnosed("hopeless", pipeline.StageReviewRequired, pipeline.SpecGap, pipeline.VerdictPivot)
	assert.Equal(t, 5, status.Round)
	assert.Len(t, status.Diagnoses, 2)
	assert.InDelta(t, 0.25*(3+5+2), status.CostUSD, 1e-6, "plans, rounds and diagnoses are all charged")

	issue = issues["large"]
	w.await(issue.id, pipeline.StageReviewRequired)
	w.awaitVerdictComment(issue, "- Import: read files\n- Export: write files")
	assert.Zero(t, w.calls(issue, agent.Builder))

	issue, status = diagnosed("depend", pipeline.StageWaitingDeps, pipeline.SpecGap, pipeline.VerdictSkipUntilDeps)
	assert.Contains(t, status.Reason, fmt.Sprint("#", dependency))
	assert.Contains(t, decode[report.Report](t, w.run("report", "--json")).Outcomes,
		report.Count{Name: "review_required_human", Issues: 4}, "the report has the runs that are still open")
	w.repo.Push(scene.DefaultBranch, scene.Files{"AGENTS.md": "Use the-cure.\n"})
	w.repo.Close(scene.Maintainer, dependency)
	status = w.await(issue.id, pipeline.StageMerged)
	assert.Contains(t, status.Path[slices.Index(status.Path, pipeline.StageWaitingDeps):], pipeline.StageSurvey)
}

func (w *world) awaitVerdictComment(issue ticket, text string) {
	w.t.Helper()
	eventually(w.t, func() bool {
		return slices.ContainsFunc(w.repo.Comments(issue.number), func(c scene.Comment) bool { return strings.Contains(c.Body, text) })
	}, func() string { return statusComment(w.t, w.repo, issue) })
}

func TestTheArchitectIsNotCalledWithoutMoney(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), scene.Files{"work/0": "good\n"}, verdictAgent, "gates: [{name: check, run: '! grep -rq bad work'}]\nlimits: {issue_usd: 0.75}")
	issue := file(w.repo, "case-pivot", "")

	stopped := w.try("run", issue.id)

	assert.Equal(t, 3, stopped.exit, stopped.stderr)
	assert.Contains(t, stopped.stdout+stopped.stderr, "$0.75")
	assert.Equal(t, 1, w.calls(issue, agent.Applier))
	assert.Zero(t, w.calls(issue, agent.Architect))
}
