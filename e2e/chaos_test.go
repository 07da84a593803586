package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
)

const (
	chaosOpenIssues = 3
	// chaosLongestLife bounds a kill at a random moment, which may fall within the start.
	chaosLongestLife = 8 * time.Second
	// chaosAmbush is how long a kill waits for the moment that it is meant for.
	chaosAmbush = 15 * time.Second
)

// The moments at which drover is killed, besides the kinds of forge write.
const (
	atRandom     = "a random moment"
	afterStoring = "a paid result was stored"
)

// TestChaos kills `drover serve` over and over, on a forge that fails, and then looks for anything lost or doubled.
func TestChaos(t *testing.T) {
	t.Parallel()
	seed, kills := chaosSetting(t, "DROVER_TEST_CHAOS_SEED", 1), chaosSetting(t, "DROVER_TEST_CHAOS_KILLS", 12)
	t.Logf("seed %d, %d kills", seed, kills)
	began := time.Now()
	c := newChaos(t, uint64(seed))
	for kill := 1; kill <= kills; kill++ {
		c.topUp()
		t.Logf("kill %d, with %d issues filed: %s", kill, len(c.issues), c.live())
	}

	last := c.serve()
	reused := 0
	for _, issue := range c.issues {
		for _, charge := range c.await(issue.id, pipeline.StageMerged).Ledger {
			if charge.Reused {
				reused++
			}
		}
	}
	c.kill(last)

	c.assertEachEffectOnce()
	attempts := c.journal.audit(t, c.issues)
	c.assertNoProcessLeft()
	t.Logf("%d issues merged in %s\nkills: %v\nforge faults: %v\n%s; %d results were taken from the store",
		len(c.issues), time.Since(began).Round(time.Second), c.kills, c.forge.faultCounts(), attempts, reused)
}

func chaosSetting(t *testing.T, name string, usual int) int {
	text := os.Getenv(name)
	if text == "" {
		return usual
	}
	value, err := strconv.Atoi(text)
	require.NoError(t, err, "%s must be a whole number", name)
	return value
}

type chaos struct {
	*world
	dice    *rand.Rand
	forge   *faultyForge
	journal paidJournal
	// issues are all that were filed, and open those not yet seen closed.
	issues, open []ticket
	kills        map[string]int
}

func newChaos(t *testing.T, seed uint64) *chaos {
	journal := paidJournal(filepath.Join(t.TempDir(), "journal"))
	w := newWorld(t, scene.GitHub(t), nil, journal.agent(), `
gates: [{name: test, run: test -f README.md}]
limits: {backoff: 1s, heartbeat: 5s}`)
	return &chaos{world: w, dice: rand.New(rand.NewPCG(seed, 0)), forge: newFaultyForge(t, w.repo, seed), journal: journal, kills: map[string]int{}}
}

// topUp keeps some issues open, so that no kill meets an idle drover.
func (c *chaos) topUp() {
	c.open = slices.DeleteFunc(c.open, func(issue ticket) bool { return !c.repo.Issue(issue.number).Open })
	for len(c.open) < chaosOpenIssues {
		issue := file(c.repo, fmt.Sprint("Add file ", len(c.issues)+1), "")
		c.issues, c.open = append(c.issues, issue), append(c.open, issue)
	}
	c.repo.Fake.SetQuota(5000, time.Now().Add(time.Hour))
}

// live starts drover, kills it, and says when it did.
func (c *chaos) live() string {
	roll, life := c.dice.IntN(10), time.Duration(c.dice.Int64N(int64(chaosLongestLife)))
	p := c.start("serve")
	moment := atRandom
	switch {
	case roll < 4:
		time.Sleep(life)
	case roll < 5:
		if c.awaitStoring() {
			moment = afterStoring
		}
	default:
		if write, killed := c.forge.killAfterWrite(p, maps.Clone(c.kills)); killed {
			moment = write
		}
	}
	require.False(c.t, moment == atRandom && p.exited(), "drover stopped by itself:\n%s", &p.stderr)
	c.kill(p)
	c.kills[moment]++
	return moment
}

func (c *chaos) kill(p *process) {
	p.kill()
	for _, issue := range c.issues {
		c.journal.noteStored(c.t, issue, c.stored(issue))
	}
}

// stored counts an issue's paid results in the artifact store.
func (c *chaos) stored(issue ticket) int {
	results, err := filepath.Glob(filepath.Join(c.dataDir(), "artifacts", "runs", "*", strconv.Itoa(issue.number), "*", "steps", "[0-9]*.json"))
	require.NoError(c.t, err)
	return len(results)
}

// awaitStoring returns when a paid result is in the store, which is before Temporal has heard of it.
func (c *chaos) awaitStoring() bool {
	count := func() (all int) {
		for _, issue := range c.open {
			all += c.stored(issue)
		}
		return all
	}
	for before, deadline := count(), time.Now().Add(chaosAmbush); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if count() > before {
			return true
		}
	}
	return false
}

func (c *chaos) assertEachEffectOnce() {
	t := c.t
	var branches, proposed, landed []string
	for _, pull := range c.repo.PullRequests() {
		proposed = append(proposed, pull.Branch)
		assert.True(t, pull.Merged, "pull request %d", pull.Number)
	}
	for _, issue := range c.issues {
		branches = append(branches, fmt.Sprint("drover/", issue.number))
		landed = append(landed, fmt.Sprintf("issue-%d.txt", issue.number))
		assert.Len(t, c.repo.Comments(issue.number), 1, issue.id)
		assert.Contains(t, statusComment(t, c.repo, issue), "merged", issue.id)
		onForge := c.repo.Issue(issue.number)
		assert.False(t, onForge.Open, issue.id)
		assert.Equal(t, forge.Labels{"drover"}, onForge.Labels, issue.id)
	}
	git := c.repo.Git()
	assert.ElementsMatch(t, branches, c.forge.branchesEverPushed())
	assert.ElementsMatch(t, branches, proposed, "the pull requests' branches")
	assert.Equal(t, []string{scene.DefaultBranch}, slices.Collect(maps.Keys(git.Branches())))
	assert.Len(t, strings.Fields(git.Output("rev-list", "--min-parents=1", scene.DefaultBranch)), len(c.issues), "commits that landed")
	assert.ElementsMatch(t, landed, strings.Fields(git.Output("log", "--min-parents=1", "--format=", "--name-only", scene.DefaultBranch)))
}

// assertNoProcessLeft knows drover's descendants by the test's folders, in their arguments or their environment.
func (c *chaos) assertNoProcessLeft() {
	ps := parts.Program(c.t, "ps")
	var left []string
	eventually(c.t, func() bool {
		listing, err := exec.CommandContext(c.t.Context(), ps, "axeww").Output()
		require.NoError(c.t, err)
		left = slices.DeleteFunc(strings.Split(string(listing), "\n"), func(line string) bool {
			return !strings.Contains(line, c.dir) && !strings.Contains(line, string(c.journal))
		})
		return len(left) == 0
	}, func() string { return "these processes are left:\n" + strings.Join(left, "\n") })
}
