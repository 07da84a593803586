package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/docker/docker/api/types/container"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/contained"
)

// nobody runs the services. They need none of the worker's files, and many refuse to run as root.
const nobody = 65534

// machine is the attempt's container, and one more for each service.
type machine struct {
	backend  *backend
	plan     contained.Plan
	accounts []contained.Bind
	main     started

	mu       sync.Mutex
	services []*contained.Init
}

func (b *backend) Boot(ctx context.Context, plan contained.Plan) (contained.Machine, error) {
	accounts, err := plan.Accounts(b.uid, b.gid)
	if err != nil {
		return nil, err
	}
	if _, err := b.image(ctx, b.options.Image); err != nil {
		return nil, err
	}
	m := &machine{backend: b, plan: plan, accounts: accounts}
	m.main, err = b.start(ctx, plan, blueprint{
		name: "main", image: b.options.Image, uid: b.uid, gid: b.gid, network: "none", readOnly: true,
		binds: contained.Ordered(plan.Shared, plan.Own, accounts),
	})
	if err != nil {
		return nil, errors.Join(err, b.Remove(context.WithoutCancel(ctx), plan.ID))
	}
	return m, nil
}

func (m *machine) Init() *contained.Init { return m.main.init }

func (m *machine) Place(ctx context.Context, service sandbox.Service, request *inside.Request) (*contained.Init, error) {
	design := blueprint{
		name: strconv.Itoa(service.Port), image: cmp.Or(service.Image, m.backend.options.Image), uid: nobody, gid: nobody,
		network: container.NetworkMode("container:" + m.main.id),
		binds:   contained.Ordered(m.plan.Shared, m.accounts),
	}
	if service.Image != "" {
		found, err := m.backend.image(ctx, service.Image)
		if err != nil {
			return nil, err
		}
		// The operator's mounts are meant for the sandbox's image, and could shadow this one's files.
		design.binds = slices.DeleteFunc(design.binds, func(bind contained.Bind) bool {
			return bind.Access != contained.Program && !slices.Contains(m.accounts, bind)
		})
		if config := found.Config; config != nil {
			design.volumes = config.Volumes
			if service.Run == "" {
				request.Argv, request.Dir = slices.Concat(config.Entrypoint, config.Cmd), cmp.Or(config.WorkingDir, "/")
			}
		}
		if len(request.Argv) == 0 {
			return nil, fmt.Errorf("image %s has no command, so the service needs run", service.Image)
		}
	}
	sidecar, err := m.backend.start(ctx, m.plan, design)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.services = append(m.services, sidecar.init)
	return sidecar.init, nil
}

func (m *machine) OutOfMemory(ctx context.Context) bool {
	found, err := m.backend.engine.ContainerInspect(ctx, m.main.id)
	return err == nil && found.State != nil && found.State.OOMKilled
}

func (m *machine) Stop() {
	for _, init := range append(m.services, m.main.init) {
		init.Close()
	}
}
