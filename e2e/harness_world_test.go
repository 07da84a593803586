package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// usual are the settings of most tests: quick, unattended, and with one reviewer. A repository's own keys override them.
const usual = `defaults:
  agent: scripted
  poll: 1s
  sandbox: {kind: host}
  reviewers: [{name: correctness}]
  require_approval: []
  limits: {backoff: 1s}
`

// world is a drover, a repository on a forge, and a scripted agent.
type world struct {
	*drover
	repo  *scene.Scene
	agent scripted.Agent
}

// newWorld configures one repository. The settings are keys of its entry, one to a line and not indented.
func newWorld(t testing.TB, server *scene.Server, files scene.Files, script scripted.Agent, settings string) *world {
	t.Helper()
	if files == nil {
		files = scene.Files{"README.md": "A sample.\n"}
	}
	script.Log = filepath.Join(t.TempDir(), "calls")
	w := &world{repo: server.NewRepo(t, files), agent: script}
	w.drover = newDrover(t, w.settings(settings), w.repo.Env())
	return w
}

// settings is the text for configure. Top-level keys can be added after it.
func (w *world) settings(repoSettings string) string {
	return fmt.Sprintf("agents:\n  scripted: {kind: command, command: %s}\n%srepos:\n%s", quoted(w.agent.Command()), usual, entry(w.repo, repoSettings))
}

// entry is a repository's entry under repos.
func entry(repo *scene.Scene, settings string) string {
	text := strings.TrimRight(repo.Config(), "\n") + "\n"
	if repo.Kind == "gitea" && !strings.Contains(text+settings, "trusted_users") {
		settings += "\ntrusted_users: [" + scene.Maintainer + "]"
	}
	for line := range strings.Lines(strings.TrimSpace(settings)) {
		text += "    " + strings.TrimRight(line, "\n") + "\n"
	}
	return text
}

// ticket is an issue on the forge.
type ticket struct {
	number int
	// id is drover's name for it.
	id string
}

// file opens an issue and labels it, as a maintainer.
func file(repo *scene.Scene, title, body string) ticket {
	number := repo.OpenIssue(scene.Maintainer, title, body)
	repo.Label(scene.Maintainer, number, "drover")
	return ticket{number, fmt.Sprintf("%s#%d", repo.Name, number)}
}

// calls counts the scripted agent's runs in a role, for one issue.
func (w *world) calls(issue ticket, role agent.Role) int {
	count := 0
	for _, call := range w.agent.Calls(w.t) {
		if call.Issue == issue.number && call.Role == role {
			count++
		}
	}
	return count
}

// statusComment returns the issue's one status comment.
func statusComment(t testing.TB, repo *scene.Scene, issue ticket) string {
	t.Helper()
	var bodies []string
	for _, comment := range repo.Comments(issue.number) {
		if forge.NewMarker("status").Marks(comment.Body) {
			bodies = append(bodies, comment.Body)
		}
	}
	require.Len(t, bodies, 1)
	return bodies[0]
}
