// Package kinds chooses a kind of sandbox from the operator's settings.
package kinds

import (
	"context"
	"errors"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/host"
)

// Select returns the kind that the options ask for, having checked that it
// works here. If it doesn't, the error is a *sandbox.UnavailableError.
func Select(_ context.Context, options sandbox.Options) (sandbox.Kind, error) {
	if options.Kind == sandbox.Host {
		return host.New(options)
	}
	return nil, &sandbox.UnavailableError{Kind: options.Kind, Cause: errors.New("this build lacks it"), Next: "set sandbox.kind to host"}
}
