// Package kinds chooses a kind of sandbox from the operator's settings.
package kinds

import (
	"context"
	"errors"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/bwrap"
	"github.com/drover/drover/internal/sandbox/docker"
	"github.com/drover/drover/internal/sandbox/host"
)

// Select returns the kind that the options ask for, having checked that it
// works here. If it doesn't, the error is a *sandbox.UnavailableError.
func Select(ctx context.Context, options sandbox.Options) (sandbox.Kind, error) {
	switch options.Kind {
	case sandbox.Host:
		return host.New(options)
	case sandbox.Bubblewrap:
		return bwrap.New(ctx, options)
	case sandbox.Docker:
		return docker.New(ctx, options)
	case sandbox.Auto, "":
		return auto(ctx, options)
	}
	return nil, &sandbox.UnavailableError{
		Kind: options.Kind, Cause: errors.New("there is no such kind"), Next: "set sandbox.kind to auto, docker, bwrap or host",
	}
}

// auto doesn't fall back from Docker, since bubblewrap lacks the image's toolchain.
func auto(ctx context.Context, options sandbox.Options) (sandbox.Kind, error) {
	if options.Image != "" {
		return docker.New(ctx, options)
	}
	kind, err := bwrap.New(ctx, options)
	if refusal, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		refusal.Next += ". The other choices are Docker (set sandbox.image) and no containment at all (set sandbox.kind to host)"
	}
	return kind, err
}
