package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
)

// app is what all commands share.
type app struct {
	configPath string
	// called says that the command line was understood, so an error is no longer about usage.
	called bool
}

const defaultConfig = "drover.yaml"

func (a *app) namedConfig() string { return cmp.Or(a.configPath, os.Getenv("DROVER_CONFIG")) }

// requireConfig loads the configuration, for a command that is nothing without one.
func (a *app) requireConfig() (*config.Config, error) {
	cfg, err := config.Load(cmp.Or(a.namedConfig(), defaultConfig))
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

// loadConfig falls back on the defaults if no file was named and none is here, as for a task file.
func (a *app) loadConfig() (*config.Config, error) {
	cfg, err := a.requireConfig()
	if errors.Is(err, fs.ErrNotExist) && a.namedConfig() == "" {
		return config.Default()
	}
	return cfg, err
}

// look runs a command that reads or decides. It starts no agent or gate worker.
func (a *app) look(command *cobra.Command, do func(context.Context, *session) error) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	s, err := openSession(command.Context(), cfg, sessionOptions{command: command.Name()})
	if err != nil {
		return err
	}
	defer s.close()
	err = do(command.Context(), s)
	if refused, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok && strings.Contains(refused.Message, "search attribute") {
		return fmt.Errorf("%w; a namespace gets drover's attributes when `drover serve` or `drover worker` first starts on it", err)
	}
	return err
}

// lookAt is look for a command that is about one issue.
func (a *app) lookAt(command *cobra.Command, arg string, do func(context.Context, *session, pipeline.IssueID) error) error {
	return a.look(command, func(ctx context.Context, s *session) error {
		issue, err := parseIssue(s.site.Config(), arg)
		if err != nil {
			return err
		}
		if err = do(ctx, s, issue); errors.Is(err, client.ErrNoWorkflow) {
			return fmt.Errorf("drover has no run of %s in %s; `drover list` shows those that it has", issue, s.where())
		}
		return err
	})
}

// whoAmI names the person at the keyboard, for the record of decisions.
func whoAmI() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return os.Getenv("USER")
}
