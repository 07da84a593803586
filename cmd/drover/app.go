package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/render"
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
	return do(command.Context(), s)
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

// parseIssue reads REPO#NUMBER or an issue's URL. A repository need not be configured: a task file's is not.
func parseIssue(cfg *config.Config, arg string) (pipeline.IssueID, error) {
	if strings.Contains(arg, "://") {
		repo, number, err := cfg.RepoByIssueURL(arg)
		if err != nil {
			return pipeline.IssueID{}, usageError{err}
		}
		return pipeline.IssueID{Repo: repo.Name, Number: number}, nil
	}
	issue, err := protocol.ParseIssueID(arg)
	if err != nil {
		return issue, usageError{err}
	}
	if repo, err := cfg.Repo(issue.Repo); err == nil {
		issue.Repo = repo.Name
	}
	return issue, nil
}

// printer gives a command its --json flag.
type printer struct{ json bool }

func newPrinter(command *cobra.Command) *printer {
	p := &printer{}
	command.Flags().BoolVar(&p.json, "json", false, "print JSON")
	return p
}

// print writes the value as JSON if that was asked for, and else the text.
func (p *printer) print(value any, text string) error {
	if !p.json {
		_, err := io.WriteString(os.Stdout, text)
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func onTerminal() bool { return term.IsTerminal(int(os.Stdout.Fd())) }

// rawOutput is where logs and diffs go: as they are into a pipe, and unable to drive a terminal.
func rawOutput() io.WriteCloser {
	if onTerminal() {
		return render.PlainWriter(os.Stdout)
	}
	return unclosed{os.Stdout}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// whoAmI names the person at the keyboard, for the record of decisions.
func whoAmI() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return os.Getenv("USER")
}
