package contained

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
)

// Init is the worker's connection to process 1 of a sandbox.
type Init struct {
	conn *net.UnixConn
	// listener is on the sandbox's loopback. A service's own init sends none.
	listener net.Listener
}

// Greet waits for init's first message. It owns the connection.
func Greet(ctx context.Context, conn *net.UnixConn) (*Init, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	init := &Init{conn: conn}
	rights := make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if fds := inside.Descriptors(rights[:max(size, 0)]); len(fds) > 0 {
		file := os.NewFile(uintptr(fds[0]), "gateway")
		init.listener, err = net.FileListener(file)
		_ = file.Close() // the listener has its own copy
	}
	if err != nil || n == 0 {
		init.Close()
		return nil, errors.Join(sandbox.ErrLost, err, context.Cause(ctx))
	}
	return init, nil
}

func (i *Init) spawn(files []*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	if _, _, err := i.conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil); err != nil {
		return fmt.Errorf("%w: %w", sandbox.ErrLost, err)
	}
	return nil
}

// Close hangs up. Init then exits, and every process under it dies.
func (i *Init) Close() { _ = i.conn.Close() }
