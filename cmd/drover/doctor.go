package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/internal/setup"
)

// doctorJSON is the output of `drover doctor --json`.
type doctorJSON struct {
	OK     bool          `json:"ok"`
	Checks []setup.Check `json:"checks"`
}

func newDoctor(a *app) *cobra.Command {
	var doctor setup.Doctor
	command := &cobra.Command{
		Use:   "doctor [REPO]",
		Short: "Check the token, label, protection, agents, sandbox and gates",
		Long:  "Check all that an issue will need, and give the cure for what fails.\nIt starts no paid run, and writes nothing to the forge.",
		Args:  cobra.MaximumNArgs(1),
	}
	out := newPrinter(command)
	command.Flags().BoolVar(&doctor.SkipGates, "skip-gates", false, "do not run setup and the gates on the base")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := a.requireConfig()
		if err != nil {
			return err
		}
		if doctor.Repos, err = chooseRepos(cfg, args); err != nil {
			return err
		}
		if usesExternalTemporal(cfg) {
			doctor.ReachTemporal = func(context.Context) error {
				return a.look(command, func(context.Context, *session) error { return nil })
			}
		}
		var report doctorJSON
		counts, heading := map[setup.Verdict]int{}, ""
		doctor.Report = func(check setup.Check) {
			report.Checks = append(report.Checks, check)
			counts[check.Verdict]++
			if !out.json {
				if check.Repo != heading {
					heading = check.Repo
					fmt.Printf("\n%s\n", heading)
				}
				fmt.Print(checkLines(check))
			}
		}
		if doctor.Examine(command.Context(), cfg); command.Context().Err() != nil {
			return context.Cause(command.Context())
		}
		report.OK = counts[setup.Failed] == 0
		err = out.print(report, fmt.Sprintf("\n%d passed, %d failed, %s, %d not checked.\n",
			counts[setup.Passed], counts[setup.Failed], pipeline.Count(counts[setup.Warned], "warning"), counts[setup.Unchecked]))
		if err == nil && !report.OK {
			return exitStatus(exitFailed)
		}
		return err
	}
	return command
}

func checkLines(check setup.Check) string {
	const indent = "\n             "
	text := fmt.Sprintf("  %-10s %s: %s", check.Verdict, check.Name, strings.ReplaceAll(check.Found, "\n", indent+"| "))
	if check.Cure != "" {
		text += indent + "→ " + check.Cure
	}
	return render.Plain(text) + "\n"
}
