package e2e

import (
	"maps"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
)

// faultOdds is how often, in a hundred calls, one fault strikes.
type faultOdds struct {
	name          string
	fault         githubfake.Fault
	reads, writes int
}

// A look at the forge takes a dozen reads, so each fails less often than a write.
var chaosFaults = []faultOdds{
	{"502 before the effect", githubfake.FailBefore, 1, 8},
	{"502 after the effect", githubfake.FailAfter, 0, 8},
	{"lost reply", githubfake.LoseReply, 1, 8},
	{"stale read", githubfake.StaleRead, 15, 0},
}

// faultyForge makes the GitHub fake fail, and watches drover's writes.
type faultyForge struct {
	t    *testing.T
	repo *scene.Scene

	mu       sync.Mutex
	dice     *rand.Rand
	faults   map[string]int
	branches map[string]bool
	// kinds holds each kind of write that has been seen.
	kinds  map[string]bool
	ambush func(kind string)
}

func newFaultyForge(t *testing.T, repo *scene.Scene, seed uint64) *faultyForge {
	f := &faultyForge{t: t, repo: repo, dice: rand.New(rand.NewPCG(seed, 1)), faults: map[string]int{}, branches: map[string]bool{}, kinds: map[string]bool{}}
	repo.Fake.SetFault(f.choose)
	repo.Fake.OnWrite(f.written)
	return f
}

func (f *faultyForge) choose(call githubfake.Call) githubfake.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	roll := f.dice.IntN(100)
	for _, odds := range chaosFaults {
		if call.Write {
			roll -= odds.writes
		} else if odds.fault != githubfake.StaleRead || call.Method == "GET" && !call.Git {
			roll -= odds.reads
		}
		if roll < 0 {
			f.faults[odds.name]++
			return odds.fault
		}
	}
	return githubfake.NoFault
}

var particularsOfRoute = regexp.MustCompile(`^/api/v3/repos/[^/]+/[^/]+/|/\d+|/drover[:/].*`)

func (f *faultyForge) written(call githubfake.Call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	kind := call.Method + " " + particularsOfRoute.ReplaceAllString(call.Path, "")
	if call.Git {
		kind = "git push"
	}
	f.kinds[kind] = true
	if f.ambush != nil {
		f.ambush(kind)
	}
	if !call.Git {
		return
	}
	// Branches are deleted after their merge, so they are counted as they come.
	names, err := exec.CommandContext(f.t.Context(), "git", "-C", f.repo.FakeRepo.Dir, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").Output()
	assert.NoError(f.t, err)
	for _, name := range strings.Fields(string(names)) {
		if name != scene.DefaultBranch {
			f.branches[name] = true
		}
	}
}

// killAfterWrite kills the process once a write has taken effect, before it is answered. It lets
// pass the kinds that are well ahead in kills, so that the rare ones get their share.
func (f *faultyForge) killAfterWrite(p *process, kills map[string]int) (kind string, killed bool) {
	f.mu.Lock()
	f.ambush = func(written string) {
		for other := range f.kinds {
			if kills[written] > 2*kills[other] {
				return
			}
		}
		assert.NoError(f.t, p.command.Process.Kill())
		kind, killed, f.ambush = written, true, nil
	}
	f.mu.Unlock()
	select {
	case <-p.done:
	case <-time.After(chaosAmbush):
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ambush = nil
	return kind, killed
}

func (f *faultyForge) branchesEverPushed() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.branches))
}

func (f *faultyForge) faultCounts() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.faults)
}
