package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"

	"github.com/drover/drover/internal/sandbox/internal/contained"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

// ownContainer finds a container's id in its mount table: both engines supply
// /etc/hostname from a folder that is named for it.
var ownContainer = regexp.MustCompile(`/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname `)

// view turns the worker's paths into the engine's. They differ when the worker
// is itself in one of the engine's containers.
type view struct {
	inContainer bool
	// mounts are the worker's own, the deepest first.
	mounts []container.MountPoint
	// copies is the folder for programs that the engine can't see where they are.
	copies string
}

func ownView(ctx context.Context, engine *client.Client, dataDir string) (view, error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return view{}, err
	}
	match := ownContainer.FindSubmatch(table)
	if match == nil {
		return view{}, nil
	}
	self, err := engine.ContainerInspect(ctx, string(match[1]))
	if cerrdefs.IsNotFound(err) {
		return view{}, nil // the engine runs within this container, or shares its paths
	}
	if err != nil {
		return view{}, fmt.Errorf("inspecting drover's own container: %w", err)
	}
	v := view{inContainer: true, mounts: self.Mounts, copies: filepath.Join(dataDir, "sandboxes", "programs")}
	slices.SortFunc(v.mounts, func(a, b container.MountPoint) int { return len(b.Destination) - len(a.Destination) })
	if err := os.MkdirAll(v.copies, 0o700); err != nil {
		return view{}, err
	}
	_, err = v.translate(dataDir)
	return v, err
}

func (v view) translate(path string) (string, error) {
	if !v.inContainer {
		return path, nil
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	for _, own := range v.mounts {
		if own.Source != "" && toolchain.Within(path, own.Destination) {
			return filepath.Join(own.Source, strings.TrimPrefix(path, own.Destination)), nil
		}
	}
	return "", unavailable(fmt.Errorf("the engine can't see %s, which exists only in drover's container", path), "put it on a volume")
}

func (v view) mount(ctx context.Context, plan contained.Plan, bind contained.Bind) (mount.Mount, error) {
	if bind.Access == contained.Hidden {
		return mount.Mount{Type: mount.TypeTmpfs, Target: bind.Inside}, nil
	}
	source, err := v.translate(bind.Host)
	if err != nil && bind.Access == contained.Program {
		if source, err = v.copyProgram(ctx, plan, bind.Host); err == nil {
			source, err = v.translate(source)
		}
	}
	if err != nil {
		return mount.Mount{}, err
	}
	if bind.Access != contained.Overlay {
		return mount.Mount{Type: mount.TypeBind, Source: source, Target: bind.Inside, ReadOnly: bind.Access != contained.Writable}, nil
	}
	upper, upperErr := v.translate(plan.Upper())
	work, workErr := v.translate(plan.Work())
	return mount.Mount{Type: mount.TypeVolume, Target: bind.Inside, VolumeOptions: &mount.VolumeOptions{
		NoCopy: true,
		DriverConfig: &mount.Driver{Name: "local", Options: map[string]string{
			"type": "overlay", "device": "overlay",
			"o": fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", source, upper, work),
		}},
	}}, errors.Join(upperErr, workErr)
}

// copyProgram puts a program from the worker's image in the data directory, once for each version of it.
func (v view) copyProgram(ctx context.Context, plan contained.Plan, path string) (string, error) {
	version := sha256.New()
	err := filepath.Walk(path, func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			_, err = fmt.Fprintln(version, name, info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		return "", err
	}
	kept := filepath.Join(v.copies, fmt.Sprintf("%s-%.8x", filepath.Base(path), version.Sum(nil)))
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	draft := filepath.Join(plan.Scratch, filepath.Base(kept))
	if err := contained.Copy(ctx, path, draft); err != nil {
		return "", err
	}
	// Another attempt may have been quicker.
	if err := os.Rename(draft, kept); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return kept, nil
}
