package demo

import (
	"context"
	"net"
)

// Addresses are where the demo listens.
type Addresses struct {
	Dashboard, Temporal, TemporalUI string
}

const anyPort = "127.0.0.1:0"

// AnyAddresses leaves the choice of each port to the system.
func AnyAddresses() Addresses { return Addresses{anyPort, anyPort, anyPort} }

// UsualAddresses returns drover's usual addresses, with any free port in place of one that is busy.
func UsualAddresses(ctx context.Context) Addresses {
	ifFree := func(address string) string {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil || listener.Close() != nil {
			return anyPort
		}
		return address
	}
	return Addresses{Dashboard: ifFree("127.0.0.1:8420"), Temporal: ifFree("127.0.0.1:7233"), TemporalUI: ifFree("127.0.0.1:8233")}
}
