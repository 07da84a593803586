package artifact

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// ReadLog copies to w what a log holds from a position on. It returns where to
// continue, and whether the writer has closed the log. A log that has not
// begun is empty.
func (s *Store) ReadLog(ctx context.Context, key Key, from Position, w io.Writer) (next Position, ended bool, err error) {
	var chunk bytes.Buffer
	for next = from; ; next++ {
		// Whole chunks only, so that continuing after an error repeats nothing.
		chunk.Reset()
		size, err := s.CopyTo(ctx, chunkKey(key, next), &chunk)
		switch {
		case errors.Is(err, ErrNotFound):
			return next, false, nil
		case err != nil:
			return next, false, err
		case size == 0:
			return next, true, nil
		}
		if _, err := w.Write(chunk.Bytes()); err != nil {
			return next, false, err
		}
	}
}

// OpenLog reads what a log holds now, as a stream that the caller must close.
func (s *Store) OpenLog(ctx context.Context, key Key) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		_, _, err := s.ReadLog(ctx, key, 0, w)
		w.CloseWithError(err)
	}()
	return r
}
