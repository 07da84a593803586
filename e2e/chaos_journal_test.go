package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/scripted"
)

// paidJournal is a file of lines "ISSUE WHAT DETAIL". The agent adds "start STEP" and, as its last
// act, "exit STEP". After each kill the test adds "stored N": the first N steps have their results.
type paidJournal string

// agent takes long enough to be killed, and leaves a child that only drover can end.
// Its reviewer sends each even issue through one repair.
func (j paidJournal) agent() scripted.Agent {
	enter := fmt.Sprintf(`export JOURNAL='%s'
echo "$ISSUE start $ROLE-$ROUND" >>"$JOURNAL"
trap 'echo "$ISSUE exit $ROLE-$ROUND" >>"$JOURNAL"' EXIT
sleep 86400 >/dev/null 2>&1 &
sleep 0.5
`, j)
	return scripted.Agent{
		Planner:  enter,
		Builder:  enter + `echo built >"issue-$ISSUE.txt"`,
		Reviewer: enter + `if [ $((ISSUE % 2)) = 0 ] && grep -q built "issue-$ISSUE.txt"; then object "It needs a repair."; fi`,
		Applier:  enter + `echo repaired >"issue-$ISSUE.txt"`,
		CostUSD:  0.01,
	}
}

func (j paidJournal) noteStored(t testing.TB, issue ticket, steps int) {
	journal, err := os.OpenFile(string(j), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	_, err = fmt.Fprintln(journal, issue.number, "stored", steps)
	require.NoError(t, err)
	require.NoError(t, journal.Close())
}

// paidAttempts counts the agent's runs.
type paidAttempts struct{ steps, started, exited int }

func (a paidAttempts) String() string {
	return fmt.Sprintf("%d paid steps took %d attempts: %d were killed while the agent ran, and %d between its exit and the stored result",
		a.steps, a.started, a.started-a.exited, a.exited-a.steps)
}

// audit fails the test if an agent started on a finished step: one whose result was in the store.
func (j paidJournal) audit(t *testing.T, issues []ticket) paidAttempts {
	text, err := os.ReadFile(string(j))
	require.NoError(t, err)
	var attempts paidAttempts
	for _, issue := range issues {
		var steps []string
		stored := 0
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			require.Len(t, fields, 3)
			if fields[0] != strconv.Itoa(issue.number) {
				continue
			}
			switch what, detail := fields[1], fields[2]; what {
			case "stored":
				stored, err = strconv.Atoi(detail)
				require.NoError(t, err)
			case "exit":
				attempts.exited++
			case "start":
				attempts.started++
				if !slices.Contains(steps, detail) {
					steps = append(steps, detail)
				}
				assert.GreaterOrEqual(t, slices.Index(steps, detail), stored, "%s paid for %s again after it had finished", issue.id, detail)
				assert.Equal(t, steps[len(steps)-1], detail, "%s went back to an earlier step", issue.id)
			}
		}
		needed := 3 // plan, build and review
		if issue.number%2 == 0 {
			needed += 2
		}
		assert.Len(t, steps, needed, issue.id)
		assert.Equal(t, needed, stored, "the stored results of %s", issue.id)
		attempts.steps += len(steps)
	}
	return attempts
}
