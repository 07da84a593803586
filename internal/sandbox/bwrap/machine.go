package bwrap

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/inside"
	"github.com/drover/drover/internal/sandbox/internal/contained"
	"github.com/drover/drover/internal/sandbox/internal/keeper"
)

const (
	// user is who the worker's user appears as. It is never root, which PostgreSQL refuses.
	user = 1000
	// stopPatience is how long init may take to exit after the worker hangs up.
	stopPatience = 10 * time.Second
)

type backend struct {
	program string
	// links are the system's symbolic links into /usr, with their targets.
	links map[string]string
}

func (b *backend) Name() sandbox.KindName { return sandbox.Bubblewrap }

// Remove has nothing to do: a sandbox's processes and mounts go with its init.
func (b *backend) Remove(context.Context, string) error { return nil }

func (b *backend) Boot(ctx context.Context, plan contained.Plan) (contained.Machine, error) {
	args, err := b.arguments(plan)
	if err != nil {
		return nil, err
	}
	conn, theirs, err := keeper.SocketPair()
	if err != nil {
		return nil, err
	}
	var complaints sandbox.Tail
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, b.program, args...)
	cmd.Env, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = []string{}, &complaints, []*os.File{theirs}, stopPatience
	// Ctrl-C is for the worker, which saves the attempt's work first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	m := &machine{kill: kill, ended: make(chan struct{})}
	var runErr error
	go func() {
		defer close(m.ended)
		// --die-with-parent watches the thread that started bubblewrap, so that thread must last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		runErr = cmd.Start()
		_ = theirs.Close()
		if runErr == nil {
			runErr = cmd.Wait()
		}
	}()
	if m.init, err = contained.Greet(ctx, conn); err != nil {
		m.awaitEnd()
		if ctx.Err() != nil || runErr == nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %s", runErr, strings.TrimSpace(complaints.String()))
	}
	return m, nil
}

func (b *backend) arguments(plan contained.Plan) ([]string, error) {
	generated, err := plan.Accounts(user, user)
	if err != nil {
		return nil, err
	}
	hosts, err := plan.Etc("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n")
	if err != nil {
		return nil, err
	}
	tmp := contained.Bind{Host: filepath.Join(plan.Scratch, "tmp"), Inside: "/tmp", Access: contained.Writable}
	if err := os.MkdirAll(tmp.Host, 0o700); err != nil {
		return nil, err
	}
	args := []string{
		"--unshare-all", "--unshare-user", "--uid", strconv.Itoa(user), "--gid", strconv.Itoa(user),
		"--cap-drop", "ALL", "--hostname", "sandbox", "--as-pid-1", "--new-session", "--die-with-parent",
		"--proc", "/proc", "--dev", "/dev", "--chdir", "/",
	}
	if os.Getuid() == 0 {
		// Root owns the kernel's settings even without capabilities, and in a
		// namespace of its own it could mount more of them.
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--disable-userns")
	}
	for link, target := range b.links {
		args = append(args, "--symlink", target, link)
	}
	for _, bind := range contained.Ordered(plan.Shared, plan.Own, generated, []contained.Bind{hosts, tmp}) {
		switch bind.Access {
		case contained.ReadOnly, contained.Program:
			args = append(args, "--ro-bind", bind.Host, bind.Inside)
		case contained.Writable:
			args = append(args, "--bind", bind.Host, bind.Inside)
		case contained.Overlay:
			args = append(args, "--overlay-src", bind.Host, "--overlay", plan.Upper(), plan.Work(), bind.Inside)
		case contained.Hidden:
			args = append(args, "--tmpfs", bind.Inside)
		}
	}
	return append(args, "--remount-ro", "/", "--", contained.SelfPath, inside.InitArg), nil
}

type machine struct {
	init  *contained.Init
	kill  context.CancelFunc
	ended chan struct{}
}

func (m *machine) Init() *contained.Init { return m.init }

func (m *machine) Place(context.Context, sandbox.Service, *inside.Request) (*contained.Init, error) {
	return m.init, nil
}

func (m *machine) OutOfMemory(context.Context) bool { return false }

func (m *machine) Stop() {
	m.init.Close()
	m.awaitEnd()
}

func (m *machine) awaitEnd() {
	select {
	case <-m.ended:
	case <-time.After(stopPatience):
	}
	m.kill()
	<-m.ended
}
