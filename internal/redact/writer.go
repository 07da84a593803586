package redact

import (
	"bytes"
	"io"
	"slices"
	"sync"
)

const (
	// maxToken bounds what is held back for a token that never ends.
	maxToken = 4096
	// pieceBytes is how much of one write is worked on at once, which bounds a writer's memory.
	pieceBytes = 64 << 10
)

// The marks of held bytes.
const (
	shown byte = iota
	hidden
)

// Writer returns a writer that masks secrets on their way to w, even when they
// are split across writes. It holds back only text that may begin a secret.
// Close writes that out, and doesn't close w. It is safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser { return &writer{redactor: r, to: w} }

type writer struct {
	redactor *Redactor
	to       io.Writer

	mu sync.Mutex
	// marks says, for each held byte, whether it is known to be part of a secret.
	held, marks []byte
	out         []byte // kept for its room
	// masking is set while the last byte passed on was hidden. Secrets that touch share one mask.
	masking bool
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range slices.Chunk(p, pieceBytes) {
		w.held = append(w.held, piece...)
		w.marks = append(w.marks, make([]byte, len(piece))...)
		w.redactor.cover(w.held, w.marks)
		if err := w.release(w.redactor.settled(w.held)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(len(w.held))
}

func (w *writer) release(n int) error {
	w.out = w.out[:0]
	for from := 0; from < n; {
		secret, other, to := w.marks[from] == hidden, hidden, n
		if secret {
			other = shown
		}
		if run := bytes.IndexByte(w.marks[from:n], other); run >= 0 {
			to = from + run
		}
		if !secret {
			w.out = append(w.out, w.held[from:to]...)
		} else if !w.masking {
			w.out = append(w.out, Mask...)
		}
		from, w.masking = to, secret
	}
	w.held = append(w.held[:0], w.held[n:]...)
	w.marks = append(w.marks[:0], w.marks[n:]...)
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}
