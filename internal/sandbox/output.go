package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxLine is the longest line that reaches Watch.OnLine.
	MaxLine = 8 << 20
	// TailSize bounds a Tail.
	TailSize = 32 << 10
)

// output gathers what both streams of a supervised process show.
type output struct {
	anyIsProgress bool
	progressed    atomic.Pointer[time.Time]
	finished      context.Context
	finish        context.CancelFunc
	failed        context.Context
	fail          context.CancelCauseFunc
	tail          Tail

	writing sync.Mutex
	log     io.Writer
}

func newOutput(watch Watch) *output {
	o := &output{anyIsProgress: watch.OnLine == nil, log: watch.Log}
	o.finished, o.finish = context.WithCancel(context.Background())
	o.failed, o.fail = context.WithCancelCause(context.Background())
	o.progress()
	return o
}

func (o *output) progress() { o.progressed.Store(new(time.Now())) }

func (o *output) lastProgress() time.Time { return *o.progressed.Load() }

func (o *output) record(text []byte, extra io.Writer) {
	o.writing.Lock()
	defer o.writing.Unlock()
	for _, w := range []io.Writer{&o.tail, o.log, extra} {
		if w == nil {
			continue
		}
		if _, err := w.Write(text); err != nil {
			o.fail(fmt.Errorf("saving the output: %w", err))
		}
	}
}

func (o *output) stream(onLine func([]byte) (Signal, error), extra io.Writer) *stream {
	return &stream{output: o, onLine: onLine, extra: extra}
}

// stream splits one stream into lines. Recording whole lines keeps the other
// stream from cutting into an event, or into a secret that must be redacted.
type stream struct {
	*output
	onLine func([]byte) (Signal, error)
	extra  io.Writer
	// partial is the line so far, less any start that was too long to hold.
	partial  []byte
	overlong bool
}

func (s *stream) Write(p []byte) (int, error) {
	if s.anyIsProgress {
		s.progress()
	}
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		s.partial = append(s.partial, p[:end]...)
		s.flush()
	}
	s.partial = append(s.partial, p[end:]...)
	if len(s.partial) > MaxLine {
		s.overlong = true
		s.flush()
		s.overlong = true
	}
	return len(p), nil
}

func (s *stream) flush() {
	if len(s.partial) == 0 {
		return
	}
	s.record(s.partial, s.extra)
	for line := range bytes.Lines(s.partial) {
		s.judge(bytes.TrimRight(line, "\r\n"))
		s.overlong = false
	}
	s.partial = s.partial[:0]
}

func (s *stream) judge(line []byte) {
	if s.onLine == nil || s.failed.Err() != nil {
		return
	}
	if s.overlong || len(line) > MaxLine {
		s.progress()
		return
	}
	switch signal, err := s.onLine(line); {
	case err != nil:
		s.fail(err)
	case signal == Finished:
		s.progress()
		s.finish()
	case signal == Progress:
		s.progress()
	}
}

// Tail is a writer that keeps the last TailSize bytes. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// One byte more tells String whether anything was dropped.
	t.kept = last(append(t.kept, last(p, TailSize+1)...), TailSize+1)
	return len(p), nil
}

// String returns what was kept. A line whose start was dropped is left out,
// unless it is the only one, since half a secret escapes redaction.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept
	if len(kept) > TailSize {
		if _, rest, _ := bytes.Cut(kept, []byte("\n")); len(rest) > 0 {
			kept = rest
		}
	}
	return strings.ToValidUTF8(string(last(kept, TailSize)), "?")
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
