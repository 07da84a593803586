package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/demo"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/protocol"
)

func newDemo() *cobra.Command {
	var exit bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the real pipeline on a sample repository, with a scripted agent",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return runDemo(command.Context(), exit) },
	}
	command.Flags().BoolVar(&exit, "exit", false, "wait for nobody, and exit once the issues have settled")
	return command
}

func runDemo(ctx context.Context, exit bool) error {
	// Making the sample repository needs git before any worker does.
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "drover-demo-")
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	switch err := demoIn(ctx, dir, exit); {
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("%w; the demo's files are kept in %s", err, dir)
	case err != nil && exit:
		return errors.Join(errors.New("the demo was interrupted"), os.RemoveAll(dir))
	}
	return os.RemoveAll(dir)
}

func demoIn(ctx context.Context, dir string, exit bool) error {
	// Nobody will come to look at a demo that exits, so it leaves the usual ports to others.
	addresses := demo.AnyAddresses()
	if !exit {
		addresses = demo.UsualAddresses(ctx)
	}
	cfg, err := demo.Create(ctx, dir, addresses)
	if err != nil {
		return err
	}
	t := &tour{exit: exit, program: shellWord(programName())}
	// These would lead the demo, and the commands that it suggests, to the user's own Temporal.
	for _, name := range []string{"TEMPORAL_ADDRESS", "TEMPORAL_PROFILE"} {
		if os.Getenv(name) != "" {
			t.program = name + "= " + t.program
		}
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	fmt.Println("This is the real pipeline (Temporal, git, gates, receipts) on a sample repository.")
	fmt.Println("The agent is scripted: it calls no model, and so needs no key, network or sandbox.")
	return serve(ctx, cfg, sessionOptions{command: "demo", queues: protocol.Queues()}, t.give)
}

// programName is how the user can start this same binary from any folder.
func programName() string {
	if name := os.Args[0]; name == filepath.Base(name) {
		return name
	}
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}
