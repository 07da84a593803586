package inside

import (
	"os"
	"strconv"
	"syscall"
)

// sealDescriptors keeps all but the standard three from the program. Whatever
// started the worker may have left it an open file or socket.
func sealDescriptors() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd >= ControlFD {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// Descriptors returns the file descriptors in a socket message's control data.
func Descriptors(control []byte) []int {
	messages, _ := syscall.ParseSocketControlMessage(control) // the kernel wrote it
	var fds []int
	for i := range messages {
		rights, _ := syscall.ParseUnixRights(&messages[i]) // other messages hold none
		fds = append(fds, rights...)
	}
	return fds
}
