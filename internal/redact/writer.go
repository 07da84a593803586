package redact

import (
	"io"
	"sync"
)

// maxToken bounds what is held back for a token that never ends.
const maxToken = 4096

// Writer returns a writer that masks secrets on their way to w, even when they
// are split across writes. It holds back only text that may begin a secret.
// Close writes that out, and doesn't close w. It is safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser { return &writer{redactor: r, to: w} }

type writer struct {
	redactor *Redactor
	to       io.Writer

	mu sync.Mutex
	// hidden says, for each held byte, whether it is known to be part of a secret.
	held   []byte
	hidden []bool
	// masking is set while the last byte passed on was hidden. Secrets that touch share one mask.
	masking bool
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, p...)
	w.hidden = append(w.hidden, make([]bool, len(p))...)
	w.redactor.cover(w.held, w.hidden)
	if err := w.release(w.redactor.settled(w.held)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(len(w.held))
}

func (w *writer) release(n int) error {
	out := make([]byte, 0, n)
	for i, b := range w.held[:n] {
		if !w.hidden[i] {
			out = append(out, b)
		} else if !w.masking {
			out = append(out, Mask...)
		}
		w.masking = w.hidden[i]
	}
	w.held = append(w.held[:0], w.held[n:]...)
	w.hidden = append(w.hidden[:0], w.hidden[n:]...)
	if len(out) == 0 {
		return nil
	}
	_, err := w.to.Write(out)
	return err
}
