package contained

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/keeper"
)

const serviceTimeout = 2 * time.Minute

func checkServices(services []sandbox.Service) error {
	taken := map[int]string{inside.GatewayPort: "drover's gateway"}
	for _, service := range services {
		switch {
		case service.Run == "" && service.Image == "":
			return fmt.Errorf("sandbox.services: %s needs run or image", service.Name)
		case service.Port < 1 || service.Port > math.MaxUint16:
			return fmt.Errorf("sandbox.services: %s needs a port from 1 to %d", service.Name, math.MaxUint16)
		case taken[service.Port] != "":
			return fmt.Errorf("sandbox.services: port %d of %s is taken by %s", service.Port, service.Name, taken[service.Port])
		}
		taken[service.Port] = service.Name
	}
	return nil
}

func (b *box) startServices(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	for _, service := range b.kind.options.Services {
		group.Go(func() error {
			var output sandbox.Tail
			if err := b.startService(groupCtx, service, &output); err != nil {
				return &sandbox.ServiceError{Name: service.Name, Cause: err, Output: output.String()}
			}
			return nil
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (b *box) startService(ctx context.Context, service sandbox.Service, output *sandbox.Tail) error {
	dir := "/tmp/service-" + strconv.Itoa(service.Port)
	request := inside.Request{
		Argv: []string{"/bin/sh", "-c", service.Run},
		Dir:  dir, MakeDir: true,
		Env:       slices.Concat(b.env(), []string{"HOME=" + dir}, service.Env),
		Port:      service.Port,
		OwnCgroup: b.kind.base.OwnCgroup,
	}
	init, err := b.machine.Place(ctx, service, &request)
	if err != nil {
		return err
	}
	server, err := keeper.Start(ctx, init.spawn, request, sandbox.Spec{Stdout: output, Stderr: output})
	if err != nil {
		return err
	}
	select {
	case <-server.Ready():
		return nil
	case <-server.Done():
		code, err := server.Wait()
		return errors.Join(fmt.Errorf("it exited with status %d, and must stay in the foreground", code), err)
	case <-time.After(serviceTimeout):
		return fmt.Errorf("nothing listened on 127.0.0.1:%d within %s", service.Port, serviceTimeout)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
