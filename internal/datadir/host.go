package datadir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Two locks are needed. Contenders take hostLock, and nobody else touches it,
// so looking for a host never makes one fail to start. The winner takes
// liveLock only after writing hostFile, so a reader who finds liveLock held
// can't be reading what a killed predecessor left.
const (
	hostLock = "host.lock"
	liveLock = "live.lock"
	hostFile = "host.json"

	retryEvery = 25 * time.Millisecond
)

var (
	// ErrHosted means that another process is the host, or is starting as it.
	ErrHosted = errors.New("another drover hosts this data directory")
	// ErrNoHost means that no living process has published itself as the host.
	ErrNoHost = errors.New("no drover hosts this data directory")
)

// HostInfo tells guests how to reach the host.
type HostInfo struct {
	PID             int    `json:"pid"`
	Command         string `json:"command"`
	TemporalAddress string `json:"temporal_address"`
	Namespace       string `json:"namespace"`
	UIURL           string `json:"ui_url,omitempty"`
	DashboardURL    string `json:"dashboard_url,omitempty"`
	AllWorkers      bool   `json:"all_workers"`
}

// Host is the exclusive right to run Temporal on a data directory. It lasts
// until Release or the end of the process.
type Host struct {
	dir        *Dir
	held, live *flock.Flock
}

// TryHost makes this process the host, or returns ErrHosted.
func (d *Dir) TryHost() (*Host, error) {
	h := &Host{dir: d, held: flock.New(d.path(hostLock)), live: flock.New(d.path(liveLock))}
	won, err := h.held.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking data directory %s: %w", d.root, err)
	}
	if !won {
		return nil, ErrHosted
	}
	if err := d.checkSchema(); err != nil {
		return nil, errors.Join(fmt.Errorf("hosting data directory %s: %w", d.root, err), h.Release())
	}
	return h, nil
}

// WaitHost blocks until this process is the host, or ctx ends.
func (d *Dir) WaitHost(ctx context.Context) (*Host, error) {
	for ctx.Err() == nil {
		if h, err := d.TryHost(); !errors.Is(err, ErrHosted) {
			return h, err
		}
		pause(ctx)
	}
	return nil, fmt.Errorf("waiting to host data directory %s: %w", d.root, ctx.Err())
}

// HostOrJoin makes this process the host if there is none. Otherwise it returns
// a nil Host and what the host published, waiting for one that is still starting.
func (d *Dir) HostOrJoin(ctx context.Context) (*Host, HostInfo, error) {
	for ctx.Err() == nil {
		if h, err := d.TryHost(); !errors.Is(err, ErrHosted) {
			return h, HostInfo{}, err
		}
		if info, err := d.CurrentHost(); !errors.Is(err, ErrNoHost) {
			return nil, info, err
		}
		pause(ctx)
	}
	return nil, HostInfo{}, fmt.Errorf("waiting for the drover that holds %s to start: %w", d.path(hostLock), ctx.Err())
}

// CurrentHost returns what the living host published, or ErrNoHost.
func (d *Dir) CurrentHost() (HostInfo, error) {
	probe := flock.New(d.path(liveLock))
	free, err := probe.TryRLock()
	if err != nil {
		return HostInfo{}, fmt.Errorf("looking for the host of %s: %w", d.root, err)
	}
	if free {
		return HostInfo{}, errors.Join(ErrNoHost, probe.Unlock())
	}
	var info HostInfo
	data, err := os.ReadFile(d.path(hostFile))
	if err == nil {
		err = json.Unmarshal(data, &info)
	}
	if err != nil {
		return HostInfo{}, fmt.Errorf("reading %s: %w; restart the drover that is running there", d.path(hostFile), err)
	}
	return info, nil
}

// Publish shows info, with this process's PID, to guests. Call it once Temporal
// is ready, and again whenever info changes.
func (h *Host) Publish(info HostInfo) error {
	if !h.held.Locked() {
		return errors.New("publishing the host: it has been released")
	}
	info.PID = os.Getpid()
	if err := h.dir.writeJSON(hostFile, info); err != nil {
		return fmt.Errorf("publishing the host: %w", err)
	}
	// This waits only for readers, who hold the lock for an instant.
	if err := h.live.Lock(); err != nil {
		return fmt.Errorf("publishing the host: %w", err)
	}
	return nil
}

// Withdraw hides the host from new guests while it still holds the directory.
// Call it before stopping Temporal.
func (h *Host) Withdraw() error { return h.live.Unlock() }

// Release lets another process become the host. Stop Temporal first.
func (h *Host) Release() error { return errors.Join(h.Withdraw(), h.held.Unlock()) }

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(retryEvery):
	}
}
