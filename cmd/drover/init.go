package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/setup"
)

// initJSON is the output of `drover init --json`.
type initJSON struct {
	File string `json:"file"`
	setup.Proposal
}

func newInit(a *app) *cobra.Command {
	var chosen setup.Choices
	command := &cobra.Command{Use: "init", Short: "Write a drover.yaml for the repository that you stand in", Args: cobra.NoArgs}
	flags, out := command.Flags(), newPrinter(command)
	force := flags.Bool("force", false, "replace the file if there is one")
	flags.StringVar(&chosen.Forge, "forge", "", "the forge's `KIND`, github or gitea, in place of finding out")
	flags.StringVar(&chosen.Sandbox, "sandbox", "", "the sandbox `KIND`, in place of finding one that works: auto, docker, bwrap or host")
	command.RunE = func(command *cobra.Command, _ []string) error {
		path := cmp.Or(a.namedConfig(), defaultConfig)
		proposal, err := setup.Propose(command.Context(), ".", chosen)
		if err != nil {
			return usageError{err}
		}
		text, err := proposal.YAML()
		if err != nil {
			return err
		}
		cfg, err := config.Parse(path, text)
		if err != nil {
			return fmt.Errorf("nothing was written, since it would not load:\n%w", err)
		}
		if err := writeConfig(path, text, *force); errors.Is(err, fs.ErrExist) {
			return usagef("%s is there already; check it with `drover doctor`, or replace it with --force", path)
		} else if err != nil {
			return err
		}
		proposal.Remind(cfg)
		return out.print(initJSON{path, proposal}, render.Plain(describeProposal(path, proposal)))
	}
	return command
}

func writeConfig(path string, text []byte, replace bool) error {
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func describeProposal(path string, p setup.Proposal) string {
	var gates []string
	for _, gate := range p.Gates {
		gates = append(gates, gate.Run)
	}
	text := fmt.Sprintf("Wrote %s.\n\n", path)
	for _, row := range [][2]string{
		{"forge", fmt.Sprintf("%s, %s", p.Forge, p.URL)}, {"base", cmp.Or(p.Base, "the default branch")}, {"ci", cmp.Or(p.CI, "no definition found")},
		{"agent", p.Agent}, {"sandbox", string(p.Sandbox)}, {"setup", cmp.Or(p.Setup, "none")}, {"gates", cmp.Or(strings.Join(gates, "; "), "none")},
	} {
		text += fmt.Sprintf("  %-8s %s\n", row[0], row[1])
	}
	text += "\nNext:\n"
	for _, step := range p.Next {
		text += "  - " + step + "\n"
	}
	return text
}
