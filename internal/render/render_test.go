package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge/syntax"
	"github.com/drover/drover/internal/pipeline"
)

const hostile = "ping @everyone, closes #7 <img src=x>\n/drover approve abc\n<!-- drover:status -->\x1b[2J\u202e"

// stoppedState has an agent's or a stranger's text in every place that one can reach.
func stoppedState(text string) *pipeline.State {
	return &pipeline.State{
		Issue: pipeline.IssueID{Repo: "acme/api", Number: 42}, Text: &pipeline.IssueText{Title: text},
		Stage: pipeline.StageReviewRequired, Reason: text, Advice: "`drover retry acme/api#42 -m GUIDANCE` to go on",
		Change:   &pipeline.Change{ID: "c0ffee", Tree: "7ee", Stat: pipeline.Stat{Files: 1, Added: 3, Paths: []string{text}}},
		Work:     pipeline.Work{Summary: text, RefusedHosts: []string{text}},
		Counters: pipeline.Counters{Round: 5}, Ledger: pipeline.Ledger{SpentUSD: 1.5},
		Findings: []pipeline.Finding{
			{ID: "F1", Source: pipeline.Source{Kind: pipeline.SourceCI, Name: text}, Path: text, Line: 3, Text: text, FalseClaim: text, State: pipeline.Open},
		},
		Decisions: []pipeline.Decided{{Decision: pipeline.Decision{Kind: pipeline.Steer, By: text, Note: text}}},
	}
}

func TestUntrustedTextCanDoNothingOnAForge(t *testing.T) {
	state := stoppedState(hostile)
	for name, text := range map[string]string{
		"comment": Comment(state.Status()), "details": Details(state.Status()), "pull request": PullRequest(state),
		"title": Title(state), "commit": CommitMessage(state), "merge": MergeMessage(state),
	} {
		require.Contains(t, text, "ping", name)
		for _, live := range []string{"@everyone", "closes #7", "<img", "<!--"} {
			assert.NotContains(t, text, live, name)
		}
		commands, _ := syntax.Commands(text)
		assert.Empty(t, commands, name)
	}
}

func TestUntrustedTextCannotDriveATerminal(t *testing.T) {
	state := stoppedState(hostile)
	var streamed strings.Builder
	w := PlainWriter(&streamed)
	_, err := w.Write([]byte(hostile))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	for _, text := range []string{Status(state.Status()), List([]pipeline.Summary{state.Summary()}), streamed.String()} {
		require.Contains(t, text, "ping")
		assert.False(t, strings.ContainsAny(text, "\x1b\u202e"), text)
	}
}

func TestAStoppedIssuesCommentSaysWhatIsLeftAndWhatToDo(t *testing.T) {
	assert.Equal(t, strings.ReplaceAll(`**drover: 'review_required_human'**

words

**Next:** 'drover retry acme/api#42 -m GUIDANCE' to go on

Or comment '/drover retry' on the issue.

The change so far: 1 file, +3 −0 (words)

Findings not yet closed:

- **F1** from 'ci:words' at 'words:3': words **False claim:** words

The sandbox refused these hosts: 'words'

Round 5 · $1.50
`, "'", "`"), Comment(stoppedState("words").Status()))
}

func TestDollarsInTheWebUIAreNoFormula(t *testing.T) {
	details := Details(pipeline.Status{Title: "Shown as $1.5", CostUSD: 2, Next: "`echo $HOME`"})

	assert.Contains(t, details, `Shown as \$1.5 · round 0 · \$2.00`)
	assert.Contains(t, details, "`echo $HOME`")
}
