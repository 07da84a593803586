package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	historypb "go.temporal.io/api/history/v1"
	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
	"github.com/drover/drover/workflows"
)

func newReplay(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "replay ISSUE|FILE",
		Short: "Replay a history against this build, and show its states and decisions or where it diverges",
		Long: "Replay a history against this build, and show its states and decisions or where it diverges.\n\n" +
			"FILE is what `temporal workflow show -o json` or the Web UI exports, and needs no server. No activity is run.",
		Args: cobra.ExactArgs(1),
	}
	out := newPrinter(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		history, err := readHistory(args[0])
		switch {
		case err == nil:
			return printReplay(out, history)
		case !errors.Is(err, fs.ErrNotExist):
			return usageError{err}
		case !looksLikeIssue(args[0]):
			return usagef("%s is neither a file nor an issue; an issue is written like acme/api#42", args[0])
		}
		return a.lookAt(command, args[0], func(ctx context.Context, s *session, issue pipeline.IssueID) error {
			histories, err := s.client.Histories(ctx, issue.String())
			if err != nil {
				return err
			}
			return printReplay(out, histories...)
		})
	}
	return command
}

// maxHistoryFile is well above the JSON of the 50 MB that Temporal allows a history.
const maxHistoryFile = 256 << 20

func readHistory(path string) (*historypb.History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	limited := &io.LimitedReader{R: file, N: maxHistoryFile}
	history, err := temporalclient.HistoryFromJSON(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), temporalclient.HistoryJSONOptions{})
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("%s is over %d MB, which no history is", path, maxHistoryFile>>20)
	case err != nil:
		return nil, fmt.Errorf("%s is no history: %w; export one with `temporal workflow show -w ID -o json`, or from the Web UI with its payloads encoded", path, err)
	}
	return history, nil
}

// replayReport is the JSON of `drover replay`.
type replayReport struct {
	Diverged bool                 `json:"diverged"`
	Runs     []workflows.Replayed `json:"runs"`
}

func printReplay(out *printer, histories ...*historypb.History) error {
	var report replayReport
	var texts []string
	for _, history := range histories {
		run, err := workflows.Replay(history)
		if err != nil {
			return usageError{err}
		}
		report.Runs, report.Diverged = append(report.Runs, run), report.Diverged || run.Divergence != nil
		texts = append(texts, replayText(run))
	}
	if err := out.print(report, render.Plain(strings.Join(texts, "\n"))); err != nil || !report.Diverged {
		return err
	}
	return exitStatus(exitFailed)
}

func replayText(run workflows.Replayed) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s, run %s", run.Workflow, run.ID, run.Run)
	if run.Continues != "" {
		fmt.Fprintf(&text, ", which continues %s", run.Continues)
	}
	text.WriteString("\n")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(run.Timeline) > 0 {
		_, _ = fmt.Fprintln(table, "EVENT\tTIME (UTC)\tWHAT\tWHY")
	}
	for _, moment := range run.Timeline {
		at, what, why := moment.At.UTC().Format(time.DateTime), string(moment.State), moment.Reason
		if moment.Decision != nil {
			what, why = "decision", strings.TrimPrefix(render.Decision(*moment.Decision), at)
		}
		_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", moment.Event, at, what, render.OneLine(why, 300))
	}
	_ = table.Flush()
	if d := run.Divergence; d != nil {
		fmt.Fprintf(&text, "This build diverges in the workflow task that starts at event %d.\nThe history has: %s\nTemporal says: %s\n",
			d.Event, cmp.Or(strings.Join(d.Recorded, ", "), "no command"), d.Cause)
	} else {
		fmt.Fprintf(&text, "This build agrees with all %d events.\n", run.Events)
	}
	return text.String()
}
