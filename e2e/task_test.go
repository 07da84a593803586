package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/gitrepo"
	"github.com/drover/drover/internal/testkit/parts"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// newTaskDrover has a scripted agent and a TASK.md, and no repository in its config.
func newTaskDrover(t *testing.T, script scripted.Agent, defaults string, env ...string) *drover {
	d := newDrover(t, fmt.Sprintf("agents:\n  scripted: {kind: command, command: %s}\ndefaults: {%s}\n", quoted(script.Command()), defaults), env...)
	d.write("TASK.md", "\ufeff# Do the thing\r\n\r\nAs described.\r\n")
	return d
}

func taskArgs(repo *gitrepo.Repo, more ...string) []string {
	return append([]string{"run", "TASK.md", "--repo", repo.Dir, "--agent", "scripted", "--sandbox", "host"}, more...)
}

func TestATaskRunsOnACloneOfThisRepository(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "drover")
	if output, err := exec.CommandContext(t.Context(), "git", "clone", "--quiet", "..", dir).CombinedOutput(); err != nil {
		parts.Missing(t, "a git checkout of drover: %s", output)
	}
	clone := gitrepo.At(t, dir)
	clone.Git("switch", "--quiet", "--force-create", "my-work")
	clone.Write(gitrepo.Files{"notes.txt": "not committed\n"})
	head := clone.Head()
	d := newTaskDrover(t, scripted.Agent{
		Builder: `sed -i.bak 's/MinLength = 6/MinLength = 600/' internal/redact/redact.go; rm internal/redact/*.bak; echo 'Masks secrets.' > internal/redact/NOTE`,
		Applier: `prompt_has FAIL; git checkout base -- internal/redact/redact.go; fixed internal/redact/redact.go 'MinLength = 6'`,
	}, "")

	output := d.run(taskArgs(clone, "--gate", "go test -vet=off -short ./internal/redact")...)

	assert.NotContains(t, output, "\x1b", "a pipe gets plain lines")
	assert.Regexp(t, `(?s)local/drover#1  Do the thing\n.*build\n.*F1 from gate:.*apply\n.*delivered\n`, output)
	assert.Equal(t, "internal/redact/NOTE", clone.Git("diff", "--name-only", "my-work", "drover/1"))
	assert.Equal(t, "Do the thing", clone.Git("log", "-1", "--format=%s", "drover/1"))
	assert.Equal(t, head, clone.Head())
	assert.Equal(t, "?? notes.txt", clone.Git("status", "--porcelain"), "the checkout was touched")

	// No serve is up, so each of these starts Temporal for itself.
	listed := decode[[]pipeline.Summary](t, d.run("list", "--json"))
	require.Len(t, listed, 1)
	status := decode[pipeline.Status](t, d.run("status", listed[0].Issue, "--json"))
	assert.Equal(t, []string{"local/drover#1", "delivered", "drover/1"}, []string{status.Issue, string(status.State), status.Branch})
	assert.Equal(t, clone.Git("rev-parse", "drover/1^{tree}"), status.Change.Tree)
}

func TestWhatAnAgentDoesToFilesLandsExactlyAndNothingElseDoes(t *testing.T) {
	t.Parallel()
	repo := gitrepo.New(t, gitrepo.Files{
		".gitattributes": "*.txt text=auto\n", ".gitignore": "*.log\n", "dos.bat": "one\r\ntwo\r\n",
		"tool.sh": "true\n", "old name.txt": strings.Repeat("moved\n", 20), "gone.txt": "gone\n",
	})
	planted := filepath.Join(t.TempDir(), "planted")
	d := newTaskDrover(t, scripted.Agent{Builder: `
		test -z "${OPERATORS_KEY:-}"
		chmod +x tool.sh; mv 'old name.txt' 'nouveau nom é.txt'; rm gone.txt; ln -s /etc/passwd link
		printf '\000\377' > blob.bin; printf 'a\r\n' > crlf.txt; echo noise > debug.log
		git switch -q -c elsewhere; git add tool.sh; git commit -qm 'some of it'
		printf '#!/bin/sh\ntouch ` + planted + `\n' > hook; chmod +x hook; mkdir -p .git/hooks
		for name in pre-commit pre-push post-checkout; do cp hook .git/hooks/$name; done
		mv hook .git/monitor; git config core.fsmonitor "$PWD/.git/monitor"`,
	}, "setup: 'mkdir out && echo built > out/bundle.js'", "OPERATORS_KEY=not-for-agents")

	d.run(taskArgs(repo, "--gate", "test -x tool.sh && test -L link && echo left > gate-output")...)

	assert.Equal(t, []string{
		"A\tblob.bin", "A\tcrlf.txt", "D\tgone.txt", "A\tlink", "R100\told name.txt\tnouveau nom é.txt", "M\ttool.sh",
	}, strings.Split(repo.Git("-c", "core.quotePath=false", "diff", "--name-status", "HEAD", "drover/1"), "\n"))
	assert.Equal(t, "120000\n100755", repo.Git("ls-tree", "--format=%(objectmode)", "drover/1", "link", "tool.sh"))
	assert.Equal(t, "3", repo.Git("cat-file", "-s", "drover/1:crlf.txt"), "the line ending was converted")
	assert.Equal(t, "1", repo.Git("rev-list", "--count", "HEAD..drover/1"))
	assert.NoFileExists(t, planted)
}

func TestRunCarriesOnAfterCtrlC(t *testing.T) {
	t.Parallel()
	repo := gitrepo.New(t, gitrepo.Files{"README.md": "A sample.\n"})
	begun := filepath.Join(t.TempDir(), "begun")
	script := scripted.Agent{
		Builder: `if [ ! -f half ]; then echo 1 > half; touch ` + begun + `; sleep 600; fi; echo 2 > rest`,
		Log:     filepath.Join(t.TempDir(), "calls"),
	}
	d := newTaskDrover(t, script, "")
	first := d.start(taskArgs(repo)...)
	eventually(t, func() bool { _, err := os.Stat(begun); return err == nil }, first.stdout.String)
	issue := decode[[]pipeline.Summary](t, d.run("list", "--json"))[0].Issue

	first.signal(syscall.SIGINT)
	require.Equal(t, 1, first.wait())
	assert.Contains(t, first.stderr.String(), "carries on")
	calls := len(script.Calls(t))
	assert.Contains(t, d.run("diff", issue), "+++ b/half")
	assert.Contains(t, d.run("status", issue), "build")
	assert.Len(t, script.Calls(t), calls, "looking resumed paid work")

	status := decode[pipeline.Status](t, d.run(taskArgs(repo, "--json")...))
	assert.Equal(t, issue, status.Issue)
	assert.Equal(t, "half\nrest", repo.Git("diff", "--name-only", "HEAD", status.Branch))
	planners := 0
	for _, call := range script.Calls(t) {
		if call.Role == agent.Planner {
			planners++
		}
	}
	assert.Equal(t, 1, planners)
}

func TestATaskNeedsNoConfigAndSaysWhatElseItLacks(t *testing.T) {
	t.Parallel()
	repo := gitrepo.New(t, gitrepo.Files{"README.md": "A sample.\n"})
	d := newTaskDrover(t, scripted.Agent{}, "")
	require.NoError(t, os.Remove(filepath.Join(d.dir, "drover.yaml")))

	r := d.try("run", "TASK.md", "--repo", repo.Dir, "--sandbox", "host", "--gate", "true")

	assert.Equal(t, 3, r.exit, r.stderr)
	assert.Contains(t, r.stdout, "ANTHROPIC_API_KEY")
	assert.DirExists(t, filepath.Join(d.dir, ".local/share/drover"))
}

func TestRunWorksOnlyItsOwnIssueWithOrWithoutServe(t *testing.T) {
	t.Parallel()
	gate := filepath.Join(t.TempDir(), "go-on")
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Planner: `[ "$ISSUE" != 1 ] || [ -f ` + gate + ` ] || sleep 600`}, "")
	unlabelled := func() ticket {
		number := w.repo.OpenIssue(scene.Maintainer, "By hand", "No label.")
		return ticket{number, fmt.Sprintf("%s#%d", w.repo.Name, number)}
	}
	serve := w.serve()
	other := file(w.repo, "Left unfinished", "It is in the middle of a paid step when serve stops.")
	eventually(t, func() bool { return w.calls(other, agent.Planner) == 1 }, serve.stderr.String)

	beside := unlabelled()
	assert.Contains(t, w.run("run", fmt.Sprintf("%s/issues/%d", w.repo.URL, beside.number)), "merged")
	merged := w.status(beside.id).Run
	again := w.try("run", beside.id)
	assert.Zero(t, again.exit)
	assert.Contains(t, again.stderr, "merged already")
	assert.Equal(t, merged, w.status(beside.id).Run, "a second run hid the merge")

	for _, listen := range []string{"127.0.0.1:0", strings.TrimPrefix(readyURL(serve), "http://")} {
		w.write("second.yaml", "data_dir: data\nlisten: "+listen+"\n")
		second := w.try("serve", "--config", "second.yaml")
		assert.Equal(t, 1, second.exit)
		assert.Contains(t, second.stderr, "already serving")
	}

	require.Zero(t, serve.stop())
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	waiting, alone := file(w.repo, "Labelled meanwhile", "Only serve may start it."), unlabelled()
	assert.Contains(t, w.run("run", alone.id), "merged")
	assert.False(t, w.repo.Issue(alone.number).Open)
	assert.Equal(t, 1, w.calls(other, agent.Planner), "run resumed another issue's paid work")
	assert.Zero(t, w.calls(waiting, agent.Planner))

	w.serve()
	w.await(other.id, pipeline.StageMerged)
	w.await(waiting.id, pipeline.StageMerged)
}
