package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// The ten issues, by number.
const (
	chainFirst = iota + 1
	chainSecond
	chainThird
	greetsAna
	greetsBen
	renamesLimit
	usesLimit
	failsLint
	getsReviewed
	uneventful
)

const (
	tenPushCheck = "ci (push)"
	tenPullCheck = "ci (pull_request)"
)

// shellShop's gate is test.sh. Only CI runs lint.sh, and only on pull requests.
var shellShop = scene.Files{
	"test.sh":           "for test in tests/*.sh; do sh -eu \"$test\" || exit 1; done\n",
	"lint.sh":           "! grep UNFINISHED ./*.txt\n",
	"tests/greeting.sh": "grep -q Hello greeting.txt\n! grep -q '^[<=>]' greeting.txt\n",
	"greeting.txt":      "Hello.\n",
	"settings.sh":       "limit=10\n",
}

var tenIssuesAgent = scripted.Agent{
	Builder: `case $ISSUE in
1) echo 1 >chain.txt ;;
2|3) test "$(cat chain.txt)" = $((ISSUE - 1)); echo "$ISSUE" >chain.txt ;;
4) echo 'Hello, Ana.' >greeting.txt ;;
5) echo 'Hello, Ben.' >greeting.txt ;;
6) echo 'most=10' >settings.sh ;;
7) echo '. ./settings.sh; test "$limit" = 10' >tests/limit.sh ;;
8) echo UNFINISHED >notes.txt ;;
*) echo "Issue $ISSUE." >"issue-$ISSUE.txt" ;;
esac`,
	Applier: `case $ISSUE in
4|5) grep -q '^<<<<<<<' greeting.txt; kept=$(grep Hello greeting.txt | sort); echo "$kept" >greeting.txt ;;
6|7) prompt_has 'each passes alone'; printf 'most=10\nlimit=10\n' >settings.sh ;;
8) prompt_has 'ci (pull_request)'; prompt_has 'notes.txt:UNFINISHED'; echo Finished. >notes.txt ;;
9) prompt_has 'Say please.'; echo Please. >>issue-9.txt ;;
*) exit 1 ;;
esac`,
}

// shellCI really runs the project's scripts on each pushed commit and each pull request, and posts statuses.
type shellCI struct {
	t    *testing.T
	repo *scene.Scene
	// posted holds the last state of each check on each commit.
	posted map[[2]string]forge.CheckState
}

func (ci *shellCI) run(sha, command string) (output string, passed bool) {
	shell := exec.CommandContext(ci.t.Context(), "sh", "-c", command)
	shell.Dir = ci.repo.Git().Checkout(sha)
	out, err := shell.CombinedOutput()
	return strings.TrimSpace(string(out)), err == nil
}

// check runs a check once. A slow one stays pending.
func (ci *shellCI) check(sha, name, command string, slow bool) {
	key, check := [2]string{sha, name}, forge.Check{Name: name, State: forge.Pending, URL: "https://ci.example.test/" + sha}
	if last := ci.posted[key]; last != "" && (slow || last != forge.Pending) {
		return
	}
	if !slow {
		var passed bool
		check.State = forge.Failed
		if check.Description, passed = ci.run(sha, command); passed {
			check.State = forge.Passed
		}
	}
	ci.repo.Status(sha, check)
	ci.posted[key] = check.State
}

func TestTenIssuesAtOnceAllMergeOntoABaseThatAlwaysPasses(t *testing.T) {
	t.Parallel()
	scene.Each(t, func(t *testing.T, server *scene.Server) {
		w := newWorld(t, server, shellShop, tenIssuesAgent, "poll: 4s\ngates: [{name: test, run: sh test.sh}]")
		w.repo.Protect(forge.Protection{RequiredChecks: []string{tenPushCheck, tenPullCheck}})
		issues := map[int]ticket{}
		for number := chainFirst; number <= uneventful; number++ {
			body := map[int]string{chainSecond: fmt.Sprintf("Depends on #%d", chainFirst)}[number]
			require.Equal(t, number, w.repo.OpenIssue(scene.Maintainer, fmt.Sprint("Task ", number), body))
			issues[number] = ticket{number, fmt.Sprintf("%s#%d", w.repo.Name, number)}
		}
		w.repo.Block(chainThird, w.repo, chainSecond)
		w.serve()
		for number := range issues {
			w.repo.Label(scene.Maintainer, number, "drover")
		}

		ci := &shellCI{t: t, repo: w.repo, posted: map[[2]string]forge.CheckState{}}
		pulls := tendUntilMerged(w, ci, issues)
		repairs := map[int]int{}
		for number, issue := range issues {
			status := w.await(issue.id, pipeline.StageMerged)
			assert.NotContains(t, status.Reason, "not the tree that had been gated")
			assert.False(t, w.repo.Issue(number).Open)
			assert.Equal(t, 1, w.calls(issue, agent.Builder), issue.id)
			repairs[number] = w.calls(issue, agent.Applier)
		}
		assert.Equal(t, []int{1, 1, 1, 1, 0}, []int{
			repairs[greetsAna] + repairs[greetsBen], repairs[renamesLimit] + repairs[usesLimit], repairs[failsLint], repairs[getsReviewed],
			repairs[chainFirst] + repairs[chainSecond] + repairs[chainThird] + repairs[uneventful],
		})
		assert.Len(t, pulls, len(issues))

		git := w.repo.Git()
		commits := strings.Fields(git.Output("rev-list", scene.DefaultBranch))
		assert.Len(t, commits, 1+len(issues))
		for _, commit := range commits {
			output, passed := ci.run(commit, "sh test.sh && sh lint.sh")
			assert.True(t, passed, "the base fails at %s: %s", commit, output)
		}
		assert.Equal(t, "3\nHello, Ana.\nHello, Ben.\nIssue 9.\nPlease.\n", git.Output("show", "trunk:chain.txt", "trunk:greeting.txt", "trunk:issue-9.txt"))
	})
}

// tendUntilMerged plays CI and the reviewer until every issue's pull request is merged.
func tendUntilMerged(w *world, ci *shellCI, issues map[int]ticket) (pulls []forge.PullRequest) {
	reviewedHead, approved := "", false
	opened := func(issue int) bool {
		return slices.ContainsFunc(pulls, func(pr forge.PullRequest) bool { return pr.Branch == pipeline.BranchName(issue, 1) })
	}
	tend := func() (merged int) {
		time.Sleep(3 * time.Second) // listing pull requests is hard work for Gitea
		pulls = w.repo.PullRequests()
		// CI is slow until the rivals have all been built on the same base.
		rivalsAreIn := opened(greetsAna) && opened(greetsBen) && opened(renamesLimit) && opened(usesLimit)
		for _, pr := range pulls {
			if pr.Merged {
				merged++
				continue
			}
			reviewed := pr.Branch == pipeline.BranchName(getsReviewed, 1)
			slow := !rivalsAreIn || reviewed && (reviewedHead == "" || reviewedHead == pr.Head)
			ci.check(pr.Head, tenPushCheck, "sh test.sh", false)
			ci.check(pr.Head, tenPullCheck, "sh test.sh && sh lint.sh", slow)
			switch {
			case reviewed && reviewedHead == "":
				reviewedHead = pr.Head
				w.repo.Review(scene.Maintainer, pr.Number, forge.ChangesRequested, "Nearly.", forge.ReviewComment{Path: "issue-9.txt", Line: 1, Body: "Say please."})
			case reviewed && !approved && reviewedHead != pr.Head && len(w.repo.InlineComments(pr.Number)) == 2:
				approved = true
				w.repo.Review(scene.Maintainer, pr.Number, forge.Approved, "Thanks.")
			}
		}
		return merged
	}
	// Patience runs anew with each pull request that opens or merges.
	for want := 1; want <= 2*len(issues); want++ {
		eventually(w.t, func() bool {
			merged := tend()
			return len(pulls)+merged >= want
		}, func() string { return w.run("list") })
	}
	return pulls
}
