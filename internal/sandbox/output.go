package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// MaxLine bounds what is held of one line. It leaves room for an answer of the
// largest size, which a CLI prints twice in one event, escaped.
const MaxLine = 2 << 20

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
	// partial is the line so far. overlong says that its start has been passed on already.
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
	if s.onLine != nil {
		for line := range bytes.Lines(s.partial) {
			s.judge(bytes.TrimRight(line, "\r\n"))
			s.overlong = false
		}
	}
	s.partial = s.partial[:0]
}

func (s *stream) judge(line []byte) {
	if s.overlong || len(line) > MaxLine {
		s.progress()
	}
	if s.overlong || s.failed.Err() != nil {
		return
	}
	switch signal, err := s.onLine(line[:min(len(line), MaxLine)]); {
	case err != nil:
		s.fail(err)
	case signal == Finished:
		s.progress()
		s.finish()
	case signal == Progress:
		s.progress()
	}
}
