package demo

import (
	"context"
	"fmt"
	"net"
)

// Addresses are where the demo listens.
type Addresses struct {
	Dashboard, Temporal, TemporalUI string
}

// FreeAddresses returns drover's usual addresses, with any free port in place of one that is busy.
func FreeAddresses(ctx context.Context) (Addresses, error) {
	free := Addresses{Dashboard: "127.0.0.1:8420", Temporal: "127.0.0.1:7233", TemporalUI: "127.0.0.1:8233"}
	var network net.ListenConfig
	for _, address := range []*string{&free.Dashboard, &free.Temporal, &free.TemporalUI} {
		listener, err := network.Listen(ctx, "tcp", *address)
		if err != nil {
			listener, err = network.Listen(ctx, "tcp", AnyPort)
		}
		if err != nil {
			return free, fmt.Errorf("looking for a free port: %w", err)
		}
		defer func() { _ = listener.Close() }() // held to the end, so that the ports differ
		*address = listener.Addr().String()
	}
	return free, nil
}

// AnyPort leaves the choice of a port to the system.
const AnyPort = "127.0.0.1:0"
