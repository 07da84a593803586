package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
)

func TestAWrongCallOrConfigExitsWithTwoAndNamesTheCure(t *testing.T) {
	t.Parallel()
	d := newDrover(t, "")
	d.write("typo.yaml", "repos:\n  - name: acme/api\n    requre_approval: [merge]\n")
	taken := httptest.NewServer(nil)
	t.Cleanup(taken.Close)
	d.write("taken.yaml", "data_dir: never-opened\nlisten: "+taken.Listener.Addr().String()+"\n")
	for _, c := range []struct {
		args []string
		exit int
		says []string
	}{
		{[]string{"serve", "--config", "typo.yaml"}, 2, []string{"typo.yaml:3", "requre_approval", "require_approval"}},
		{[]string{"serve", "--config", "absent.yaml"}, 2, []string{"absent.yaml", "drover init"}},
		{[]string{"stauts"}, 2, []string{"status"}},
		{[]string{"status"}, 2, []string{"drover status --help"}},
		{[]string{"status", "42"}, 2, []string{"acme/api#42"}},
		{[]string{"approve", "acme/api#42"}, 2, []string{`"id"`}},
		{[]string{"run", "absent.md"}, 2, []string{"absent.md"}},
		{[]string{"run", "acme/api#42", "--gate", "true"}, 2, []string{"task file"}},
		{[]string{"list", "--state", "stuck"}, 2, []string{"blocked"}},
		{[]string{"list", "--limit", "-1"}, 2, []string{"--limit"}},
		{[]string{"steer", "acme/api#42"}, 2, []string{"-m NOTE"}},
		{[]string{"completion", "bsh"}, 2, []string{"drover completion --help"}},
		{[]string{"worker", "--listen", "8421"}, 2, []string{"127.0.0.1:8421"}},
		{[]string{"serve", "--config", "taken.yaml"}, 1, []string{"set listen to a free address"}},
		{[]string{"status", "acme/api#42"}, 1, []string{"no run of acme/api#42", "drover list"}},
	} {
		r := d.try(c.args...)
		assert.Equal(t, c.exit, r.exit, "%v: %s", c.args, r.stderr)
		for _, text := range c.says {
			assert.Contains(t, r.stderr, text, c.args)
		}
	}
	assert.NoDirExists(t, filepath.Join(d.dir, "never-opened"), "work began before the port was known to be free")
	assert.Regexp(t, `^drover \S+ \(go`, d.run("version"))
}

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) `)
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	// commandRow finds a row's command, and the arguments and flags that follow it in the first cell.
	commandRow = regexp.MustCompile("(?m)^\\| `([a-z][a-z -]*[a-z])((?: [^`]*)?)` \\|")
	rowFlag    = regexp.MustCompile(`(--[\w-]+)`)
)

// manualPart is the part of docs/commands.md between two headings.
func manualPart(t *testing.T, from, to string) string {
	page, err := os.ReadFile(filepath.Join("..", "docs", "commands.md"))
	require.NoError(t, err)
	_, rest, began := strings.Cut(string(page), "\n## "+from)
	part, _, ended := strings.Cut(rest, "\n## "+to)
	require.True(t, began && ended, "the page lacks the heading %q or %q", from, to)
	return part
}

// flagsIn lists the flags that a pattern finds, each after its command. The page speaks of --json once for all.
func flagsIn(command, text string, pattern *regexp.Regexp) (flags []string) {
	for _, flag := range pattern.FindAllStringSubmatch(text, -1) {
		if flag[1] != "--help" && flag[1] != "--json" {
			flags = append(flags, command+" "+flag[1])
		}
	}
	return flags
}

func TestTheCommandReferenceIsComplete(t *testing.T) {
	t.Parallel()
	var documented, offered []string
	for _, row := range commandRow.FindAllStringSubmatch(manualPart(t, "Set up and run", "States"), -1) {
		command, _, _ := strings.Cut(row[1], " -")
		documented = append(append(documented, command), flagsIn(command, row[0], rowFlag)...)
	}

	d := newDrover(t, "")
	var walk func(path ...string)
	walk = func(path ...string) {
		help, _, _ := strings.Cut(d.run(append(path, "--help")...), "Global Flags:")
		if command := strings.Join(path, " "); command != "" {
			offered = append(append(offered, command), flagsIn(command, help, helpFlag)...)
		}
		_, listed, _ := strings.Cut(help, "[command]\n")
		for _, sub := range helpCommand.FindAllStringSubmatch(listed, -1) {
			if sub[1] != "help" && !slices.Contains(path, "completion") {
				walk(append(slices.Clone(path), sub[1])...)
			}
		}
	}
	walk()

	require.Contains(t, offered, "lessons add --path", "the help was misread")
	slices.Sort(documented)
	assert.ElementsMatch(t, offered, slices.Compact(documented), "A is what the program offers, and B what docs/commands.md has")
}

func TestTheReferenceNamesEveryStateAndStatusField(t *testing.T) {
	t.Parallel()
	inFirstCell := func(name string) string { return "(?m)^\\|[^|]*`" + name + "`" }
	states, fields := manualPart(t, "States", "Status as JSON"), manualPart(t, "Status as JSON", "From Temporal")
	for _, state := range pipeline.Stages() {
		assert.Regexp(t, inFirstCell(string(state)), states)
	}
	for field := range reflect.TypeFor[pipeline.Status]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		assert.Regexp(t, inFirstCell(name), fields)
	}
}
