package inside

import "syscall"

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
