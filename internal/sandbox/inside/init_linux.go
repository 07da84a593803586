package inside

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// keeperFiles is the number of descriptors that a keeper is given: the standard three and ControlFD.
const keeperFiles = 4

// runInit starts a keeper for each set of descriptors that the worker sends.
// When the worker hangs up it returns, and the kernel kills all the rest.
func runInit() error {
	if os.Getpid() != 1 {
		return errors.New("init must be process 1 of its own namespace")
	}
	if err := takeCharge(); err != nil {
		return err
	}
	control, err := callWorker()
	if err != nil {
		return fmt.Errorf("calling the worker: %w", err)
	}
	if err := greet(control); err != nil {
		return fmt.Errorf("handing over the gateway's port: %w", err)
	}
	children := &keepers{running: map[int]bool{}}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			children.collect()
		}
	}()
	for {
		rights := make([]byte, syscall.CmsgSpace(keeperFiles*4))
		n, size, _, _, err := syscall.Recvmsg(control, make([]byte, 1), rights, syscall.MSG_CMSG_CLOEXEC)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		if err := children.start(Descriptors(rights[:size])); err != nil {
			return fmt.Errorf("starting a keeper: %w", err)
		}
	}
}

func callWorker() (int, error) {
	if len(os.Args) < 3 {
		syscall.CloseOnExec(ControlFD)
		return ControlFD, nil
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	return fd, syscall.Connect(fd, &syscall.SockaddrUnix{Name: os.Args[2]})
}

// greet sends the worker a socket that listens on this loopback. The worker
// accepts on it from outside, so nothing in here forwards traffic.
func greet(control int) error {
	listener, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(listener) }()
	switch err := syscall.Bind(listener, loopback(GatewayPort)); {
	case errors.Is(err, syscall.EADDRINUSE):
		// A service's container shares the loopback of one that has the gateway.
		return syscall.Sendmsg(control, []byte{0}, nil, nil, 0)
	case err != nil:
		return err
	}
	if err := syscall.Listen(listener, syscall.SOMAXCONN); err != nil {
		return err
	}
	return syscall.Sendmsg(control, []byte{0}, syscall.UnixRights(listener), nil, 0)
}

type keepers struct {
	mu      sync.Mutex
	running map[int]bool
}

func (k *keepers) start(fds []int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var files []uintptr
	for _, fd := range fds {
		defer func() { _ = syscall.Close(fd) }()
		files = append(files, uintptr(fd))
	}
	pid, err := syscall.ForkExec(os.Args[0], []string{os.Args[0], KeeperArg}, &syscall.ProcAttr{Env: os.Environ(), Files: files})
	k.running[pid] = true
	return err
}

// collect waits for the dead, and kills what a killed keeper left behind.
func (k *keepers) collect() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for {
		pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			break
		}
		delete(k.running, pid)
	}
	signalAll(family(processTable(), func(p proc) bool { return p.parent == 1 && !k.running[p.pid] }), syscall.SIGKILL)
}
