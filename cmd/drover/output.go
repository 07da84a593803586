package main

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drover/drover/internal/render"
)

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
