// Drover takes a labelled GitHub or Gitea issue to a merged pull request, unattended.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

// The exit statuses.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitStopped = 3
)

// usageError is a wrong call.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal drains. The second one kills, and loses only what came after the last checkpoint.
	// timeout(1) sends its one signal twice, to the process and to its group, so an echo does not count.
	const echo = 100 * time.Millisecond
	context.AfterFunc(ctx, func() { time.AfterFunc(echo, stop) })
	os.Exit(execute(ctx, os.Args[1:]))
}

func execute(ctx context.Context, args []string) int {
	a := &app{}
	root := newRoot(a)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "drover:", render.Plain(err.Error()))
	_, wrongCall := errors.AsType[usageError](err)
	_, wrongConfig := errors.AsType[*config.Error](err)
	switch {
	case !a.called:
		fmt.Fprintf(os.Stderr, "Run `%s --help` for usage.\n", command.CommandPath())
		return exitUsage
	case wrongCall, wrongConfig:
		return exitUsage
	}
	return exitFailed
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "drover",
		Short:         "Take a labelled issue to a merged pull request, unattended",
		Long:          "drover takes a labelled GitHub or Gitea issue to a merged pull request, unattended.\n\nExit status: 0 done, 1 failed, 2 wrong call or config, 3 the issue stopped for a person.",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateRequiredFlags()
			a.called = err == nil
			return err
		},
	}
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "the configuration `FILE` (default $DROVER_CONFIG, or ./drover.yaml)")
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Set up and run", newDemo(), newInit(a), newDoctor(a), newServe(a), newWorker(a), newRun(a))
	group("Look", newList(a), newStatus(a), newLogs(a), newDiff(a), newVerify(a), newReplay(a), newReport(a), newLessons(a))
	var decisions []*cobra.Command
	for _, kind := range pipeline.DecisionKinds() {
		decisions = append(decisions, newDecide(a, kind))
	}
	group("Decide", append(decisions, newPause(a), newResume(a))...)
	root.AddCommand(newSchema(), newVersion())
	addCompletions(a, root)
	requireShell(root)
	return root
}
