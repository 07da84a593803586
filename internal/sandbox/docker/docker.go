// Package docker contains agents and gates in containers, on a Docker or Podman
// engine that shares the worker's kernel.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/internal/contained"
)

// The labels on every container.
const (
	// IDLabel holds the sandbox's id, which is also the name of its folder in the data directory.
	IDLabel = "drover.sandbox"
	// OwnerLabel holds Layout.Owner.
	OwnerLabel = "drover.owner"
)

type backend struct {
	engine   *client.Client
	options  sandbox.Options
	view     view
	uid, gid int
}

// New returns the Docker kind, having reached the engine and pulled any missing image.
func New(ctx context.Context, options sandbox.Options) (sandbox.Kind, error) {
	if runtime.GOOS != "linux" {
		return nil, unavailable(errors.New("the engine runs in a virtual machine, which can't reach this worker's sockets"),
			"run drover itself in a container beside the engine; see docs/sandboxes.md")
	}
	if options.Image == "" {
		return nil, unavailable(errors.New("no image is set"), "set sandbox.image; deploy/sandbox/Dockerfile builds one")
	}
	b := &backend{options: options, uid: os.Getuid(), gid: os.Getgid()}
	kind, err := contained.New(b, contained.Base{OwnCgroup: true}, options)
	if err != nil {
		return nil, err
	}
	if err := b.connect(ctx); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return kind, nil
}

func unavailable(cause error, next string) error {
	return &sandbox.UnavailableError{Kind: sandbox.Docker, Cause: cause, Next: next}
}

func (b *backend) connect(ctx context.Context) (err error) {
	const next = "start the engine, or name its socket in sandbox.docker_host"
	address := cmp.Or(b.options.DockerHost, os.Getenv(client.EnvOverrideHost))
	if address == "" {
		address = usualSocket("/", os.Getenv("XDG_RUNTIME_DIR"))
	}
	b.engine, err = client.NewClientWithOpts(client.WithTLSClientConfigFromEnv(), client.WithHost(address), client.WithAPIVersionNegotiation())
	if err != nil {
		return unavailable(err, next)
	}
	info, err := b.engine.Info(ctx)
	if err != nil {
		return unavailable(err, next)
	}
	if b.options.Memory > 0 && !info.MemoryLimit || b.options.Pids > 0 && !info.PidsLimit {
		return unavailable(errors.New("the engine would ignore sandbox.memory or sandbox.pids"),
			"give it the memory and pids cgroup controllers, or remove those limits")
	}
	// A rootless engine maps a container's root to the user that it runs as.
	if slices.Contains(info.SecurityOptions, "name=rootless") {
		b.uid, b.gid = 0, 0
	}
	if b.view, err = ownView(ctx, b.engine, b.options.DataDir); err != nil {
		return err
	}
	images := []string{b.options.Image}
	for _, service := range b.options.Services {
		images = append(images, cmp.Or(service.Image, b.options.Image))
	}
	for _, name := range images {
		if _, err := b.image(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// usualSocket returns the first of Docker's and Podman's sockets that exists, or else Docker's.
func usualSocket(root, runtimeDir string) string {
	sockets := []string{filepath.Join(root, "var/run/docker.sock")}
	if runtimeDir != "" {
		sockets = append(sockets, filepath.Join(runtimeDir, "docker.sock"), filepath.Join(runtimeDir, "podman/podman.sock"))
	}
	sockets = append(sockets, filepath.Join(root, "run/podman/podman.sock"))
	first := slices.IndexFunc(sockets, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
	return "unix://" + sockets[max(first, 0)]
}

// image describes an image, pulling it first if the engine lacks it.
func (b *backend) image(ctx context.Context, name string) (image.InspectResponse, error) {
	found, err := b.engine.ImageInspect(ctx, name)
	if !cerrdefs.IsNotFound(err) {
		return found, err
	}
	progress, err := b.engine.ImagePull(ctx, name, image.PullOptions{})
	if err == nil {
		// The pull ends when its report does. A failure shows as a missing image.
		_, err = io.Copy(io.Discard, progress)
		_ = progress.Close()
	}
	if err == nil {
		found, err = b.engine.ImageInspect(ctx, name)
	}
	if err != nil && ctx.Err() == nil {
		return found, unavailable(fmt.Errorf("pulling %s: %w", name, err), "build the image, or fetch it with docker pull")
	}
	return found, err
}

func (b *backend) Name() sandbox.KindName { return sandbox.Docker }

func (b *backend) Remove(ctx context.Context, id string) error {
	found, errs := b.engine.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", IDLabel+"="+id))})
	// The newest comes first, so services go before the container whose loopback they share.
	for _, c := range found {
		if err := b.engine.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}); !cerrdefs.IsNotFound(err) {
			errs = errors.Join(errs, err)
		}
	}
	if errs != nil {
		return fmt.Errorf("removing the containers labelled %s=%s: %w", IDLabel, id, errs)
	}
	return nil
}
