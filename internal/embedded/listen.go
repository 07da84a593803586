package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
)

// Reasons for which an address can't be used.
var (
	ErrNotLoopback = errors.New("not a loopback address")
	ErrPortBusy    = errors.New("the port is in use")
)

// listen binds a loopback address. key is the configuration key that errors name.
func listen(ctx context.Context, key, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%s %s: %w, and the embedded server has no authentication, so whoever reaches it could approve a merge; "+
			"use 127.0.0.1 with an SSH tunnel, or set temporal.address to a secured server", key, address, ErrNotLoopback)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s: %w; stop what listens there, or change %s in drover.yaml", address, ErrPortBusy, key)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; change %s in drover.yaml", err, key)
	}
	return listener, nil
}

// isLoopback resolves no names: what DNS says can change after the check.
func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// addresses holds where each of Temporal's services listens.
type addresses map[primitives.ServiceName]netip.AddrPort

func (a addresses) frontend() netip.AddrPort { return a[primitives.FrontendService] }

func (a addresses) staticHosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, address := range a {
		hosts[service] = static.SingleLocalHost(address.String())
	}
	return hosts
}

// reserveAddresses tries each port first, because Temporal takes no listener and
// ends the process if it can't bind.
func reserveAddresses(ctx context.Context, frontend string) (addresses, error) {
	const anyPort = "127.0.0.1:0"
	reserved := addresses{}
	for _, want := range []struct {
		service primitives.ServiceName
		address string
	}{
		{primitives.FrontendService, frontend},
		{primitives.HistoryService, anyPort},
		{primitives.MatchingService, anyPort},
		{primitives.WorkerService, anyPort},
	} {
		listener, err := listen(ctx, "temporal.listen", want.address)
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // held to the end, so that the ports differ
		if err := leaveInTimeWait(ctx, listener); err != nil {
			return nil, fmt.Errorf("reserving %s: %w", listener.Addr(), err)
		}
		reserved[want.service] = netip.MustParseAddrPort(listener.Addr().String())
	}
	return reserved, nil
}

// leaveInTimeWait closes a connection from the listener's side. For a while the
// kernel then gives that port only to a listener who asks for it by number.
func leaveInTimeWait(ctx context.Context, listener net.Listener) error {
	client, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	return accepted.Close()
}
