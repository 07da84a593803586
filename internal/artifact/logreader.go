package artifact

import (
	"context"
	"errors"
	"io"
	"time"
)

const followInterval = 250 * time.Millisecond

// ReadLog copies to w what a log holds from a position on. It returns where to
// continue, and whether the writer has closed the log. A log that has not
// begun is empty.
func (s *Store) ReadLog(ctx context.Context, key Key, from Position, w io.Writer) (next Position, ended bool, err error) {
	for next = from; ; next++ {
		// Whole chunks only, so that continuing after an error repeats nothing.
		chunk, err := s.GetBytes(ctx, chunkKey(key, next))
		switch {
		case errors.Is(err, ErrNotFound):
			return next, false, nil
		case err != nil:
			return next, false, err
		case len(chunk) == 0:
			return next, true, nil
		}
		if _, err := w.Write(chunk); err != nil {
			return next, false, err
		}
	}
}

// FollowLog is ReadLog until the log ends. A killed writer never ends its log,
// so the caller cancels ctx when it learns that the run is over.
func (s *Store) FollowLog(ctx context.Context, key Key, from Position, w io.Writer) (Position, error) {
	for {
		next, ended, err := s.ReadLog(ctx, key, from, w)
		if ended || err != nil {
			return next, err
		}
		from = next
		select {
		case <-ctx.Done():
			return next, ctx.Err()
		case <-time.After(followInterval):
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
