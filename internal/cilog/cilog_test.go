package cilog_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/cilog"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/forgetest"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/sitetest"
)

var head = strings.Repeat("a", 40)

// finding turns the one check on head into a finding, and reads its detail.
func finding(t *testing.T, repo *scene.Scene, settings ...string) (found pipeline.Finding, detail string) {
	project := sitetest.Project(t, repo, settings...)
	checks := forgetest.Must(forgetest.Must(project.API())(t).Checks(t.Context(), head))(t)
	require.Len(t, checks, 1)
	shelf := project.Site.Shelf(pipeline.IssueID{Repo: repo.Name, Number: 1}, "run")
	found = forgetest.Must(cilog.Finding(t.Context(), project, shelf, cilog.Failure{Check: checks[0], Head: head, PullRequest: 2}))(t)
	if found.Detail != "" {
		detail = forgetest.Must(project.Site.ReadText(t.Context(), found.Detail))(t)
	}
	return found, detail
}

func TestAnActionsJobGivesItsNameLinkAnnotationsAndTheFailure(t *testing.T) {
	repo := scene.GitHub(t).NewRepo(t, nil)
	passing := strings.Repeat("2030-01-02T03:04:05.6Z ok  example.test/shop/fine\r\n", 300)
	annotations := []forge.Annotation{{Path: ".github", Level: "warning", Message: "Node 16 is old"}, {Path: "old.go", Line: 1, Level: "notice"}}
	ids := repo.FakeRepo.AddWorkflow(head, githubfake.Workflow{Name: "CI", Event: "pull_request", Jobs: []githubfake.Job{{
		Name: "test (linux)", Conclusion: "failure",
		Annotations: append(annotations, forge.Annotation{Path: "sum.go", Line: 12, Level: "failure", Message: "want 3"}),
		Log: passing + "\x1b[31m--- FAIL: TestSum\x1b[0m\n    sum_test.go:9: got 2 with " + repo.Token(scene.Bot) + "\n" +
			passing + "##[error]Process completed with exit code 1.\n" + strings.Repeat("Cleaning up\n", 300),
	}}})

	found, detail := finding(t, repo)
	assert.Equal(t, "ci:test (linux) sum.go:12", fmt.Sprintf("%s %s:%d", found.Source, found.Path, found.Line))
	for _, said := range []string{fmt.Sprintf("%s/runs/%d", repo.URL, ids[0]), "sum.go:12: failure: want 3", "\n--- FAIL: TestSum\n    sum_test.go:9: got 2", "exit code 1"} {
		assert.Contains(t, found.Text, said)
	}
	assert.LessOrEqual(t, len(found.Text), pipeline.MaxText)
	assert.Equal(t, 600, strings.Count(detail, "\nok ")+1)
	assert.NotContains(t, found.Text+detail, repo.Token(scene.Bot))
}

func TestAStatusGetsItsLogFromWoodpeckerOrTheCommand(t *testing.T) {
	woodpecker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"/api/repos/5/pipelines/9": `{"workflows": [{"pid": 1, "name": "test", "state": "failure", "children": [{"id": 7, "name": "go", "state": "failure", "exit_code": 1}]}]}`,
			"/api/repos/5/logs/9/7":    `[{"data": "RkFJTDogVGVzdFN1bQ=="}]`,
		}[r.URL.Path])
	}))
	t.Cleanup(woodpecker.Close)
	both := fmt.Sprintf(`ci: {woodpecker: {url: %q}, log_command: 'echo "$DROVER_CHECK at $DROVER_HEAD of $DROVER_PULL_REQUEST"'}`, woodpecker.URL)
	const name, elsewhere = "build $(echo one); echo two", "https://ci.example.test/7"

	server := scene.GitHub(t)
	for _, c := range []struct{ link, settings, want string }{
		{elsewhere, "", "failed. 2 problems\n" + elsewhere},
		{woodpecker.URL + "/repos/5/pipeline/9", both, "FAIL: TestSum\nStep test/go failed"},
		{elsewhere, both, "\n" + name + " at " + head + " of 2"},
		{elsewhere, "ci: {log_command: 'echo expired >&2; exit 4'}", "could not be read: ci.log_command: exit status 4: expired"},
	} {
		repo := server.NewRepo(t, nil)
		repo.Status(head, forge.Check{Name: name, State: forge.Failed, URL: c.link, Description: "2 problems"})
		found, _ := finding(t, repo, c.settings)
		assert.Contains(t, found.Text, c.want)
	}
}

func TestTheRelevantPartFitsAndKeepsTheLastTrouble(t *testing.T) {
	filler := rapid.SliceOfN(rapid.SampledFrom([]string{"ok", "", "é, compiling a package", "an error before"}), 0, 200)
	rapid.Check(t, func(t *rapid.T) {
		log := strings.Join(filler.Draw(t, "before"), "\n") + "\npanic: the last" + strings.Repeat("\ncleaning up", rapid.IntRange(0, 200).Draw(t, "after"))
		part := cilog.Relevant(log, 300)
		assert.LessOrEqual(t, len(part), 300)
		assert.Contains(t, part, "panic: the last")
	})
}
