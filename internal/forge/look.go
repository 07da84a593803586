package forge

import (
	"context"
	"sync"
)

type lookKey struct{}

// OneLook returns a context under which a backend may read each resource only
// once. It is for a short run of reads, with no write among them.
func OneLook(ctx context.Context) context.Context {
	return context.WithValue(ctx, lookKey{}, new(sync.Map))
}

// ReadBefore reports whether this look has asked for a resource already, and notes that it now has.
func ReadBefore(ctx context.Context, resource string) bool {
	read, looking := ctx.Value(lookKey{}).(*sync.Map)
	if !looking {
		return false
	}
	_, before := read.LoadOrStore(resource, true)
	return before
}
