package keeper

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/drover/drover/internal/sandbox"
)

const (
	// drainPatience bounds the wait for a pipe that something outside the tree still holds.
	drainPatience = time.Second
	// pipeCapacity is the most that an unprivileged process can leave in a pipe.
	pipeCapacity = 1 << 20
)

// streams are the worker's ends of a program's pipes.
type streams struct {
	stdin, stdout, stderr *os.File
	copying               sync.WaitGroup
	writing               sync.Mutex
}

func connect(spawn Spawn) (*net.UnixConn, *streams, error) {
	control, theirControl, err := SocketPair()
	if err != nil {
		return nil, nil, err
	}
	s := &streams{}
	theirs := []*os.File{3: theirControl}
	defer func() { closeAll(theirs...) }()
	var errs [3]error
	theirs[0], s.stdin, errs[0] = os.Pipe()
	s.stdout, theirs[1], errs[1] = os.Pipe()
	s.stderr, theirs[2], errs[2] = os.Pipe()
	if err = cmp.Or(errs[:]...); err == nil {
		// A service that runs as another user may reopen /dev/stderr. macOS
		// refuses the change, and has no need of it.
		_, _ = theirs[1].Chmod(0o622), theirs[2].Chmod(0o622)
		err = spawn(theirs)
	}
	if err != nil {
		_ = control.Close()
		s.close()
		return nil, nil, err
	}
	return control, s, nil
}

func (s *streams) copy(spec sandbox.Spec) {
	go func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(s.stdin, spec.Stdin) // a program need not read its input
		}
		closeAll(s.stdin)
	}()
	s.copying.Go(func() { s.pump(spec.Stdout, s.stdout) })
	s.copying.Go(func() { s.pump(spec.Stderr, s.stderr) })
}

// pump keeps reading when the writer fails, so that the program never blocks on it.
func (s *streams) pump(to io.Writer, from *os.File) {
	buffer := make([]byte, 64<<10)
	move := func() error {
		n, err := from.Read(buffer)
		if n > 0 && to != nil {
			s.writing.Lock()
			defer s.writing.Unlock()
			_, _ = to.Write(buffer[:n])
		}
		return err
	}
	var err error
	for err == nil {
		err = move()
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	// The tree has ended. Take what it left in the pipe, however slow the writer is.
	for range pipeCapacity / len(buffer) {
		_ = from.SetReadDeadline(time.Now().Add(drainPatience))
		if move() != nil {
			return
		}
	}
}

func (s *streams) drain() {
	_, _ = s.stdout.SetReadDeadline(time.Now()), s.stderr.SetReadDeadline(time.Now())
	s.copying.Wait()
	s.close()
}

func (s *streams) close() { closeAll(s.stdin, s.stdout, s.stderr) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nothing is buffered
	}
}

// SocketPair returns the worker's end of a new connection, and the end for a child.
func SocketPair() (*net.UnixConn, *os.File, error) {
	// The lock keeps a concurrent fork from inheriting them: macOS has no SOCK_CLOEXEC.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer closeAll(ours)
	conn, err := net.FileConn(ours)
	if err != nil {
		closeAll(theirs)
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
