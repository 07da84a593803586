package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// stubbornReviewer raises two blockers and a remark, yields on the second blocker, and insists on the first until it is fixed.
const stubbornReviewer = `case $REVIEWER-$ROUND in
correctness-1) answer '{"verdict":"request_changes","findings":[
	{"severity":"blocker","path":"notes.md","line":1,"quote":"The first draft.","text":"It has no ending."},
	{"severity":"blocker","path":"notes.md","quote":"words that nobody wrote","text":"It is rude."},
	{"severity":"minor","path":"nowhere.md","text":"It could be shorter."}]}' ;;
correctness-2) answer '{"verdict":"request_changes","resolved":["F2"],"findings":[{"id":"F1","severity":"blocker"}]}' ;;
esac`

func plansAlreadyDone(quote string) scripted.Agent {
	return scripted.Agent{Planner: fmt.Sprintf(`answer '{"verdict":"already_done","summary":"It is there.","evidence":[{"path":"README.md","quote":%q}]}'`, quote)}
}

func TestReviewsConvergeAndEveryCitationIsChecked(t *testing.T) {
	t.Parallel()
	cast := newProofCast(t)
	cast.byTitle["Notes"] = scripted.Agent{
		Builder: "echo 'The first draft.' >notes.md", Reviewer: stubbornReviewer,
		Applier: `if [ "$ROUND" = 1 ]; then disputed; else echo 'And its ending.' >>notes.md; fixed notes.md 'And its ending.'; fi`,
	}
	cast.byTitle["Done"], cast.byTitle["Not done"] = plansAlreadyDone("A sample."), plansAlreadyDone("A finished product.")
	w := newWorld(t, scene.GitHub(t), nil, cast.agent(), "reviewers: [{name: correctness}, {name: style}]\nrequire_approval: [merge]")
	notes, done, notDone := file(w.repo, "Notes", ""), file(w.repo, "Done", ""), file(w.repo, "Not done", "")
	w.serve()

	status := w.await(notes.id, pipeline.StageAwaitingReview)
	require.Len(t, status.Findings, 3, "a finding that stands keeps its id")
	first, miscited, minor := status.Findings[0], status.Findings[1], status.Findings[2]
	assert.Equal(t, []string{"F1", "notes.md", "It has no ending."}, []string{first.ID, first.Path, first.Text})
	assert.Equal(t, strings.TrimSpace(w.repo.Git().Output("rev-parse", status.Branch+":notes.md")), first.Answer.Evidence[0].Blob)
	assert.Contains(t, miscited.Text, `The quote "words that nobody wrote" is not in "notes.md"`)
	assert.Empty(t, miscited.Path)
	assert.Contains(t, minor.Text, `"nowhere.md" is in neither the change nor its base`)

	repair := cast.prompt(t, notes, agent.Applier, 1)
	assert.Contains(t, repair, "It is rude.", "a slip in a citation is no approval")
	assert.NotContains(t, repair, "It could be shorter.")
	assert.Contains(t, pullRequestOf(t, w.repo, status).Body, "It could be shorter.")

	var reviews []string
	for _, call := range w.agent.Calls(t) {
		if call.Role == agent.Reviewer {
			reviews = append(reviews, fmt.Sprint(call.Reviewer, call.Round))
		}
	}
	assert.ElementsMatch(t, []string{"correctness1", "style1", "correctness2", "correctness3", "style3"}, reviews, "a dispute goes to its reviewer alone")
	assert.Contains(t, cast.prompt(t, notes, "correctness", 2), "disputed")
	_, since, _ := strings.Cut(cast.prompt(t, notes, "correctness", 3), "since your last review")
	assert.Contains(t, since, "+And its ending.")
	assert.NotContains(t, since, "+The first draft.")
	assert.Contains(t, since, "It has no ending.")
	assert.NotContains(t, since, "It is rude.")
	assert.NotContains(t, cast.prompt(t, notes, "style", 3), "It has no ending.")

	assert.Contains(t, w.await(done.id, pipeline.StageReviewRequired).Reason, "its quotes from README.md are real")
	assert.Contains(t, w.await(notDone.id, pipeline.StageReviewRequired).Reason, "false claim for the second time")
	assert.Contains(t, cast.prompt(t, notDone, agent.Planner, 1), `The quote "A finished product." is not in "README.md"`)
	assert.True(t, w.repo.Issue(done.number).Open, "a planner closes nothing")
}
