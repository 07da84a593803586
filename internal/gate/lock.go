package gate

import (
	"context"
	"sync"

	"github.com/drover/drover/internal/artifact"
)

// running holds the trials that this process has under way.
var running keyedLock

// keyedLock is a lock for each key. Unlike singleflight, a holder that is cancelled takes no waiter down with it.
type keyedLock struct{ held sync.Map }

func (l *keyedLock) lock(ctx context.Context, key artifact.Key) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(key, mine)
		if !taken {
			return func() {
				l.held.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
