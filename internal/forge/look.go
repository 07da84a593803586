package forge

import (
	"context"
	"sync"
)

type lookKey struct{}

// OneLook returns a context under which a backend may read each resource only
// once. It is for a short run of reads, and for one write that goes by them.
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

// Once reads a resource, unless this look has its value already. The caller must not change that value.
func Once[T any](ctx context.Context, resource string, read func() (T, error)) (T, error) {
	known, looking := ctx.Value(lookKey{}).(*sync.Map)
	if !looking {
		return read()
	}
	if value, ok := known.Load(resource); ok {
		return value.(T), nil
	}
	value, err := read()
	if err == nil {
		known.Store(resource, value)
	}
	return value, err
}
