// Package scripted makes a command agent from shell snippets, for tests. It
// needs only sh, cat, sed and grep, so it runs in every kind of sandbox.
//
// A snippet runs in the workspace under `set -eu`. It can read $ROLE,
// $REVIEWER, $ISSUE, $ROUND, $ATTEMPT, $FINDINGS (open ids, between spaces)
// and $PROMPT (a file), and can call:
//
//	prompt_has TEXT               whether the prompt holds TEXT
//	answer JSON                   answer with exactly this; `json TEXT` quotes a string
//	ready                         planner
//	built [SUMMARY]               builder
//	approve                       reviewer
//	waive                         reviewer: approve, and resolve every open finding by id
//	object TEXT [PATH]            reviewer: raise one new blocker
//	insist                        reviewer: keep every open finding open
//	fixed [PATH QUOTE]            applier: answer every open finding so
//	already_correct PATH QUOTE    applier
//	disputed                      applier
//	diagnose VERDICT [FIELDS]     architect, as in: diagnose missing_input '"inputs":["spec.md"]'
//
// A snippet that ends without answering gets its role's usual answer: ready,
// built, approve, fixed or escalate. To give none, it calls `exit`.
package scripted

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
)

//go:embed prelude.sh
var prelude string

// Agent holds a POSIX shell snippet for each role. Left out, the builder
// writes issue-N.txt, the applier adds a line to it, and the rest just answer.
type Agent struct {
	Planner, Builder, Reviewer, Applier, Architect string

	// CostUSD is what each answer says that it cost.
	CostUSD float64
	// Log is a file that gets a line as each call starts, for Calls to read.
	// Only an agent in the host sandbox can write to it.
	Log string
}

// Command returns the value for the agent's `command` key.
func (a Agent) Command() []string {
	var script strings.Builder
	script.WriteString(prelude)
	if a.Log != "" {
		fmt.Fprintf(&script, "echo \"$ROLE $ISSUE $ROUND $ATTEMPT ${REVIEWER:--}\" >>'%s'\n", strings.ReplaceAll(a.Log, "'", `'\''`))
	}
	script.WriteString("case $ROLE in\n")
	for _, role := range []struct {
		name           agent.Role
		snippet, usual string
	}{
		{agent.Planner, a.Planner, "ready"},
		{agent.Builder, cmp.Or(a.Builder, `echo "Resolves issue $ISSUE." >"issue-$ISSUE.txt"`), "built"},
		{agent.Reviewer, a.Reviewer, "approve"},
		{agent.Applier, cmp.Or(a.Applier, `echo "Repaired in round $ROUND." >>"issue-$ISSUE.txt"`), "fixed"},
		{agent.Architect, a.Architect, "diagnose escalate"},
	} {
		fmt.Fprintf(&script, "%s)\n%s\n[ -e \"$DROVER_RESULT\" ] || %s\n;;\n", role.name, role.snippet, role.usual)
	}
	script.WriteString("esac\n")
	if a.CostUSD > 0 {
		fmt.Fprintf(&script, `answer "$(sed '1s/^{/{"cost_usd":%g,/' "$DROVER_RESULT")"`+"\n", a.CostUSD)
	}
	return []string{"sh", "-c", script.String()}
}

// Call is one start of the agent.
type Call struct {
	Role                  agent.Role
	Reviewer              string
	Issue, Round, Attempt int
}

// Calls reads the Log.
func (a Agent) Calls(t testing.TB) []Call {
	t.Helper()
	log, err := os.ReadFile(a.Log)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	require.NoError(t, err)
	var calls []Call
	for line := range strings.Lines(string(log)) {
		var c Call
		_, err := fmt.Sscan(line, &c.Role, &c.Issue, &c.Round, &c.Attempt, &c.Reviewer)
		require.NoError(t, err, "line %q of the scripted agent's log", line)
		c.Reviewer = strings.TrimPrefix(c.Reviewer, "-")
		calls = append(calls, c)
	}
	return calls
}
