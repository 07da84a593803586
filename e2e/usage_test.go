package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWrongCallOrConfigExitsWithTwoAndNamesTheCure(t *testing.T) {
	t.Parallel()
	d := newDrover(t, "")
	d.write("typo.yaml", "repos:\n  - name: acme/api\n    requre_approval: [merge]\n")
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
		{[]string{"status", "acme/api#42"}, 1, []string{"no run of acme/api#42", "drover list"}},
	} {
		r := d.try(c.args...)
		assert.Equal(t, c.exit, r.exit, "%v: %s", c.args, r.stderr)
		for _, text := range c.says {
			assert.Contains(t, r.stderr, text, c.args)
		}
	}
	assert.Regexp(t, `^drover \S+ \(go`, d.run("version"))
}

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
)

func TestTheCommandReferenceIsComplete(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join("..", "docs", "commands.md"))
	require.NoError(t, err)
	d := newDrover(t, "")

	var check func(path ...string)
	check = func(path ...string) {
		help, _, _ := strings.Cut(d.run(append(path, "--help")...), "Global Flags:")
		if len(path) > 0 {
			row := regexp.MustCompile("(?m)^\\| `"+strings.Join(path, " ")+"[ `].*$").FindAll(page, -1)
			require.NotEmpty(t, row, "docs/commands.md has no row for %v", path)
			for _, flag := range helpFlag.FindAllStringSubmatch(help, -1) {
				if flag[1] != "--help" && flag[1] != "--json" {
					assert.Regexp(t, flag[1]+`\b`, string(bytes.Join(row, nil)), "the row of %v", path)
				}
			}
		}
		_, listed, _ := strings.Cut(help, "[command]\n")
		commands := helpCommand.FindAllStringSubmatch(listed, -1)
		require.True(t, len(path) > 0 || len(commands) > 20, "the help was misread:\n%s", help)
		for _, command := range commands {
			if command[1] != "help" && command[1] != "completion" {
				check(append(slices.Clone(path), command[1])...)
			}
		}
	}
	check()
}
