package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// endpoint is an address that a daemon has taken. It takes it before any worker starts, so that a busy port interrupts no paid work.
type endpoint struct {
	listener net.Listener
	routes   *http.ServeMux
}

// listen takes the address that a key or a flag gives.
func listen(ctx context.Context, key, address string) (*endpoint, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usagef("%s: %w; write it like 127.0.0.1:8421", key, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; set %s to a free address", err, key)
	}
	return &endpoint{listener, http.NewServeMux()}, nil
}

func (e *endpoint) url() string { return "http://" + e.listener.Addr().String() }

// serve answers requests until stop is called.
func (e *endpoint) serve() (stop func()) {
	server := &http.Server{Handler: e.routes, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(e.listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("no longer serving", "address", e.url(), "error", err)
		}
	}()
	return func() { _ = server.Close() }
}

func (e *endpoint) close() { _ = e.listener.Close() }
