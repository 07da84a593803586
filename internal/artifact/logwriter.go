package artifact

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"
)

const (
	// MaxLogBytes is how much one LogWriter keeps. It then notes the cut and drops the rest.
	MaxLogBytes = 2 << 30

	chunkBytes    = 1 << 20
	chunkInterval = time.Second
	// backlogBytes is how much waits in memory while the store is failing.
	backlogBytes  = 8 << 20
	uploadTimeout = 30 * time.Second
)

// Position is a place in a log: the number of the next chunk. Zero is the start.
type Position int

// A log is a run of numbered chunks under its key. An empty chunk marks the end.
func chunkKey(log Key, at Position) Key { return log.Join(fmt.Sprintf("%08d", at)) }

// LogWriter uploads a chunk every second or megabyte, so that any machine can
// follow the log and a killed writer loses only its last second. It is safe
// for concurrent use.
type LogWriter struct {
	upload func(Position, []byte) error
	stop   chan struct{}

	mu      sync.Mutex
	next    Position
	pending []byte
	room    int64 // bytes left before the cut; negative after it
	lost    int64 // bytes dropped while the store was failing
	failure error // of the latest upload
	closed  bool
}

// NewLog starts a log, or carries on after what an earlier writer left under
// the key. The writer outlives ctx, since the last words of a cancelled run
// matter most; the caller must close it.
func (s *Store) NewLog(ctx context.Context, key Key) (*LogWriter, error) {
	if err := key.check(); err != nil {
		return nil, err
	}
	chunks, err := s.List(ctx, key+"/")
	if err != nil {
		return nil, err
	}
	w := &LogWriter{stop: make(chan struct{}), room: MaxLogBytes}
	for _, chunk := range chunks {
		if chunk.Key == chunkKey(key, w.next) && chunk.Size > 0 {
			w.next++
		}
	}
	w.upload = func(at Position, data []byte) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), uploadTimeout)
		defer cancel()
		return s.PutBytes(ctx, chunkKey(key, at), data)
	}
	go w.tick()
	return w, nil
}

// Write fails only after Close: a store that is down must not end the run
// that is being logged. Close reports what could not be stored.
func (w *LogWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, fs.ErrClosed
	}
	if w.room < 0 {
		return len(p), nil
	}
	kept := p[:min(int64(len(p)), w.room)]
	w.room -= int64(len(p))
	for len(kept) > 0 && len(w.pending) < backlogBytes {
		n := min(len(kept), chunkBytes)
		w.pending, kept = append(w.pending, kept[:n]...), kept[n:]
		if len(w.pending) >= chunkBytes && w.failure == nil {
			w.flush()
		}
	}
	w.lost += int64(len(kept))
	if w.room < 0 {
		w.pending = fmt.Appendf(w.pending, "\n[drover: the log is cut here, at its limit of %d GiB]\n", MaxLogBytes>>30)
	}
	return len(p), nil
}

func (w *LogWriter) tick() {
	ticker := time.NewTicker(chunkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
			w.mu.Lock()
			if !w.closed {
				w.flush()
			}
			w.mu.Unlock()
		}
	}
}

func (w *LogWriter) flush() {
	for len(w.pending) > 0 {
		if w.failure = w.upload(w.next, w.pending); w.failure != nil {
			return
		}
		w.next++
		w.pending = w.pending[:0]
		if w.lost > 0 {
			w.pending = fmt.Appendf(w.pending, "\n[drover: %d bytes were lost here while the artifact store was failing]\n", w.lost)
			w.lost = 0
		}
	}
}

// Close uploads the rest and marks the end. Closing again does nothing more.
func (w *LogWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.closed = true
		close(w.stop)
		if w.flush(); w.failure == nil {
			w.failure = w.upload(w.next, nil)
		}
	}
	return w.failure
}
