package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// pullStory is a repository of its own, and what happens in it.
type pullStory struct {
	name, settings string
	tell           func(*testing.T, *pullWorld)
}

// pullWorld is one story's view of the shared drover.
type pullWorld struct {
	world
	// prompts is a file that collects the prompts of the planner and the applier.
	prompts string
	// dashboard is the address that serve listens on.
	dashboard string
}

func TestPullRequestsAreSeenThrough(t *testing.T) {
	t.Parallel()
	server := scene.GitHub(t)
	server.AddReader("lint[bot]")
	stories := []pullStory{
		{"red Actions jobs", "ci: {checks: [test]}", redActionsJobs},
		{"reviews", "ci: {checks: [test]}\nreview_bots: ['lint[bot]']\nrequire_approval: [merge]", reviewsDuringCI},
		{"commands", "require_approval: [merge]", commentCommands},
		{"labels", "", labelsAndEndings},
		{"a person takes over", "require_approval: [merge]", personTakesOver},
		{"a moving base", "gates: [{name: test, run: 'test ! -e poison.txt'}]", movingBase},
		{"up to date", "merge_method: merge", hiddenUpToDateRule},
		{"merge queue", "", ownerAndMergeQueue},
		{"webhooks", "poll: 1h\nwebhook_secret_env: HOOK_SECRET\nci: {checks: [test]}", webhooksAlone},
	}
	worlds := make([]*pullWorld, len(stories))
	agents, repos := "agents:\n", "repos:\n"
	for i, story := range stories {
		dir := t.TempDir()
		w := &pullWorld{prompts: filepath.Join(dir, "prompts")}
		keep := fmt.Sprintf("cat \"$PROMPT\" >>'%s'\n", w.prompts)
		w.repo, w.agent = server.NewRepo(t, scene.Files{"README.md": "A sample.\n"}), scripted.Agent{
			Log:     filepath.Join(dir, "calls"),
			Applier: keep + `echo "Repaired in round $ROUND." >>"issue-$ISSUE.txt"`,
			Planner: keep + `if prompt_has 'Paint the shed' && ! prompt_has 'Make it teal'; then
				answer '{"verdict":"needs_info","summary":"No colour is named.","question":"Which colour?"}'; fi`,
		}
		agents += fmt.Sprintf("  agent%d: {kind: command, command: %s}\n", i, quoted(w.agent.Command()))
		repos += entry(w.repo, fmt.Sprintf("agent: agent%d\n%s", i, story.settings))
		worlds[i] = w
	}
	shared := newDrover(t, agents+strings.Replace(usual, "agent: scripted", "agent: agent0", 1)+repos, worlds[0].repo.Env(), "HOOK_SECRET="+hookSecret)
	dashboard := shared.serve().dashboardURL()

	// The stories mostly wait, so all run at once, whatever the limit on parallel tests.
	var telling sync.WaitGroup
	for i, story := range stories {
		telling.Go(func() {
			t.Run(story.name, func(t *testing.T) {
				w := worlds[i]
				w.drover, w.repo = &drover{t: t, dir: shared.dir, env: shared.env}, w.repo.In(t)
				w.dashboard = dashboard
				story.tell(t, w)
			})
		})
	}
	telling.Wait()
}

func (w *pullWorld) prompted() string {
	text, err := os.ReadFile(w.prompts)
	require.NoError(w.t, err)
	return string(text)
}

// awaitReason waits until the status gives a reason. It gives up at once if the issue stops for another.
func (w *pullWorld) awaitReason(issue ticket, reason string) pipeline.Status {
	w.t.Helper()
	status := w.awaitStatus(issue.id, func(s pipeline.Status) bool { return strings.Contains(s.Reason, reason) || s.State.Stopped() })
	require.Contains(w.t, status.Reason, reason)
	return status
}

// awaitNewHead waits until the issue rests in a state, having pushed something other than an old head.
func (w *pullWorld) awaitNewHead(issue ticket, old pipeline.Status, state pipeline.Stage) pipeline.Status {
	w.t.Helper()
	status := w.awaitStatus(issue.id, func(s pipeline.Status) bool {
		rests := s.State == state && s.CI != nil && (state != pipeline.StageAwaitingReview || s.Approval != nil)
		return s.State.Stopped() || rests && s.Change.Head != old.Change.Head
	})
	require.Equal(w.t, state, status.State, status.Reason)
	return status
}

// droversWords lists what drover has said among comments, other than the status.
func droversWords(comments []scene.Comment) (words []string) {
	for _, comment := range comments {
		if comment.User.Login == scene.Bot && !forge.NewMarker("status").Marks(comment.Body) {
			_, text, _ := strings.Cut(comment.Body, "\n\n")
			words = append(words, text)
		}
	}
	return words
}

func (w *pullWorld) awaitWords(number int, text string) {
	w.t.Helper()
	eventually(w.t, func() bool {
		return slices.ContainsFunc(droversWords(w.repo.Comments(number)), func(words string) bool { return strings.Contains(words, text) })
	}, func() string { return fmt.Sprintf("%q among %q", text, droversWords(w.repo.Comments(number))) })
}

func (w *pullWorld) passTests(status pipeline.Status) {
	w.repo.Status(status.Change.Head, forge.Check{Name: "test", State: forge.Passed})
}
