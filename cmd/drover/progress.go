package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/render"
)

const progressEvery = 400 * time.Millisecond

// progress prints a line for each thing that happens to an issue and, on a terminal, keeps a live line below them.
type progress struct {
	out  io.Writer
	live bool

	heading  string
	visits   int
	lastAt   time.Time
	reason   string
	findings map[string]pipeline.FindingState
	lies     map[string]string
	frame    int
}

// newProgress keeps standard output for the result if that is to be JSON.
func newProgress(json bool) *progress {
	p := &progress{out: os.Stdout, live: onTerminal(), findings: map[string]pipeline.FindingState{}, lies: map[string]string{}}
	if json {
		p.out, p.live = os.Stderr, false
	}
	return p
}

// follow shows an issue until it ends or stops for a person.
func (p *progress) follow(ctx context.Context, c *client.Client, issue pipeline.IssueID, status pipeline.Status) (pipeline.Status, error) {
	defer p.clearLive()
	for p.show(status); !status.State.Ended() && !status.State.Stopped(); p.show(status) {
		select {
		case <-time.After(progressEvery):
		case <-ctx.Done():
			return status, ctx.Err()
		}
		next, err := c.Status(ctx, issue)
		if errors.Is(err, client.ErrNoWorkflow) {
			return status, err
		}
		// Any other error passes: Temporal may be changing hands, and the work goes on without this view of it.
		if err == nil {
			status = next
		}
	}
	return status, nil
}

func (p *progress) show(s pipeline.Status) {
	defer p.drawLive(s)
	// The title comes with the first look at the forge. If that fails or is slow, there is something to say without it.
	const longestLook = 3 // seconds
	if s.Title == "" && s.State == pipeline.StageIntake && s.Seconds < longestLook {
		return
	}
	if heading := s.Issue + "  " + render.OneLine(s.Title, 100); heading != p.heading {
		p.heading = heading
		p.printf("%s", heading)
	}
	for _, f := range s.Findings {
		if f.State == pipeline.Open && p.findings[f.ID] != pipeline.Open {
			p.printf("%9s  %s from %s: %s", "", f.ID, f.Source, render.OneLine(f.Text, 110))
		}
		if f.FalseClaim != "" && f.FalseClaim != p.lies[f.ID] {
			p.printf("%9s  false claim on %s: %s", "", f.ID, render.OneLine(f.FalseClaim, 160))
		}
		p.findings[f.ID], p.lies[f.ID] = f.State, f.FalseClaim
	}
	for _, visit := range s.Timeline[p.firstUnseen(s.Timeline):] {
		line := fmt.Sprintf("%7s  %s", render.Duration(visit.At.Sub(s.Started).Seconds()), visit.Stage)
		if visit.Note != "" {
			line += ": " + render.OneLine(visit.Note, 200)
		}
		p.printf("%s", line)
		p.lastAt = visit.At
	}
	p.visits = len(s.Timeline)
	waiting := s.State.Label() != pipeline.LabelWorking && s.State != pipeline.StageMerge && s.State != pipeline.StageIntake || s.Next != ""
	if waiting && s.Reason != p.reason && !s.State.Ended() && !s.State.Stopped() {
		p.printf("%9s  %s", "", render.OneLine(s.Reason, 400))
		if s.Next != "" {
			p.printf("%9s  next: %s", "", render.OneLine(s.Next, 400))
		}
	}
	p.reason = s.Reason
}

// firstUnseen goes by count, and by time once a long path has begun to drop its oldest entries.
func (p *progress) firstUnseen(timeline []pipeline.Visit) int {
	i := min(p.visits, len(timeline))
	for i > 0 && timeline[i-1].At.After(p.lastAt) {
		i--
	}
	return i
}

func (p *progress) printf(format string, args ...any) {
	p.clearLive()
	_, _ = fmt.Fprintln(p.out, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

func (p *progress) clearLive() {
	if p.live {
		_, _ = io.WriteString(p.out, "\r\x1b[K")
	}
}

func (p *progress) drawLive(s pipeline.Status) {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if !p.live || err != nil || width < 20 {
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	p.frame++
	line := fmt.Sprintf("%s · %s · round %d · %s", render.Duration(s.Seconds), render.Dollars(s.CostUSD), s.Round, s.Reason)
	_, _ = fmt.Fprintf(p.out, "\r\x1b[K%c %s", spinner[p.frame%len(spinner)], render.OneLine(line, width-5))
}
