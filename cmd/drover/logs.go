package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

func newLogs(a *app) *cobra.Command {
	command := &cobra.Command{Use: "logs ISSUE", Short: "Show what an issue's agents and gates said", Args: cobra.ExactArgs(1)}
	flags := command.Flags()
	follow := flags.BoolP("follow", "f", false, "keep printing until the issue ends or stops for a person")
	prompts := flags.Bool("prompt", false, "show exactly what each agent was given, in place of what it said")
	asJSON := flags.Bool("json", false, "print one JSON object for each piece of text")
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.lookAt(command, args[0], func(ctx context.Context, s *session, issue pipeline.IssueID) error {
			out := rawOutput()
			defer func() { _ = out.Close() }()
			printer := &logPrinter{store: s.site.Store, out: out, prompts: *prompts, json: *asJSON, read: map[artifact.Key]logCursor{}}
			for {
				// The status is read first, so that what was logged before a stop is printed.
				status, err := s.status(ctx, issue)
				if err == nil {
					err = printer.printNew(ctx, s.site.Shelf(issue, status.Run))
				}
				if ctx.Err() != nil {
					return nil
				}
				if err != nil || !*follow || status.State.Ended() || status.State.Stopped() {
					return printer.finish(err)
				}
				select {
				case <-time.After(time.Second):
				case <-ctx.Done():
				}
			}
		})
	}
	return command
}

type logCursor struct {
	next  artifact.Position
	ended bool
}

// logPrinter prints what is new in a run's logs, under a heading whenever the log changes.
type logPrinter struct {
	store         *artifact.Store
	out           io.Writer
	prompts, json bool
	read          map[artifact.Key]logCursor
	// current is the log being read, and headed the one whose heading was printed last.
	current, headed site.LogInfo
}

func (p *logPrinter) printNew(ctx context.Context, shelf site.Shelf) error {
	logs, err := shelf.Logs(ctx)
	if err != nil {
		return err
	}
	for _, p.current = range logs {
		cursor := p.read[p.current.Key]
		switch {
		case cursor.ended:
		case p.prompts:
			var prompt []byte
			if prompt, err = p.store.GetBytes(ctx, p.current.Prompt); errors.Is(err, artifact.ErrNotFound) {
				continue // a gate, or an agent that is still in setup
			} else if err == nil {
				_, err = p.Write(prompt)
			}
			cursor.ended = true
		default:
			cursor.next, cursor.ended, err = p.store.ReadLog(ctx, p.current.Key, cursor.next, p)
		}
		if err != nil {
			return err
		}
		p.read[p.current.Key] = cursor
	}
	return nil
}

// logPiece is one line of `drover logs --json`.
type logPiece struct {
	site.LogInfo
	Text string `json:"text"`
}

func (p *logPrinter) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	newLog := p.headed.Key != p.current.Key
	p.headed = p.current
	if p.json {
		return len(text), json.NewEncoder(p.out).Encode(logPiece{p.current, string(text)})
	}
	if newLog {
		if _, err := fmt.Fprintf(p.out, "\n==> %s, %s <==\n", p.current.Title, p.current.Started.Local().Format(time.DateTime)); err != nil {
			return 0, err
		}
	}
	return p.out.Write(text)
}

func (p *logPrinter) finish(err error) error {
	if err == nil && p.headed.Key == "" {
		fmt.Fprintln(os.Stderr, "Nothing is logged for this run: it has not got that far, or its logs are past artifact_retention.")
	}
	return err
}
